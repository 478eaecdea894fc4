/** Puts the page together: header, timeline, tabs, toolbar, and the one panel that is open. */
import { clamp } from "#model/arrays.js";
import { CallTreePanel } from "#panels/call_tree.js";
import { ChartPanel } from "#panels/chart.js";
import { FlamePanel } from "#panels/flame.js";
import { FunctionsPanel } from "#panels/functions.js";
import { LatencyPanel } from "#panels/latency.js";
import { SamplesPanel } from "#panels/samples.js";
import { SignpostsPanel } from "#panels/signposts.js";
import { SourcePanel } from "#panels/source.js";
import { timelineKeys } from "#timeline/gestures.js";
import { Timeline } from "#timeline/timeline.js";
import { bindKeys, button, drag, fill, make } from "#ui/dom.js";
import { makeHeader } from "#ui/header.js";
import { showHelp } from "#ui/help.js";
import { toggleTheme } from "#ui/theme.js";
import { Toolbar } from "#ui/toolbar.js";
import { hideTooltip } from "#ui/tooltip.js";

/** @typedef {import("#model/session.js").Session} Session */

/**
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {() => HTMLElement | null} whyEmpty what to show in its place, if anything
 * @property {() => void} update
 */

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} label
 * @property {new (session: Session, timeline: Timeline | null) => Panel} Panel
 * @property {("metric" | "invert" | "search")[]} tools those of the toolbar that it heeds
 * @property {string} [note] for the toolbar, if it has no measure
 */

/** @type {Tab[]} */
const TABS = [
  { id: "flame", label: "Flame graph", Panel: FlamePanel, tools: ["metric", "invert", "search"] },
  { id: "tree", label: "Call tree", Panel: CallTreePanel, tools: ["metric", "invert", "search"] },
  { id: "functions", label: "Functions", Panel: FunctionsPanel, tools: ["metric", "search"] },
  { id: "source", label: "Source", Panel: SourcePanel, tools: ["metric"] },
  { id: "chart", label: "Stack chart", Panel: ChartPanel, tools: ["search"], note: "Samples and waits, in time order" },
  { id: "samples", label: "Samples", Panel: SamplesPanel, tools: ["metric", "search"] },
  { id: "signposts", label: "Signposts", Panel: SignpostsPanel, tools: ["search"], note: "Search finds part of a name, or a whole argument" },
  { id: "latency", label: "Latency", Panel: LatencyPanel, tools: [] },
];

export class App {
  /** Each is made when it is first opened. @type {Map<Tab, Panel>} */
  #panels = new Map();

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.timeline = session.data.timed ? new Timeline(session) : null;
    this.toolbar = new Toolbar(session);
    this.tabButtons = TABS.map((tab, i) =>
      Object.assign(button(tab.label, `${tab.label} (${i + 1})`, () => this.open(tab)), { role: "tab" }),
    );
    this.main = make("main", { role: "tabpanel" });
    this.elements = [
      makeHeader(session.profile),
      this.timeline?.element,
      this.timeline && makeSplitter(this.timeline.scroller),
      make("nav", "", make("div", { className: "tabs", role: "tablist" }, ...this.tabButtons), this.toolbar.chips),
      this.toolbar.element,
      this.main,
    ];
    this.listen();
  }

  listen() {
    const { session, timeline } = this;
    bindKeys(document.documentElement, {
      ...(timeline && timelineKeys(timeline)),
      ...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => this.open(tab)])),
      "/": () => this.toolbar.search.select(),
      "?": showHelp,
      f: () => session.state.func >= 0 && session.focusOn(session.state.func),
      i: () => session.set({ inverted: !session.state.inverted, zoom: [] }),
      m: () => this.toolbar.nextMetric(),
      t: toggleTheme,
      Escape: () => session.stepOut(),
    });
    document.addEventListener("copy", (event) => copyName(session, event));
    bindKeys(this.toolbar.search, {
      Enter: () => this.focusPanel(),
      Escape: () => {
        session.adjust({ search: "" });
        this.focusPanel();
      },
    });
  }

  /** @param {Tab} tab */
  open(tab) {
    this.session.set({ tab: tab.id });
    this.focusPanel();
  }

  focusPanel() {
    this.toolbar.search.blur();
    /** @type {HTMLElement | null} */ (this.main.querySelector("[tabindex]"))?.focus();
  }

  update() {
    const tab = TABS.find(({ id }) => id === this.session.state.tab) ?? TABS[0];
    const panel = this.#panels.get(tab) ?? new tab.Panel(this.session, this.timeline);
    const shown = panel.whyEmpty() ?? panel.element;
    this.#panels.set(tab, panel);
    hideTooltip();
    this.tabButtons.forEach((element, i) => (element.ariaSelected = String(TABS[i] === tab)));
    this.toolbar.update(tab);
    this.timeline?.update();
    if (this.main.firstChild !== shown) {
      const hadFocus = this.main.contains(document.activeElement);
      fill(this.main, shown);
      if (hadFocus) this.focusPanel();
    }
    if (shown === panel.element) panel.update();
  }
}

/** Text on a canvas cannot be selected, so copying takes the chosen function's name. @param {Session} session @param {ClipboardEvent} event */
function copyName({ profile, state }, event) {
  if (state.func < 0 || String(getSelection()) || event.target instanceof HTMLInputElement) return;
  event.clipboardData?.setData("text/plain", profile.functions[state.func].name);
  event.preventDefault();
}

/** A bar that sets the height of what is above it. @param {HTMLElement} above */
function makeSplitter(above) {
  const bar = make("div", { className: "splitter", role: "separator", ariaLabel: "Timeline height", tabIndex: 0 });
  /** @param {number} height */
  const resize = (height) => (above.style.maxHeight = `${clamp(height, 0, innerHeight - 240)}px`);
  bar.addEventListener("pointerdown", (down) => {
    const height = above.offsetHeight;
    drag(down, (event) => resize(height + event.clientY - down.clientY));
  });
  bindKeys(bar, { ArrowUp: () => resize(above.offsetHeight - 40), ArrowDown: () => resize(above.offsetHeight + 40) });
  return bar;
}
