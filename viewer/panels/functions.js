/** The top functions, beside the callers and callees of the highlighted one. */
import { indexesWhere, remember } from "#model/arrays.js";
import { neighboursOf } from "#model/calls.js";
import { binaryColumn, functionBar, nothingFound, shareCell, weightColumns, whyNoStacks } from "#panels/common.js";
import { amount, functionName } from "#ui/describe.js";
import { fill, make } from "#ui/dom.js";
import { count } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {{func: number, total: number}} Neighbour */

/** @param {Session["profile"]} profile @param {Session["byFunction"]} sums @param {string} order @param {Session["matches"]} matches */
function rank({ functions }, { self, total }, order, matches) {
  const first = order === "Self" ? self : total;
  return indexesWhere(total.length, (func) => total[func] && (functions[func].kind !== "cut" || self[func]) && (!matches || matches[func]))
    .sort((a, b) => first[b] - first[a] || total[b] - total[a]);
}

export class FunctionsPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    /** @param {number} func */
    const samples = (func) => session.weights.samples[func] > 0 && count(session.weights.samples[func]);
    /** @type {import("#ui/table.js").Column<number>[]} */
    const columns = [
      ...weightColumns(session, "Self", (/** @type {number} */ func) => session.byFunction.self[func], "descending"),
      ...weightColumns(session, "Total", (/** @type {number} */ func) => session.byFunction.total[func], "descending"),
      { title: "Samples", width: "var(--count)", className: "number muted", cell: samples },
      { title: "Function", width: "minmax(120px, 1fr)", cell: (func) => functionName(session.profile, func) },
      binaryColumn(session, (/** @type {number} */ func) => func),
    ];
    this.table = new Table(session, "Functions", columns, {
      select: (func) => session.adjust({ func }),
      open: (func) => session.set({ func, tab: "source" }),
    });
    this.neighbours = ["Called by", "Calls"].map((title) => this.#makeNeighbours(title));
    this.bar = make("div", "bar");
    const aside = make("aside", "column", ...this.neighbours.map(({ element }) => element));
    this.element = make("div", "panel column", make("div", "panel", this.table.element, aside), this.bar);
  }

  /** Shares are of the highlighted function's total. @param {string} title @returns {Table<Neighbour>} */
  #makeNeighbours(title) {
    const { session } = this;
    /** @type {import("#ui/table.js").Column<Neighbour>[]} */
    const columns = [
      { title, width: "minmax(60px, 1fr)", cell: ({ func }) => functionName(session.profile, func) },
      { title: "", width: "var(--figure)", className: "number", cell: ({ total }) => amount(total, session.metric) },
      { title: "", width: "60px", className: "number", cell: ({ total }) => shareCell(total, session.byFunction.total[this.func]) },
    ];
    return new Table(session, title, columns, { open: ({ func }) => session.set({ func, search: "" }) });
  }

  #rank = remember(rank);
  get rows() {
    return this.#rank(this.session.profile, this.session.byFunction, this.table.order, this.session.matches);
  }

  /** The chosen one if it is listed, or else the first. */
  get func() {
    const { rows, session: { state } } = this;
    return rows.includes(state.func) ? state.func : (rows[0] ?? -1);
  }

  whyEmpty() {
    return whyNoStacks(this.session) ?? (this.rows.length || !this.session.matches ? null : nothingFound(this.session));
  }

  #around = remember(neighboursOf);

  update() {
    const { rows, func, session } = this;
    fill(this.bar, ...functionBar(session, "", func));
    this.table.show(rows, rows.indexOf(func));
    (func < 0 ? [[], []] : this.#around(session.weights, func)).forEach((some, i) => {
      const table = Object.assign(this.neighbours[i], { subject: String(func) });
      table.show(some, table.place?.current);
    });
  }
}
