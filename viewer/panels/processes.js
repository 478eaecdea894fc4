/** The processes, with their arguments and their weights. Choosing threads does not shorten the list. */
import { indexesWhere, remember, sumOf } from "#model/arrays.js";
import { Weights } from "#model/measures.js";
import { search } from "#model/search.js";
import { Selection } from "#model/selection.js";
import { nothingFound, nothingSelected, shareCell } from "#panels/common.js";
import { amount } from "#ui/describe.js";
import { button, emptyState, fill, fitted, make } from "#ui/dom.js";
import { count, duration, instant, plural, weight } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */

export class ProcessesPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const { processes, begin, end } = session.data;
    this.commands = processes.map(({ name, command }) => command ?? name);
    this.lives = processes.map(({ born = begin, ended = end }) => [Math.max(born, begin), Math.min(ended, end)]);
    this.table = new Table(session, "Processes", this.#columns(), { select: () => this.update(), open: (process) => this.#choose([process]) });
    this.bar = make("div", "bar");
    this.element = make("div", "panel column", this.table.element, this.bar);
  }

  /** @returns {import("#ui/table.js").Column<number>[]} */
  #columns() {
    const { session, lives } = this;
    const { processes, timed, holdsSums } = session.data;
    /** @type {import("#ui/table.js").Column<number>[]} */
    const times = [
      { title: "Began", width: "100px", className: "number", sort: "ascending", cell: (i) => instant(lives[i][0]) },
      { title: "Lasted", width: "80px", className: "number", sort: "descending", cell: (i) => duration(Math.max(0, lives[i][1] - lives[i][0])) },
    ];
    return [
      { title: "Weight", width: "var(--figure)", className: "number", sort: "descending", cell: (i) => amount(this.#sums.weights[i], session.metric) },
      { title: "", width: "60px", className: "number", cell: (i) => this.#sums.weights[i] > 0 && shareCell(this.#sums.weights[i], this.#sums.total) },
      ...(timed ? times : []),
      { title: "Threads", width: "68px", className: "number muted", cell: (i) => !holdsSums && count(session.profile.threadsOf[i].length) },
      { title: "Pid", width: "72px", className: "number muted", cell: (i) => !holdsSums && String(processes[i].pid) },
      { title: "Command", width: "minmax(120px, 1fr)", sort: "ascending", cell: (i) => fitted(this.commands[i]) },
    ];
  }

  /** @param {ArrayLike<number>} processes */
  #choose(processes) {
    const { session } = this;
    session.set({ threads: Array.from(processes).flatMap((process) => [...session.profile.threadsOf[process]]), span: -1 });
  }

  #weigh = remember((/** @type {Selection} */ _selection, /** @type {Session["metric"]} */ metric) => {
    const { profile, state, shape } = this.session;
    const selection = new Selection(profile, { ...state, threads: [] });
    const { byThread } = state.threads.length ? new Weights(selection, metric, shape) : this.session.weights;
    const weights = Float64Array.from(profile.threadsOf, (threads) => threads.reduce((sum, thread) => sum + byThread[thread], 0));
    const isIn = profile.threadsOf.map((threads, i) => weights[i] > 0 || threads.some((thread) => selection.touches(thread, this.lives[i][0], this.lives[i][1])));
    return { weights, total: sumOf(weights), isIn };
  });
  get #sums() {
    return this.#weigh(this.session.selection, this.session.metric);
  }

  #rows = remember((/** @type {{weights: Float64Array, isIn: boolean[]}} */ { weights, isIn }, /** @type {string} */ query, /** @type {string} */ order) => {
    const { commands, lives, session: { data } } = this;
    const found = search(query, commands);
    /** @type {Record<string, (a: number, b: number) => number>} */
    const orders = {
      Weight: (a, b) => weights[b] - weights[a],
      Began: (a, b) => lives[a][0] - lives[b][0],
      Lasted: (a, b) => lives[b][1] - lives[b][0] - (lives[a][1] - lives[a][0]),
      Command: (a, b) => commands[a].localeCompare(commands[b]),
    };
    return indexesWhere(commands.length, (i) => isIn[i] && (found[i] || [String(data.processes[i].pid), data.processes[i].name].includes(query))).sort(orders[order]);
  });
  get rows() {
    return this.#rows(this.#sums, this.session.state.search.trim(), this.table.order);
  }

  whyEmpty() {
    const { session } = this;
    if (this.rows.length) return null;
    if (!this.commands.length) return emptyState("No processes", "A filter may have left none.");
    return session.matches ? nothingFound(session) : nothingSelected(session, "processes");
  }

  update() {
    const { rows, table, session } = this;
    const total = rows.reduce((sum, process) => sum + this.#sums.weights[process], 0);
    fill(
      this.bar,
      make("span", "", `${plural(rows.length, "process", "processes")}: `, make("b", "", weight(total, session.metric))),
      make("span", "muted", "Enter selects one for all tabs; Space shows its whole command."),
      session.matches && make("span", "actions", button("Select all that match", "", () => this.#choose(rows), "link")),
    );
    table.show(rows, table.find(rows));
  }
}
