/** The top functions, beside the callers and callees of the chosen one. */
import { indexesWhere, remember } from "#model/arrays.js";
import { callsAround } from "#model/calls.js";
import { binaryColumn, functionBar, nothingFound, shareCell, weightColumns, whyNoStacks } from "#panels/common.js";
import { amount, functionName } from "#ui/describe.js";
import { fill, make } from "#ui/dom.js";
import { count } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/calls.js").Call} Call */

/** @param {Session["profile"]} profile @param {Session["byFunction"]} sums @param {"self" | "total"} key @param {Session["matches"]} matches */
function rank({ functions }, sums, key, matches) {
  const { [key]: first, total } = sums;
  return indexesWhere(total.length, (func) => total[func] && functions[func].kind !== "cut" && (!matches || matches.functions[func]))
    .sort((a, b) => first[b] - first[a] || total[b] - total[a]);
}

/** Shares are of the chosen function's total. @param {Session} session @param {string} title @returns {Table<Call>} */
function neighbourTable(session, title) {
  /** @type {import("#ui/table.js").Column<Call>[]} */
  const columns = [
    { title, width: "minmax(80px, 1fr)", className: "name", cell: ({ func }) => functionName(session.profile, func) },
    { title: "", width: "96px", className: "number", cell: ({ total }) => amount(total, session.metric) },
    { title: "", width: "64px", className: "number", cell: ({ total, parent }) => shareCell(total, parent?.total ?? 0) },
  ];
  return new Table(title, columns, { open: ({ func }) => session.set({ func, search: "" }) });
}

export class FunctionsPanel {
  /** @type {"self" | "total"} */
  order = "self";

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const { profile } = session;
    /** @param {string} title @param {"self" | "total"} key */
    const sortable = (title, key) =>
      weightColumns(session, title, (/** @type {number} */ func) => session.byFunction[key][func], () => {
        this.order = key;
        this.update();
      });
    /** @param {number} func */
    const samples = (func) => session.weights.samples[func] > 0 && count(session.weights.samples[func]);
    /** @type {import("#ui/table.js").Column<number>[]} */
    const columns = [
      ...sortable("Self", "self"),
      ...sortable("Total", "total"),
      { title: "Samples", width: "76px", className: "number muted", cell: samples },
      { title: "Function", width: "minmax(160px, 1fr)", className: "name", cell: (func) => functionName(profile, func) },
      binaryColumn(session, (/** @type {number} */ func) => func),
    ];
    this.table = new Table("Functions", columns, {
      select: (func) => session.adjust({ func }),
      open: (func) => session.set({ func, tab: "source" }),
    });
    this.callers = neighbourTable(session, "Called by");
    this.callees = neighbourTable(session, "Calls");
    this.bar = make("div", "bar");
    const neighbours = make("aside", "column", this.callers.element, this.callees.element);
    this.element = make("div", "panel column", make("div", "panel", this.table.element, neighbours), this.bar);
  }

  #rank = remember(rank);
  get rows() {
    return this.#rank(this.session.profile, this.session.byFunction, this.order, this.session.matches);
  }

  whyEmpty() {
    return whyNoStacks(this.session) ?? (this.rows.length || !this.session.matches ? null : nothingFound(this.session));
  }

  #around = remember(callsAround);

  update() {
    const { rows, session } = this;
    const current = Math.max(0, rows.indexOf(session.state.func));
    const { callers, callees } = this.#around(session.weights, rows[current]);
    this.table.markSorted(this.order === "self" ? 0 : 2, "descending");
    this.table.show(rows, current);
    this.callers.show(callers.children);
    this.callees.show(callees.children);
    fill(this.bar, ...functionBar(session, "", rows[current] ?? -1));
  }
}
