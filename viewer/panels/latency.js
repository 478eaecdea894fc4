/** For each span name: its latencies, and why those in the chosen tail were slow. */
import { remember, sumOf } from "#model/arrays.js";
import { explainCommand } from "#model/command.js";
import { Selection } from "#model/selection.js";
import { percentile } from "#model/signposts.js";
import { describeTail } from "#panels/causes.js";
import { noSignposts, nothingSelected } from "#panels/common.js";
import { Histogram } from "#panels/histogram.js";
import { amount, signpostName } from "#ui/describe.js";
import { button, fill, make } from "#ui/dom.js";
import { count, plural, roundDuration } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {{name: number, sorted: Float64Array, total: number}} Latencies */

/** Of the whole spans in the range and threads, the name with the most time first. @param {Session} session @returns {Latencies[]} */
function listLatencies({ profile, data, state }) {
  const { signposts } = profile;
  const selection = new Selection(profile, { ...state, span: -1, within: -1 });
  const all = signposts.spansNamed.map((spans, name) => {
    const lengths = new Float64Array(spans.length);
    let taken = 0;
    for (const span of spans) if (signposts.isWhole(span) && selection.takesSpan(span)) lengths[taken++] = data.spans.length[span];
    const sorted = lengths.subarray(0, taken).sort();
    return { name, sorted, total: sumOf(sorted) };
  });
  return all.filter(({ sorted }) => sorted.length).sort((a, b) => b.total - a.total);
}

/** @param {Session} session @returns {import("#ui/table.js").Column<Latencies>[]} */
function columns({ profile }) {
  /** @param {string} title @param {number} thousandths */
  const quantile = (title, thousandths) =>
    ({ title, width: "70px", className: "number", cell: (/** @type {Latencies} */ { sorted }) => amount(percentile(sorted, thousandths), { isTime: true }) });
  return [
    { title: "Span", width: "minmax(80px, 1fr)", className: "name", cell: ({ name }) => signpostName(profile, name) },
    { title: "Count", width: "70px", className: "number", cell: ({ sorted }) => count(sorted.length) },
    quantile("Median", 500),
    quantile("p99", 990),
    quantile("Max", 1000),
  ];
}

/** The histogram follows the selection, but causes were worked out with the page. @param {Session} session @param {import("#model/data.js").Tail} tail */
function scopeNotice({ data, state }, tail) {
  const whole = data.filtered ? "all that this page holds" : "the whole recording";
  return make("div", "scope",
    make("p", "", make("b", "", `The causes below are for ${whole}.`), ` For the spans ${state.range ? "that lie wholly in the selection" : "of the selected threads"}, run:`),
    make("code", "", explainCommand(data, state, tail)));
}

export class LatencyPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.table = new Table("Span names", columns(session), {
      select: ({ name }) => session.adjust({ latency: name, within: -1, slower: -1 }),
      open: () => this.chooseTail(this.tail?.threshold ?? -1),
    });
    this.histogram = new Histogram((ns) => this.chooseNear(ns));
    this.choices = make("div", "choices");
    this.causes = make("div", "causes");
    this.pane = make("div", "latency", this.histogram.element, this.choices, this.causes);
    this.element = make("div", "panel", make("aside", "column names", this.table.element), this.pane);
    new ResizeObserver(() => this.element.isConnected && this.update()).observe(this.pane);
  }

  #rows = remember((/** @type {unknown[]} */ ..._keys) => listLatencies(this.session));
  get rows() {
    const { range, threads } = this.session.state;
    return this.#rows(String(range), String(threads));
  }

  get current() {
    const { within, latency } = this.session.state;
    return this.rows.find(({ name }) => name === (within < 0 ? latency : within)) ?? this.rows[0];
  }

  /** Those that the page has causes for. */
  get tails() {
    return this.session.data.tails.filter(({ name }) => name === this.current.name).sort((a, b) => a.threshold - b.threshold);
  }

  /** The chosen one; until there is one, explain's own choice. */
  get tail() {
    const { slower } = this.session.state;
    return this.tails.find(({ threshold, isDefault }) => (slower < 0 ? isDefault : threshold === slower));
  }

  /** @param {number} slower */
  chooseTail(slower) {
    const { name } = this.current;
    this.session.set({ latency: name, within: name, slower, span: -1 });
  }

  /** Chooses the smallest explained tail that holds spans of this duration. @param {number} ns */
  chooseNear(ns) {
    const { tails } = this;
    this.chooseTail((tails.findLast(({ threshold }) => threshold <= ns) ?? tails[0])?.threshold ?? ns);
  }

  whyEmpty() {
    const { session } = this;
    if (this.rows.length) return null;
    if (!session.data.spans.begin.length) return noSignposts("spans");
    return session.isFiltered ? nothingSelected(session, "whole spans") : noSignposts("spans with both ends");
  }

  makeChoices() {
    const { within, slower } = this.session.state;
    /** @param {string} label @param {string} title @param {number} threshold */
    const choice = (label, title, threshold) =>
      Object.assign(button(label, title, () => this.chooseTail(threshold), "toggle"), {
        ariaPressed: String(within === this.current.name && slower === threshold),
      });
    return [
      make("span", "muted", "Select spans:"),
      choice("all", "Every span of this name", -1),
      ...this.tails.map(({ threshold, isDefault, slow }) =>
        choice(isDefault ? "slowest 1%" : `> ${roundDuration(threshold)}`, plural(slow.count, "span"), threshold)),
    ];
  }

  makeCauses() {
    const { session, tail } = this;
    const { range, threads } = session.state;
    if (!tail) return [make("p", "muted note", "The page has no causes for these spans; ", make("code", "", "waymark explain"), " finds them.")];
    return [
      (range || threads.length > 0) && scopeNotice(session, tail),
      ...describeTail(session, tail),
    ];
  }

  update() {
    const { rows, current, choices, session: { state } } = this;
    const focused = [...choices.children].findIndex((child) => child === document.activeElement);
    this.table.show(rows, rows.indexOf(current));
    this.histogram.draw(current.sorted, this.tail?.threshold ?? (state.slower < 0 ? Infinity : state.slower), this.choices.clientWidth);
    fill(choices, ...this.makeChoices());
    /** @type {HTMLElement | undefined} */ (choices.children[focused])?.focus();
    this.#showCauses(this.tail, rows);
  }

  /** Only when they change, so that what is unfolded stays so. */
  #showCauses = remember((/** @type {unknown[]} */ ..._keys) => fill(this.causes, ...this.makeCauses()));
}
