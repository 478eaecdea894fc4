/** What the panels share: the measure, the search, and the chips that say what is selected. */
import { NO_SPANS } from "#model/session.js";
import { spanLength, threadName } from "#ui/describe.js";
import { bindKeys, button, fill, fitted, make } from "#ui/dom.js";
import { argument, count, instant, plural, roundDuration, size, weight } from "#ui/format.js";
import { transformLabel } from "#ui/transforms.js";

/** @typedef {import("#model/session.js").Session} Session */

/** @param {import("#model/state.js").Store} store @param {() => void} leave */
export function makeSearch(store, leave) {
  const title = "Text, or if no name has that, a regular expression";
  const search = make("input", { type: "search", placeholder: "Search  /", ariaLabel: "Search", title, spellcheck: false });
  search.addEventListener("input", () => store.adjust({ search: search.value }));
  bindKeys(search, {
    Enter: leave,
    Escape: () => {
      store.adjust({ search: "" });
      leave();
    },
  });
  return search;
}

export class Toolbar {
  /** @param {Session} session @param {HTMLInputElement} search */
  constructor(session, search) {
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
    this.search = search;
    this.chips = make("div", "chips");
    this.threads = session.data.timed || session.data.threads.length < 2 ? null : makeThreadMenu(session);
    this.element = make("div", "toolbar", this.metrics, this.invert, this.focus, this.threads, this.total, search);
  }

  nextMetric() {
    const { profile: { metrics }, metric } = this.session;
    this.session.set({ metric: metrics[(metrics.indexOf(metric) + 1) % metrics.length].id });
  }

  /** @param {import("#ui/app.js").View} tab */
  update({ tools, note }) {
    const { session } = this;
    const { state, profile } = session;
    this.element.hidden = !tools.length;
    this.metrics.hidden = !tools.includes("metric");
    this.invert.hidden = !tools.includes("invert");
    this.focus.hidden = this.invert.hidden || state.focus < 0;
    if (state.focus >= 0) fill(this.focus, fitted(`${state.inverted ? "Callers of" : "Calls from"} ${profile.functions[state.focus].name}`));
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
function describeTotal({ weights: { total, sampleCount, moment, margin }, metric, data }) {
  if (metric.heap) return size(total[0]) + (margin ? ` ± ${size(margin)}` : "") + (Number.isFinite(moment) ? ` at ${instant(moment)}` : metric.heap === "live" ? " at the end" : "");
  if (metric.waits) return `${weight(total[0], metric)}, summed over threads`;
  const samples = plural(sampleCount, "sample");
  if (metric.isTime || metric.isBytes) return `${weight(total[0], metric)} in ${samples}`;
  if (total[0] === sampleCount) return samples;
  return data.events[metric.event].isFolded ? `${samples}, weighing ${count(total[0])}` : `${plural(total[0], "event")} in ${samples}`;
}

/** @param {Session} session */
function makeChips(session) {
  const { profile, data } = session;
  const { range, threads, span, within, slower, argument: word, label: labelled, transforms } = session.state;
  /** @param {string} label @param {Partial<import("#model/state.js").State>} without */
  const chip = (label, without) => button(fitted(label), "Remove this (Esc)", () => session.set(without), "chip");
  const trait = data.labels[labelled] ?? (word && argument(BigInt(word)));
  /** @param {number} time */
  const at = (time) => instant(time, range ? Math.max(1, (range[1] - range[0]) / 100) : 1, range?.[1]);
  return [
    range && chip(`${at(range[0])} to ${at(range[1])}`, { range: null }),
    threads.length > 0 &&
      chip(threads.length > 1 ? plural(threads.length, "thread") : threadName(profile, threads[0]), { threads: [] }),
    within >= 0 &&
      chip(`${data.names[within]} spans${trait ? ` with ${trait}` : slower > 0 ? ` over ${roundDuration(slower)}` : ""}`, { ...NO_SPANS, span }),
    span >= 0 && chip(`one ${data.names[profile.signposts.spanName[span]]}, ${spanLength(profile, span)}`, { span: -1 }),
    ...session.transforms.map((transform) => chip(transformLabel(profile, transform), { transforms: transforms.filter((other) => other !== transform) })),
  ];
}
