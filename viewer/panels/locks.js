/** The locks that the selection waited for, beside who held the current one and who waited. */
import { indexesWhere, remember } from "#model/arrays.js";
import { findParties, sumLocks } from "#model/locks.js";
import { noTimes, nothingSelected } from "#panels/common.js";
import { kindLabel, portion, stackLine, threadsLeftOut } from "#panels/portions.js";
import { amount, heading } from "#ui/describe.js";
import { button, emptyState, fill, fitted, make } from "#ui/dom.js";
import { count, duration } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */

const MOST_PARTIES = 8;
const LEAST_SHARE = 0.01;
const TIME = { isTime: true };

/** @param {Session["profile"]} profile @param {import("#model/locks.js").Party[]} parties @param {number} whole */
function listParties(profile, parties, whole) {
  const shown = parties.slice(0, MOST_PARTIES).filter(({ time }) => time >= LEAST_SHARE * whole);
  const rest = parties.slice(shown.length).reduce((sum, { time }) => sum + time, 0);
  return [
    ...shown.map(({ thread, kind, node, time }) =>
      portion("div", time, whole, kind, kindLabel(kind), make("b", "", profile.data.threads[thread].name), node > 0 && " in ", node > 0 && stackLine(profile, node))),
    rest > 0 && portion("div", rest, whole, -1, "all others"),
  ];
}

export class LocksPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const { locks } = session.data;
    /** @type {import("#ui/table.js").Column<number>[]} */
    const columns = [
      { title: "Lock", width: "minmax(80px, 1fr)", cell: (lock) => fitted(locks[lock].name) },
      { title: "Waited", width: "76px", className: "number", sort: "descending", cell: (lock) => amount(this.#sums.time[lock], TIME) },
      { title: "Waits", width: "76px", className: "number", sort: "descending", cell: (lock) => count(this.#sums.waits[lock]) },
      { title: "Longest", width: "80px", className: "number", sort: "descending", cell: (lock) => amount(this.#sums.longest[lock], TIME) },
    ];
    this.table = new Table(session, "Locks", columns, { select: () => this.update(), open: (lock) => this.#showLongest(lock) });
    this.pane = make("div", { className: "pane", tabIndex: 0 });
    this.element = make("div", "panel", make("aside", "column names", this.table.element), this.pane);
  }

  #sum = remember(sumLocks);
  get #sums() {
    return this.#sum(this.session.selection);
  }

  #rank = remember((/** @type {ReturnType<sumLocks>} */ { time, waits, longest }, /** @type {string} */ order) => {
    const key = order === "Waited" ? time : order === "Waits" ? waits : longest;
    return indexesWhere(waits.length, (lock) => waits[lock]).sort((a, b) => key[b] - key[a]);
  });
  get rows() {
    return this.#rank(this.#sums, this.table.order);
  }

  /** @param {number} lock */
  #showLongest(lock) {
    this.session.showWait(this.#sums.worst[lock]);
  }

  whyEmpty() {
    const { session } = this;
    const { locks, holdsSums, hasSwitches } = session.data;
    if (this.rows.length) return null;
    if (locks.length) return nothingSelected(session, "waits for locks");
    if (holdsSums) return noTimes("locks");
    if (!hasSwitches) return emptyState("This recording has no waits", "It lacks the switches of threads, so it cannot tell who waited for a lock.");
    return emptyState("No thread is known to have waited for a lock", "The off-CPU measure shows all waits.");
  }

  #showParties = remember((/** @type {Session["selection"]} */ selection, /** @type {number} */ lock) => {
    const { profile, data } = this.session;
    const { waiters, holders, unattributed } = findParties(selection, lock);
    const whole = this.#sums.time[lock];
    fill(
      this.pane,
      heading(`${data.locks[lock].name}, in process ${data.locks[lock].pid}`),
      button(`Show the longest wait, of ${duration(this.#sums.longest[lock])}, in the timeline`, "Enter", () => this.#showLongest(lock), "link"),
      threadsLeftOut(profile),
      make("h4", "", "Held by, for as long as others waited"),
      make("div", "holders", ...listParties(profile, holders, whole), unattributed > 0 && portion("div", unattributed, whole, -1, "holder unknown")),
      make("h4", "", "Waited for by"),
      make("div", "waiters", ...listParties(profile, waiters, whole)),
    );
  });

  update() {
    const { rows, table, session } = this;
    table.show(rows, table.find(rows));
    this.#showParties(session.selection, rows[table.current]);
  }
}
