/** A flame graph, with its root at the top. Only frames wide enough to see are ever worked out. */
import { clamp, remember } from "#model/arrays.js";
import { ROW } from "#panels/frames.js";
import { Surface } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { bindKeys, make } from "#ui/dom.js";
import { attachTooltip } from "#ui/tooltip.js";

/** @typedef {import("#model/calls.js").Call} Call */
/** @typedef {{call: Call, x: number, width: number}} Box */

/**
 * @typedef {object} Looks
 * @property {(pen: import("#ui/canvas.js").Pen, call: Call, box: import("#panels/frames.js").Box) => void} paint
 * @property {(call: Call) => import("#ui/dom.js").Child[]} describe
 */

const NARROWEST = 0.75;
/** Each level of an inverted graph costs a pass over the stacks, so it grows as it is scrolled. */
const ROWS_AHEAD = 3;

/**
 * The boxes of each row. The callers of top take the whole width.
 * @param {Call} top @param {number} width @param {number} depth the most rows
 */
function layOut(top, width, depth) {
  /** @type {Box[][]} */
  const rows = [];
  for (let call = /** @type {Call | null} */ (top); call; call = call.parent) rows[call.depth] = [{ call, x: 0, width }];
  const scale = width / top.total;
  while (rows.length < depth) {
    const row = rows[rows.length - 1].flatMap(({ call, x }) =>
      call.children
        .filter(({ total }) => total * scale >= NARROWEST)
        .map((child) => ({ call: child, x: (x += child.total * scale) - child.total * scale, width: child.total * scale })),
    );
    if (!row.length) break;
    rows.push(row);
  }
  return rows;
}

export class FlameGraph {
  /** @type {Box[][]} */
  #rows = [];

  /** @param {import("#model/state.js").Store & {calls: Call}} store @param {Looks} looks */
  constructor(store, looks) {
    this.store = store;
    this.looks = looks;
    this.surface = new Surface("Flame graph. Other tabs have its figures as tables.");
    this.extent = make("div", "extent", this.surface.element);
    this.element = make("div", { className: "flame", tabIndex: 0 }, this.extent);
    this.element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.element.isConnected && this.draw()).observe(this.element);
    this.#listen();
  }

  #listen() {
    const canvas = this.surface.element;
    canvas.addEventListener("click", (event) => event.detail < 2 && this.#choose(this.#callAt(event) ?? this.store.calls));
    canvas.addEventListener("dblclick", (event) => this.#zoomTo(this.#callAt(event)));
    attachTooltip(canvas, (event) => {
      const call = this.#callAt(event);
      return call ? this.looks.describe(call) : null;
    });
    bindKeys(this.element, {
      ArrowDown: () => this.#choose(this.#rows[this.current.depth + 1]?.find(({ call }) => call.parent === this.current)?.call),
      ArrowUp: () => this.#choose(this.current.parent),
      ArrowLeft: () => this.#moveAlong(-1),
      ArrowRight: () => this.#moveAlong(1),
      Enter: () => this.#zoomTo(this.current),
    });
  }

  /** The call that has the cursor, or else the root. */
  get current() {
    const { calls, state } = this.store;
    const call = calls.follow(state.cursor);
    return call.func === state.func ? call : calls;
  }

  /** @param {MouseEvent} event */
  #callAt(event) {
    const { x, y } = this.surface.pointOf(event);
    return this.#rows[Math.floor((y + this.element.scrollTop) / ROW)]?.find((box) => box.x <= x && x < box.x + box.width)?.call;
  }

  /** @param {number} step */
  #moveAlong(step) {
    const { current } = this;
    const row = this.#rows[current.depth] ?? [];
    this.#choose(row[row.findIndex(({ call }) => call === current) + step]?.call);
  }

  /** @param {Call | null | undefined} call */
  #choose(call) {
    if (call) this.store.adjust({ func: call.func, cursor: call.path });
  }

  /** @param {Call | undefined} call */
  #zoomTo(call) {
    if (call) this.store.set({ zoom: call.path });
  }

  /** Where the graph should be scrolled to when the cursor has just moved, as by a key or a link. */
  #reveal = remember((/** @type {unknown} */ _cursor) => {
    const { element, extent, current: { depth } } = this;
    extent.style.height = `${Math.max(extent.offsetHeight, (depth + 1) * ROW)}px`;
    if (depth) element.scrollTop = clamp(element.scrollTop, (depth + 1) * ROW - element.clientHeight, depth * ROW);
  });

  #layOut = remember(layOut);

  draw() {
    const { calls, state } = this.store;
    this.#reveal(state.cursor);
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const [first, end] = [Math.floor(scrollTop / ROW), Math.ceil((scrollTop + clientHeight) / ROW)];
    const top = calls.follow(state.zoom);
    this.#rows = this.#layOut(top, clientWidth, state.inverted ? end + ROWS_AHEAD : Infinity);
    this.extent.style.height = `${Math.max(clientHeight, this.#rows.length * ROW)}px`;
    const pen = this.surface.begin(clientWidth, clientHeight, palette().font);
    const { current } = this;
    pen.translate(0, -scrollTop);
    for (const { call, x, width } of this.#rows.slice(first, end).flat())
      this.looks.paint(pen, call, { x, y: call.depth * ROW, width, faded: call.depth < top.depth, hasCursor: call === current });
  }
}
