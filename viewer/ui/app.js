/** Puts a recording's page together: header, timeline, tabs and toolbar. */
import { clamp } from "#model/arrays.js";
import { CallTreePanel } from "#panels/call_tree.js";
import { ChartPanel } from "#panels/chart.js";
import { FlamePanel } from "#panels/flame.js";
import { FunctionsPanel } from "#panels/functions.js";
import { LatencyPanel } from "#panels/latency.js";
import { LocksPanel } from "#panels/locks.js";
import { ProcessesPanel } from "#panels/processes.js";
import { SamplesPanel } from "#panels/samples.js";
import { SignpostsPanel } from "#panels/signposts.js";
import { SourcePanel } from "#panels/source.js";
import { timelineKeys } from "#timeline/gestures.js";
import { Timeline } from "#timeline/timeline.js";
import { bindKeys, drag, facts, make, showDialog } from "#ui/dom.js";
import { count, weight } from "#ui/format.js";
import { Header } from "#ui/header.js";
import { showHelp } from "#ui/help.js";
import { widthFor } from "#ui/table.js";
import { Tabs } from "#ui/tabs.js";
import { toggleTheme } from "#ui/theme.js";
import { Toolbar, makeSearch } from "#ui/toolbar.js";
import { TRANSFORMS } from "#ui/transforms.js";

/** @typedef {import("#model/session.js").Session} Session */

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} label
 * @property {new (session: Session, timeline: Timeline | null) => import("#ui/tabs.js").Panel} Panel
 * @property {("metric" | "invert" | "search")[]} tools those of the toolbar that it heeds
 * @property {string} [note] for the toolbar, if it has no measure
 */

/** @type {View[]} */
const VIEWS = [
  { id: "flame", label: "Flame graph", Panel: FlamePanel, tools: ["metric", "invert", "search"] },
  { id: "tree", label: "Call tree", Panel: CallTreePanel, tools: ["metric", "invert", "search"] },
  { id: "functions", label: "Functions", Panel: FunctionsPanel, tools: ["metric", "search"] },
  { id: "source", label: "Source", Panel: SourcePanel, tools: ["metric"] },
  { id: "chart", label: "Stack chart", Panel: ChartPanel, tools: ["search"], note: "Samples and waits, in time order" },
  { id: "samples", label: "Samples", Panel: SamplesPanel, tools: ["metric", "search"] },
  { id: "signposts", label: "Signposts", Panel: SignpostsPanel, tools: ["search"], note: "Search finds a name, a label, a file, an error, or a whole argument" },
  { id: "latency", label: "Latency", Panel: LatencyPanel, tools: [] },
  { id: "locks", label: "Locks", Panel: LocksPanel, tools: [] },
  { id: "processes", label: "Processes", Panel: ProcessesPanel, tools: ["metric", "search"] },
];

export class App {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.header = new Header(session);
    this.timeline = session.data.timed ? new Timeline(session) : null;
    this.tabs = new Tabs(session, VIEWS.map((view, i) => ({ ...view, key: "123456789p"[i], makePanel: () => new view.Panel(session, this.timeline) })));
    this.toolbar = new Toolbar(session, makeSearch(session, () => this.tabs.focus()));
    this.elements = [
      this.header.element,
      this.timeline?.element,
      this.timeline && makeSplitter(this.timeline.scroller),
      make("nav", "", this.tabs.list, this.toolbar.chips),
      this.toolbar.element,
      this.tabs.main,
    ];
    this.#listen();
  }

  #listen() {
    const { session, timeline, tabs } = this;
    /** @param {(func: number) => void} action */
    const onFunction = (action) => () => tabs.func >= 0 && action(tabs.func);
    const showName = onFunction((func) =>
      showDialog("This function", facts([["Name", session.profile.functions[func].name], ["Binary", session.profile.binaryOf(func)]])),
    );
    bindKeys(document.documentElement, {
      ...(timeline && timelineKeys(timeline)),
      ...tabs.keys,
      ...Object.fromEntries(Object.keys(TRANSFORMS).map((letter) => [letter, onFunction((func) => session.transform(letter, func))])),
      "/": () => this.toolbar.search.select(),
      "?": showHelp,
      " ": ({ target }) => !(target instanceof Element && target.matches("button, summary")) && showName(),
      f: onFunction((func) => session.focusOn(func)),
      i: () => session.set({ inverted: !session.state.inverted, zoom: [] }),
      m: () => this.toolbar.nextMetric(),
      t: toggleTheme,
      Escape: () => session.stepOut(),
    });
    // Text on a canvas cannot be selected, so copying takes the function's name.
    document.addEventListener("copy", (event) => {
      if (tabs.func < 0 || String(getSelection()) || event.target instanceof HTMLInputElement) return;
      event.clipboardData?.setData("text/plain", session.profile.functions[tabs.func].name);
      event.preventDefault();
    });
  }

  update() {
    const { session, tabs } = this;
    this.header.update();
    this.toolbar.update(tabs.tab);
    this.timeline?.update();
    if (tabs.tab.tools.includes("metric")) fitFigures(tabs.main, session);
    tabs.update();
  }
}

/** Part of a number would mislead, so columns are as wide as the total. @param {HTMLElement} main @param {Session} session */
function fitFigures(main, { weights, metric }) {
  const figures = { figure: weight(weights.total[0], metric), count: count(weights.sampleCount) };
  for (const [name, text] of Object.entries(figures)) main.style.setProperty(`--${name}`, widthFor(text));
}

/** A bar that sets the height of what is above it. @param {HTMLElement} above */
function makeSplitter(above) {
  const bar = make("div", { className: "splitter", role: "separator", ariaLabel: "Timeline height", tabIndex: 0 });
  /** @param {number} height */
  const resize = (height) => (above.style.maxHeight = `${clamp(height, 0, innerHeight - 280)}px`);
  bar.addEventListener("pointerdown", (down) => {
    const height = above.offsetHeight;
    drag(down, (event) => resize(height + event.clientY - down.clientY));
  });
  bindKeys(bar, { ArrowUp: () => resize(above.offsetHeight - 40), ArrowDown: () => resize(above.offsetHeight + 40) });
  return bar;
}
