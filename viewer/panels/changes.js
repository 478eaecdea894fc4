/** The panels of a comparison. Red is for more and blue for less, but only beyond the error. */
import { remember } from "#model/arrays.js";
import { nothingFound } from "#panels/common.js";
import { FlameGraph } from "#panels/flame_graph.js";
import { paintBox } from "#panels/frames.js";
import { palette } from "#ui/colors.js";
import { amount, heading } from "#ui/describe.js";
import { emptyState, facts, fill, fitted, make, swatch } from "#ui/dom.js";
import { count, duration, percent, weight } from "#ui/format.js";
import { Table, widthFor } from "#ui/table.js";

/** @typedef {import("#model/comparison.js").Comparison} Comparison */
/** @typedef {import("#model/comparison.js").Change} Change */
/** @typedef {import("#model/comparison.js").ComparisonData} Data */
/** @typedef {import("#model/calls.js").Call} Call */
/** @typedef {{isTime: boolean, isBytes?: boolean}} Unit */

/** By a call's evidence. */
const JUDGED = ["Change", "With its other calls", "Self, with its other calls"];

/** @param {Change} change @param {Unit} unit */
const signed = ({ before, after }, unit) => (after > before ? "+" : after < before ? "−" : "") + weight(Math.abs(after - before), unit);
/** @param {Change} change @param {Unit} unit */
const marginText = ({ margin }, unit) => (margin === null ? "± ?" : `± ${weight(margin, unit)}`);
/** @param {Change} change */
const verdictOf = ({ before, after, isReal }) =>
  !isReal ? "within error" : !before ? "new" : !after ? "gone" : `${percent(Math.abs(after - before), before)} ${after > before ? "more" : "less"}`;
/** @param {Change} change @param {Unit} unit */
export const changeText = (change, unit) => `${signed(change, unit)} ${marginText(change, unit)} (${verdictOf(change)})`;

/** @param {Change} change */
function colorOf({ before, after, isReal }) {
  const colors = palette();
  if (!isReal) return colors.tint(260, 0, 0.1);
  const share = Math.abs(after - before) / Math.max(before, after);
  return colors.tint(after > before ? 28 : 250, (colors.dark ? 2 : -2) * share, 0.7 + 1.1 * share);
}

/** @param {Unit} unit @param {Change[]} changes @returns {import("#ui/table.js").Column<Change>[]} */
function changeColumns(unit, changes) {
  const largest = changes.reduce((most, { before, after }) => Math.max(most, before, after), 0);
  const figure = { width: widthFor(`± ${weight(largest, unit).padStart(8)}`), className: "number" };
  return [
    { ...figure, title: "Change", sort: "descending", cell: (row) => make(row.isReal ? "b" : "span", "", make("data", { value: String(row.after - row.before) }, signed(row, unit))) },
    { ...figure, title: "Error", className: "number muted", cell: (row) => marginText(row, unit) },
    { title: "Verdict", width: "124px", cell: (row) => make("span", row.isReal ? "" : "muted", swatch(colorOf(row)), verdictOf(row)) },
    { ...figure, title: "Before", sort: "descending", cell: (row) => amount(row.before, unit) },
    { ...figure, title: "After", sort: "descending", cell: (row) => amount(row.after, unit) },
  ];
}

/** They come with the real changes first. @template {Change} Row @param {Row[]} rows @param {string} order */
function inOrder(rows, order) {
  const key = order === "Before" ? "before" : "after";
  return order === "Change" ? rows : rows.toSorted((a, b) => b[key] - a[key]);
}

export class ChangedFunctionsPanel {
  /** @param {Comparison} comparison */
  constructor(comparison) {
    const { data } = comparison;
    this.comparison = comparison;
    /** @type {import("#ui/table.js").Column<Data["changes"][number]>[]} */
    const columns = [
      ...changeColumns(data, data.changes),
      { title: "Function", width: "minmax(120px, 1fr)", cell: ({ func, caller }) => fitted(data.functions[func].name + (caller ? ` (from ${caller})` : "")) },
      { title: "Binary", width: "minmax(60px, 14%)", className: "muted", cell: ({ func }) => data.functions[func].binary },
    ];
    this.table = new Table(comparison, "Functions", columns, {
      select: ({ func }) => comparison.adjust({ func }),
      open: ({ func }) => comparison.set({ func, tab: "flame", zoom: [] }),
    });
    const hint = `${data.byTotal ? "Totals, with callees" : "Each function's own weight"}. Enter shows a function in the flame graph.`;
    this.element = make("div", "panel column", this.table.element, make("div", "bar muted", hint));
  }

  #rows = remember((/** @type {Uint8Array | null} */ matches, /** @type {string} */ order) =>
    inOrder(this.comparison.data.changes.filter(({ func }) => !matches || matches[func]), order),
  );
  get rows() {
    return this.#rows(this.comparison.matches, this.table.order);
  }

  whyEmpty() {
    if (this.rows.length) return null;
    return this.comparison.data.changes.length ? nothingFound(this.comparison) : emptyState("No samples", "Neither recording has any.");
  }

  update() {
    this.table.show(this.rows, this.table.find(this.rows));
  }
}

export class ChangedSpansPanel {
  /** @param {Comparison} comparison */
  constructor(comparison) {
    this.spans = comparison.data.spanChanges;
    /** @type {import("#ui/table.js").Column<Data["spanChanges"][number]>[]} */
    const columns = [
      ...changeColumns({ isTime: true }, this.spans),
      { title: "p99", width: "140px", className: "number", cell: ({ p99 }) => p99.map(duration).join(" → ") },
      { title: "Count", width: "160px", className: "number", cell: (span) => span.count.map(count).join(" → ") },
      { title: "Span", width: "minmax(80px, 1fr)", cell: ({ name }) => fitted(name) },
    ];
    this.table = new Table(comparison, "Spans", columns);
    this.element = make("div", "panel column", this.table.element, make("div", "bar muted", "Spans are compared by their mean durations."));
  }

  whyEmpty() {
    return this.spans.length ? null : emptyState("No spans", "Neither recording has any.");
  }

  update() {
    const rows = inOrder(this.spans, this.table.order);
    this.table.show(rows, this.table.find(rows));
  }
}

export class ChangedFlamePanel {
  /** @param {Comparison} comparison */
  constructor(comparison) {
    this.comparison = comparison;
    this.graph = new FlameGraph(comparison, { paint: (...args) => this.#paint(...args), describe: (call) => this.#describe(call) });
    this.bar = make("div", { className: "bar", ariaLive: "polite" });
    this.element = make("div", "panel column", this.graph.element, this.bar);
  }

  whyEmpty() {
    const { calls, side } = this.comparison;
    return calls.total ? null : emptyState(`No samples ${side ? "after" : "before"}`, "The other recording may have some.");
  }

  /** @param {Call} call */
  #nameOf({ func }) {
    return this.comparison.data.functions[func]?.name ?? "all";
  }

  /** @param {import("#ui/canvas.js").Pen} pen @param {Call} call @param {import("#panels/frames.js").Box} box */
  #paint(pen, call, box) {
    const { comparison } = this;
    paintBox(pen, comparison, call.func, this.#nameOf(call), colorOf(comparison.changeOf(call.nodes[0])), box);
  }

  /** @param {Call} call @returns {[string, string][]} */
  #figuresOf({ nodes: [node] }) {
    const { data, sides } = this.comparison;
    const [before, after] = sides.map(({ total }) => weight(total[node], data));
    return [["Before", before], ["After", after], [JUDGED[node && data.calls.evidence[node]], changeText(this.comparison.changeOf(node), data)]];
  }

  /** @param {Call} call */
  #describe(call) {
    return [heading(this.#nameOf(call)), facts(this.#figuresOf(call))];
  }

  update() {
    const { current } = this.graph;
    /** @param {string} label @param {number} before @param {number} after */
    const key = (label, before, after) => make("span", "muted", swatch(colorOf({ before, after, margin: 0, isReal: before !== after })), label);
    fill(
      this.bar,
      make("span", "function", fitted(this.#nameOf(current))),
      ...this.#figuresOf(current).map(([label, figure]) => make("span", "", `${label} `, make("b", "", figure))),
      make("span", "actions", key("more", 1, 4), key("less", 4, 1), key("within error", 1, 1)),
    );
    this.graph.draw();
  }
}
