/** Spans, marks and counter values in one list, with their arguments. */
import { indexesWhere, remember, sortedBy } from "#model/arrays.js";
import { noSignposts, nothingFound, nothingSelected } from "#panels/common.js";
import { argumentsOf, describeInstant, describeSpan, signpostName, spanLength, threadName } from "#ui/describe.js";
import { button, fill, make } from "#ui/dom.js";
import { instant } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */

const KIND_NAMES = { spans: "span", marks: "mark", counters: "counter" };
/** How much of the timeline shows around a mark that is opened. */
const CONTEXT = 5e6;

/** The three tables end to end, so that a row is a number. */
class Entries {
  /** @param {import("#model/profile.js").Profile} profile */
  constructor({ data: { spans, marks, counters, sites }, signposts }) {
    /** @param {Float64Array[]} columns */
    function join(...columns) {
      const all = new Float64Array(spans.site.length + marks.site.length + counters.site.length);
      columns.reduce((at, column) => (all.set(column, at), at + column.length), 0);
      return all;
    }
    this.firstMark = spans.site.length;
    this.firstCounter = this.firstMark + marks.site.length;
    this.time = join(spans.begin, marks.time, counters.time);
    this.thread = join(signposts.spanThread, marks.thread, counters.thread);
    this.name = join(spans.site, marks.site, counters.site).map((site) => sites[site].name);
    this.length = join(spans.length);
  }

  /** @param {number} row @returns {["spans" | "marks" | "counters", number]} */
  locate(row) {
    if (row < this.firstMark) return ["spans", row];
    return row < this.firstCounter ? ["marks", row - this.firstMark] : ["counters", row - this.firstCounter];
  }
}

export class SignpostsPanel {
  longestFirst = false;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.entries = new Entries(session.profile);
    this.table = new Table("Signposts", this.columns(), { select: () => this.update(), open: (row) => this.goTo(row) });
    this.details = make("aside", "details");
    this.element = make("div", "panel", this.table.element, this.details);
  }

  /** @returns {import("#ui/table.js").Column<number>[]} */
  columns() {
    const { entries, session: { profile } } = this;
    /** @param {boolean} longestFirst */
    const sort = (longestFirst) => () => {
      this.longestFirst = longestFirst;
      this.update();
    };
    return [
      { title: "Time", width: "110px", className: "number", sort: sort(false), cell: (row) => instant(entries.time[row]) },
      { title: "Lasted", width: "100px", className: "number", sort: sort(true), cell: (row) => row < entries.firstMark && spanLength(profile, row) },
      { title: "Name", width: "minmax(100px, 1fr)", className: "name", cell: (row) => signpostName(profile, entries.name[row]) },
      { title: "Kind", width: "70px", className: "muted", cell: (row) => KIND_NAMES[entries.locate(row)[0]] },
      { title: "Arguments", width: "minmax(80px, 1fr)", cell: (row) => argumentsOf(profile, ...entries.locate(row)) },
      { title: "Thread", width: "minmax(80px, 180px)", cell: (row) => threadName(profile, entries.thread[row]) },
    ];
  }

  /** @param {number} row */
  goTo(row) {
    const time = this.entries.time[row];
    if (row < this.entries.firstMark) this.session.goToSpan(row);
    else this.session.look(time - CONTEXT, time + CONTEXT);
  }

  /** A search finds part of a name, or the whole of an argument. @param {string} search @returns {(row: number) => boolean} */
  finder(search) {
    const { entries, session: { profile, data } } = this;
    const names = data.names.map((name) => name.toLowerCase().includes(search));
    const isNumber = /^(-?\d+|0x[\da-f]+)$/.test(search);
    return (row) => names[entries.name[row]] || (isNumber && argumentsOf(profile, ...entries.locate(row)).split(", ").includes(search));
  }

  #order = remember(sortedBy);
  #rows = remember((/** @type {import("#model/selection.js").Selection} */ selection, /** @type {string} */ search, /** @type {boolean} */ longestFirst) => {
    const { time, thread, length, firstMark } = this.entries;
    const order = this.#order(longestFirst ? length : time);
    const isFound = this.finder(search.toLowerCase());
    /** @param {number} row */
    const isSelected = (row) => (row < firstMark ? selection.takesSpan(row) : selection.touches(thread[row], time[row]));
    const rows = indexesWhere(order.length, (n) => isSelected(order[n]) && isFound(order[n])).map((n) => order[n]);
    return longestFirst ? rows.reverse() : rows;
  });

  get rows() {
    return this.#rows(this.session.selection, this.session.state.search, this.longestFirst);
  }

  whyEmpty() {
    const { session } = this;
    if (!this.entries.time.length) return noSignposts();
    if (this.rows.length) return null;
    return session.state.search ? nothingFound(session) : nothingSelected(session, "signposts");
  }

  update() {
    const { rows, table, longestFirst, session: { profile, state } } = this;
    table.markSorted(+longestFirst, longestFirst ? "descending" : "ascending");
    table.show(rows, rows === table.rows ? table.current : Math.max(0, rows.indexOf(state.span)));
    const row = rows[table.current];
    const [kind, index] = this.entries.locate(row);
    fill(
      this.details,
      ...(kind === "spans" ? describeSpan(profile, index) : describeInstant(profile, kind, index)),
      button(kind === "spans" ? "Select this span" : "Show in the timeline", "Enter", () => this.goTo(row), "link"),
    );
  }
}
