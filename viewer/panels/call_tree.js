/** The call tree, as a table whose rows fold. What is unfolded stays so as the selection changes. */
import { clamp, remember } from "#model/arrays.js";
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
  /** The depth that is not indented, and the pixels for each level below it. */
  indent = { from: 1, step: INDENT };

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    /** @type {import("#ui/table.js").Column<Row>[]} */
    const columns = [
      ...weightColumns(session, "Total", (/** @type {Row} */ row) => row.call.total),
      ...weightColumns(session, "Self", (/** @type {Row} */ row) => row.call.self),
      { title: "Function", width: "minmax(200px, 1fr)", cell: (row) => this.nameCell(row) },
      binaryColumn(session, (/** @type {Row} */ row) => row.call.func),
    ];
    this.table = new Table(session, "Call tree", columns, {
      select: ({ call }) => session.adjust({ func: call.func, cursor: call.path }),
      open: () => session.set({ tab: "source" }),
      beforeDraw: (rows) => this.fitIndent(rows),
    });
    this.bar = make("div", "bar");
    this.element = make("div", "panel column", this.table.element, this.bar);
    bindKeys(this.table.element, {
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      "*": () => this.change(unfoldAll),
    });
  }

  /** Deep rows would be indented out of sight, so all move left as far as the shallowest can, and then close up. @param {Row[]} rows those in sight */
  fitIndent(rows) {
    const depths = rows.map(({ call }) => call.depth);
    const [least, most] = [Math.min(...depths), Math.max(...depths)];
    const room = this.table.head.children[4].clientWidth * 0.4;
    const from = clamp(most - Math.floor(room / INDENT), 1, least);
    this.indent = { from, step: Math.min(INDENT, room / (most - from)) };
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
    cell.style.paddingLeft = `${(call.depth - this.indent.from) * this.indent.step}px`;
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

  /** A link, or the flame graph, may have put the cursor where nothing is unfolded. */
  #openCursor = remember((/** @type {number[]} */ cursor) => {
    let siblings = this.unfolded[+this.session.state.inverted];
    for (const func of cursor.slice(0, -1)) siblings = siblings.set(func, siblings.get(func) ?? new Map()).get(func) ?? siblings;
  });

  update() {
    const { matchingWeights, state, metric } = this.session;
    const root = this.#calls(matchingWeights, state.inverted, state.focus);
    this.#openUp(state.inverted, state.focus, state.search, metric, this.session.shape);
    this.#openCursor(state.cursor);
    const rows = listRows(root, this.unfolded[+state.inverted]);
    const current = root.follow(state.cursor);
    fill(this.bar, ...functionBar(this.session, "Arrow keys fold and unfold; * unfolds a whole subtree; Enter opens the source."));
    this.table.show(rows, current.func === state.func ? rows.findIndex(({ call }) => call === current) : -1);
  }
}
