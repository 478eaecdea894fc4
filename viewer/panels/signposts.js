/** Spans, marks and counter values in one list, with their arguments. */
import { indexesWhere, remember, sortedBy } from "#model/arrays.js";
import { halvesOf } from "#model/data.js";
import { parseWord, search } from "#model/search.js";
import { NO_SPANS } from "#model/session.js";
import { noSignposts, nothingFound, nothingSelected } from "#panels/common.js";
import { argumentsOf, describeInstant, describeSpan, signpostName, spanLength, threadName } from "#ui/describe.js";
import { button, fill, fitted, make } from "#ui/dom.js";
import { instant } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */

const KIND_NAMES = { spans: "span", marks: "mark", counters: "counter" };

/** The three tables end to end, so that a row is a number. */
class Entries {
  /** @param {import("#model/profile.js").Profile} profile */
  constructor({ data: { spans, marks, counters, firstMadeSpan }, signposts }) {
    /** @param {Float64Array} ofSpans @param {Float64Array[]} others */
    function join(ofSpans, ...others) {
      const columns = [ofSpans.subarray(0, firstMadeSpan), ...others];
      const all = new Float64Array(firstMadeSpan + marks.site.length + counters.site.length);
      columns.reduce((at, column) => (all.set(column, at), at + column.length), 0);
      return all;
    }
    this.firstMark = firstMadeSpan;
    this.firstCounter = this.firstMark + marks.site.length;
    this.time = join(spans.begin, marks.time, counters.time);
    this.thread = join(signposts.spanThread, marks.thread, counters.thread);
    this.site = join(spans.site, marks.site, counters.site);
    this.length = join(spans.length);
  }

  /** @param {number} row @returns {["spans" | "marks" | "counters", number]} */
  locate(row) {
    if (row < this.firstMark) return ["spans", row];
    return row < this.firstCounter ? ["marks", row - this.firstMark] : ["counters", row - this.firstCounter];
  }
}

export class SignpostsPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.entries = new Entries(session.profile);
    this.table = new Table(session, "Signposts", this.#columns(), { select: () => this.update(), open: (row) => this.#goTo(row) });
    this.details = make("aside", { className: "details", tabIndex: 0 });
    this.element = make("div", "panel", this.table.element, this.details);
  }

  /** @returns {import("#ui/table.js").Column<number>[]} */
  #columns() {
    const { entries, session: { profile, data: { sites, spans, labels } } } = this;
    /** @param {number} row */
    function argumentsCell(row) {
      const { kind, file } = sites[entries.site[row]];
      const text = kind === "act" ? file : row < entries.firstMark && labels[spans.label[row]];
      return fitted([argumentsOf(profile, ...entries.locate(row)), text].filter(Boolean).join(", "));
    }
    return [
      { title: "Time", width: "100px", className: "number", sort: "ascending", cell: (row) => instant(entries.time[row]) },
      { title: "Lasted", width: "92px", className: "number", sort: "descending", cell: (row) => row < entries.firstMark && spanLength(profile, row) },
      { title: "Name", width: "minmax(80px, 3fr)", cell: (row) => signpostName(profile, sites[entries.site[row]].name) },
      { title: "Kind", width: "62px", className: "muted", cell: (row) => KIND_NAMES[entries.locate(row)[0]] },
      { title: "Arguments", width: "minmax(80px, 3fr)", cell: argumentsCell },
      { title: "Thread", width: "minmax(70px, 2fr)", cell: (row) => threadName(profile, entries.thread[row]) },
    ];
  }

  /** @param {number} row */
  #goTo(row) {
    const { time, thread, firstMark } = this.entries;
    if (row < firstMark) this.session.goToSpan(row);
    else this.session.showSpot(thread[row], time[row]);
  }

  /** Finds part of a name, of a label, of a system call's file or of its error, or the whole of an argument. @param {string} query @returns {(row: number) => boolean} */
  #finder(query) {
    const { entries, session: { profile: { signposts }, data } } = this;
    const errors = [...signposts.errors.values()];
    const found = search(query, [...data.sites.flatMap(({ name, kind, file }) => [data.names[name], kind === "act" ? file : ""]), ...errors, ...data.labels]);
    const labels = found.subarray(found.length - data.labels.length);
    const failures = new Set(errors.filter((_, i) => found[2 * data.sites.length + i]));
    const word = parseWord(query);
    const [high, low] = word === null ? [] : halvesOf(word);
    return (row) => {
      if (found[2 * entries.site[row]] || found[2 * entries.site[row] + 1]) return true;
      const [kind, i] = entries.locate(row);
      if (data[kind].high[i] === high && data[kind].low[i] === low) return true;
      return kind === "spans" ? labels[data.spans.label[i]] > 0 || failures.has(signposts.errorOf(i)) : kind === "marks" && data.marks.high2[i] === high && data.marks.low2[i] === low;
    };
  }

  #sorted = remember(sortedBy);
  #rows = remember((/** @type {Session["selection"]} */ selection, /** @type {string} */ query, /** @type {string} */ title) => {
    const { time, thread, length, firstMark } = this.entries;
    const order = this.#sorted(title === "Time" ? time : length);
    const isFound = this.#finder(query);
    /** @param {number} row */
    const isSelected = (row) => (row < firstMark ? selection.takesSpan(row) : selection.touches(thread[row], time[row]));
    const rows = indexesWhere(order.length, (n) => isSelected(order[n]) && isFound(order[n])).map((n) => order[n]);
    return title === "Time" ? rows : rows.reverse();
  });

  get rows() {
    return this.#rows(this.session.selection, this.session.state.search, this.table.order);
  }

  whyEmpty() {
    const { session } = this;
    if (!this.entries.time.length) return noSignposts(session, "signposts");
    if (this.rows.length) return null;
    return session.matches ? nothingFound(session) : nothingSelected(session, "signposts");
  }

  /** @param {number} span */
  #spanActions(span) {
    const { session } = this;
    const { signposts } = session.profile;
    const [within, argument] = [signposts.spanName[span], String(signposts.argumentOf(span))];
    const label = session.data.spans.label[span];
    const explain = () => {
      session.goToSpan(span);
      session.adjust({ tab: "latency" });
    };
    return [
      button("Select this span", "Enter", () => session.goToSpan(span), "link"),
      signposts.isWhole(span) && button("Explain it", "Where its time began", explain, "link"),
      signposts.isWhole(span) && button("Select all with its argument", "", () => session.set({ ...NO_SPANS, within, argument, latency: within }), "link"),
      signposts.isWhole(span) && label >= 0 && button("Select all with its label", "", () => session.set({ ...NO_SPANS, within, label, latency: within }), "link"),
    ];
  }

  update() {
    const { rows, table, entries, session } = this;
    const { profile, state } = session;
    const isNew = state.span !== this.#span && state.span < entries.firstMark && rows.includes(state.span) && (this.#span !== undefined || !table.place);
    this.#span = state.span;
    table.show(rows, isNew ? rows.indexOf(state.span) : table.find(rows));
    const row = rows[table.current];
    const [kind, index] = entries.locate(row);
    const options = { onChoose: (/** @type {number} */ func) => session.set({ func, tab: "source" }) };
    const [title, ...rest] = kind === "spans" ? describeSpan(profile, index, options) : describeInstant(profile, kind, index, options);
    const actions = kind === "spans" ? this.#spanActions(index) : [button("Show in the timeline", "Enter", () => this.#goTo(row), "link")];
    fill(this.details, title, make("p", "actions", ...actions), ...rest);
  }

  /** The selected span, as of the last update. @type {number | undefined} */
  #span;
}
