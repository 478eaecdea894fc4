/** The call tree, as a table whose rows fold. What is unfolded stays so as the selection changes. */
import { remember } from "#model/arrays.js";
import { allCalls } from "#model/calls.js";
import { binaryColumn, functionBar, nothingFound, weightColumns, whyNoCalls } from "#panels/common.js";
import { functionName } from "#ui/describe.js";
import { bindKeys, fill, make } from "#ui/dom.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/calls.js").Call} Call */
/** The unfolded calls below one, by function. @typedef {Map<number, Unfolded>} Unfolded */
/** @typedef {{call: Call, siblings: Unfolded}} Row */

const INDENT = 12;
const MOST_UNFOLDED_AT_ONCE = 20_000;

/** @param {Call} root @param {Unfolded} unfolded */
function listRows(root, unfolded) {
  /** @type {Row[]} */
  const rows = [];
  const pending = root.children.map((call) => ({ call, siblings: unfolded })).reverse();
  for (let row; (row = pending.pop()); ) {
    const below = row.siblings.get(row.call.func);
    rows.push(row);
    if (below) for (const call of row.call.children.toReversed()) pending.push({ call, siblings: below });
  }
  return rows;
}

/** @param {Row} row */
function unfold({ call, siblings }) {
  const below = siblings.get(call.func) ?? new Map();
  siblings.set(call.func, below);
  return below;
}

/** Unfolds a call, and goes on through its heaviest child for as long as that has most of its weight. @param {Row} row */
function unfoldHotPath(row) {
  for (let next; (next = row.call.children[0]); ) {
    const siblings = unfold(row);
    if (next.total < row.call.total / 2) break;
    row = { call: next, siblings };
  }
}

/** @param {Row} row */
function unfoldAll(row) {
  const queue = [row];
  for (let i = 0; i < queue.length && queue.length < MOST_UNFOLDED_AT_ONCE; i++) {
    const siblings = unfold(queue[i]);
    for (const call of queue[i].call.children) queue.push({ call, siblings });
  }
}

export class CallTreePanel {
  /** For the tree read downwards, and upwards. @type {Unfolded[]} */
  unfolded = [new Map(), new Map()];
  /** @type {number[]} */
  cursor = [];

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    /** @type {import("#ui/table.js").Column<Row>[]} */
    const columns = [
      ...weightColumns(session, "Total", (/** @type {Row} */ row) => row.call.total),
      ...weightColumns(session, "Self", (/** @type {Row} */ row) => row.call.self),
      { title: "Function", width: "minmax(200px, 1fr)", className: "name", cell: (row) => this.nameCell(row) },
      binaryColumn(session, (/** @type {Row} */ row) => row.call.func),
    ];
    this.table = new Table("Call tree", columns, {
      select: ({ call }) => {
        this.cursor = call.path;
        session.adjust({ func: call.func });
      },
      open: () => session.set({ tab: "source" }),
      beforeDraw: (rows) => this.shiftLeft(rows),
    });
    this.shift = 0;
    this.bar = make("div", "bar");
    this.element = make("div", "panel column", this.table.element, this.bar);
    bindKeys(this.table.element, {
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      "*": () => this.change(unfoldAll),
    });
  }

  /** Rows deep in the tree would be indented out of sight. @param {Row[]} rows those in sight */
  shiftLeft(rows) {
    const room = Math.max(8, Math.floor((this.table.element.clientWidth - 800) / INDENT));
    this.shift = Math.max(0, ...rows.map(({ call }) => call.depth - room));
  }

  /** @param {Row} row */
  nameCell(row) {
    const { call, siblings } = row;
    const { profile, matches } = this.session;
    const twisty = make("span", call.children.length ? "twisty" : "twisty leaf");
    const cell = make("span", "indented", twisty, functionName(profile, call.func, matches));
    twisty.ariaExpanded = String(siblings.has(call.func));
    twisty.addEventListener("mousedown", (event) => {
      event.stopPropagation();
      if (!siblings.delete(call.func)) unfoldHotPath(row);
      this.update();
    });
    cell.style.paddingLeft = `${Math.max(0, call.depth - 1 - this.shift) * INDENT}px`;
    return cell;
  }

  /** @param {(row: Row) => void} action on the current row */
  change(action) {
    if (this.table.row) action(this.table.row);
    this.update();
  }

  stepIn() {
    const { row, current } = this.table;
    if (row && !row.siblings.has(row.call.func)) this.change(unfold);
    else if (!row || row.call.children.length) this.table.select(current + 1);
  }

  stepOut() {
    const { row, rows } = this.table;
    if (row?.siblings.delete(row.call.func) && row.call.children.length) this.update();
    else if (row && row.call.depth > 1) this.table.select(Array.from(rows).findIndex(({ call }) => call === row.call.parent));
  }

  whyEmpty() {
    const { session } = this;
    return whyNoCalls(session) ?? (session.matches && !session.matchingWeights.total[0] ? nothingFound(session) : null);
  }

  #calls = remember(allCalls);
  /** A new tree, or a new search, opens at its hottest path. */
  #openUp = remember((/** @type {unknown[]} */ ..._keys) => {
    const { matchingWeights, state } = this.session;
    const [call] = this.#calls(matchingWeights, state.inverted, state.focus).children;
    if (call && (!state.inverted || state.focus >= 0)) unfoldHotPath({ call, siblings: this.unfolded[+state.inverted] });
  });

  update() {
    const { matchingWeights, state, metric } = this.session;
    const root = this.#calls(matchingWeights, state.inverted, state.focus);
    this.#openUp(state.inverted, state.focus, state.search, metric);
    const rows = listRows(root, this.unfolded[+state.inverted]);
    const current = root.follow(this.cursor);
    this.table.show(rows, current.func === state.func ? rows.findIndex(({ call }) => call === current) : -1);
    fill(this.bar, ...functionBar(this.session, "Arrow keys fold and unfold; * unfolds a whole subtree; Enter opens the source."));
  }
}
