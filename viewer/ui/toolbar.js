/** What the panels share: the measure, the search, and the chips that say what is selected. */
import { spanLength, threadName } from "#ui/describe.js";
import { button, fill, make } from "#ui/dom.js";
import { count, instant, plural, roundDuration, weight } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */

export class Toolbar {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.metricButtons = session.profile.metrics.map(({ id, label, title }) =>
      button(label, `${title} (m)`, () => session.set({ metric: id })),
    );
    this.metrics = make("div", { className: "segments", role: "group", ariaLabel: "Measure" }, ...this.metricButtons);
    this.invert = button("Invert", "Start from the innermost functions (i)", () =>
      session.set({ inverted: !session.state.inverted, zoom: [] }),
    );
    this.invert.className = "toggle";
    this.focus = button("", "Start from all functions again (Esc)", () => session.focusOn(-1), "chip");
    this.total = make("output", "total");
    this.search = make("input", { type: "search", placeholder: "Search  /", ariaLabel: "Search", spellcheck: false });
    this.search.addEventListener("input", () => session.adjust({ search: this.search.value }));
    this.chips = make("div", "chips");
    this.threads = session.data.timed || session.data.threads.length < 2 ? null : makeThreadMenu(session);
    this.element = make("div", "toolbar", this.metrics, this.invert, this.focus, this.threads, this.total, make("span", "spacer"), this.search);
  }

  nextMetric() {
    const { profile: { metrics }, metric } = this.session;
    this.session.set({ metric: metrics[(metrics.indexOf(metric) + 1) % metrics.length].id });
  }

  /** @param {import("#ui/app.js").Tab} tab */
  update({ tools, note }) {
    const { session } = this;
    const { state, profile } = session;
    this.element.hidden = !tools.length;
    this.metrics.hidden = !tools.includes("metric");
    this.invert.hidden = !tools.includes("invert");
    this.focus.hidden = this.invert.hidden || state.focus < 0;
    if (state.focus >= 0) fill(this.focus, `${state.inverted ? "Callers of" : "Calls from"} ${profile.functions[state.focus].name}`);
    this.search.hidden = !tools.includes("search");
    this.metricButtons.forEach((element, i) => (element.ariaPressed = String(profile.metrics[i] === session.metric)));
    this.invert.ariaPressed = String(state.inverted);
    this.search.value = state.search;
    if (this.threads) this.threads.value = String(state.threads[0] ?? "");
    fill(this.total, tools.includes("metric") ? describeTotal(session) : note);
    fill(this.chips, ...makeChips(session));
  }
}

/** Without times there is no timeline to choose a thread in. @param {Session} session */
function makeThreadMenu(session) {
  const menu = make("select", { ariaLabel: "Thread" }, new Option("All threads", ""));
  session.data.threads.forEach((_, thread) => menu.add(new Option(threadName(session.profile, thread), String(thread))));
  menu.addEventListener("change", () => session.set({ threads: menu.value ? [Number(menu.value)] : [] }));
  return menu;
}

/** @param {Session} session */
function describeTotal({ weights: { total, sampleCount }, metric, data }) {
  if (metric.waits) return `${weight(total[0], metric)}, summed over threads`;
  const samples = plural(sampleCount, "sample");
  if (metric.isTime || metric.isBytes) return `${weight(total[0], metric)} in ${samples}`;
  if (total[0] === sampleCount) return samples;
  return data.events[metric.event].isFolded ? `${samples}, weighing ${count(total[0])}` : `${plural(total[0], "event")} in ${samples}`;
}

/** @param {Session} session */
function makeChips(session) {
  const { profile, data } = session;
  const { range, threads, span, within, slower } = session.state;
  /** @param {string} label @param {Partial<import("#model/state.js").State>} without */
  const chip = (label, without) => button(label, "Remove this filter (Esc)", () => session.set(without), "chip");
  /** @param {number} time */
  const at = (time) => instant(time, range ? Math.max(1, (range[1] - range[0]) / 100) : 1, range?.[1]);
  return [
    range && chip(`${at(range[0])} to ${at(range[1])}`, { range: null }),
    threads.length > 0 &&
      chip(threads.length > 1 ? plural(threads.length, "thread") : threadName(profile, threads[0]), { threads: [] }),
    within >= 0 &&
      chip(`${data.names[within]} spans${slower < 0 ? "" : ` over ${roundDuration(slower)}`}`, { within: -1, slower: -1 }),
    span >= 0 && chip(`one ${data.names[profile.signposts.spanName[span]]}, ${spanLength(profile, span)}`, { span: -1 }),
  ];
}
