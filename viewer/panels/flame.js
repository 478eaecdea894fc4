/** The flame graph, with its root at the top. Only frames wide enough to see are ever worked out. */
import { remember } from "#model/arrays.js";
import { functionBar, whyNoCalls } from "#panels/common.js";
import { ROW, paintFrame } from "#panels/frames.js";
import { Surface } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { heading } from "#ui/describe.js";
import { bindKeys, facts, fill, make } from "#ui/dom.js";
import { percent, weight } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

/** @typedef {import("#model/calls.js").Call} Call */
/** @typedef {{call: Call, x: number, width: number}} Box */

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

export class FlamePanel {
  /** @type {Box[][]} */
  rows = [];
  /** The functions that lead to the frame that has the cursor. @type {number[]} */
  cursor = [];

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.surface = new Surface("Flame graph. The call tree has the same figures as a table.");
    this.extent = make("div", "extent", this.surface.element);
    this.scroller = make("div", { className: "flame", tabIndex: 0 }, this.extent);
    this.bar = make("div", { className: "bar", ariaLive: "polite" });
    this.element = make("div", "panel column", this.scroller, this.bar);
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.element.isConnected && this.draw()).observe(this.scroller);
    this.listen();
  }

  listen() {
    const canvas = this.surface.element;
    canvas.addEventListener("click", (event) => event.detail < 2 && this.choose(this.callAt(event) ?? this.session.calls));
    canvas.addEventListener("dblclick", (event) => this.zoomTo(this.callAt(event)));
    attachTooltip(canvas, (event) => {
      const call = this.callAt(event);
      return call ? describeCall(this.session, call) : null;
    });
    bindKeys(this.scroller, {
      ArrowDown: () => this.choose(this.rows[this.current.depth + 1]?.find(({ call }) => call.parent === this.current)?.call),
      ArrowUp: () => this.choose(this.current.parent),
      ArrowLeft: () => this.moveAlong(-1),
      ArrowRight: () => this.moveAlong(1),
      Enter: () => this.zoomTo(this.current),
    });
  }

  whyEmpty() {
    return whyNoCalls(this.session);
  }

  get current() {
    const call = this.session.calls.follow(this.cursor);
    return call.func === this.session.state.func ? call : this.session.calls;
  }

  /** @param {MouseEvent} event */
  callAt(event) {
    const { x, y } = this.surface.pointOf(event);
    return this.rows[Math.floor((y + this.scroller.scrollTop) / ROW)]?.find((box) => box.x <= x && x < box.x + box.width)?.call;
  }

  /** @param {number} step */
  moveAlong(step) {
    const { current } = this;
    const row = this.rows[current.depth] ?? [];
    this.choose(row[row.findIndex(({ call }) => call === current) + step]?.call);
  }

  /** @param {Call | null | undefined} call */
  choose(call) {
    if (!call) return;
    const { scroller } = this;
    this.cursor = call.path;
    scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, call.depth * ROW), (call.depth + 1) * ROW - scroller.clientHeight);
    this.session.adjust({ func: call.func });
  }

  /** @param {Call | undefined} call */
  zoomTo(call) {
    if (call) this.session.set({ zoom: call.path });
  }

  update() {
    const { session } = this;
    const found = session.matches && percent(session.matchingWeights.total[0], session.weights.total[0]);
    const hint = "Click a frame to choose its function, or double-click to zoom. Esc zooms out.";
    fill(this.bar, found && make("span", "found", `${found} matches`), ...functionBar(session, hint));
    this.draw();
  }

  #layOut = remember(layOut);

  draw() {
    const { session, scroller } = this;
    const { clientWidth, clientHeight, scrollTop } = scroller;
    const [first, end] = [Math.floor(scrollTop / ROW), Math.ceil((scrollTop + clientHeight) / ROW)];
    const top = session.calls.follow(session.state.zoom);
    this.rows = this.#layOut(top, clientWidth, session.state.inverted ? end + ROWS_AHEAD : Infinity);
    this.extent.style.height = `${Math.max(clientHeight, this.rows.length * ROW)}px`;
    const pen = this.surface.begin(clientWidth, clientHeight, palette().font);
    const { current } = this;
    pen.translate(0, -scrollTop);
    for (const { call, x, width } of this.rows.slice(first, end).flat()) {
      const label = call.parent ? undefined : `${rootName(session)}  ${weight(call.total, session.metric)}`;
      paintFrame(pen, session, call.func, { x, y: call.depth * ROW, width, label, faded: call.depth < top.depth, hasCursor: call === current });
    }
  }
}

/** @param {import("#model/session.js").Session} session */
const rootName = ({ state }) => (state.focus < 0 ? "all" : "in focus");

/** @param {import("#model/session.js").Session} session @param {Call} call */
function describeCall(session, call) {
  const { profile, metric, weights } = session;
  /** @param {number} amount */
  const figure = (amount) => `${weight(amount, metric)}  (${percent(amount, weights.total[0])})`;
  if (call.func < 0) return [heading(rootName(session), weight(call.total, metric))];
  return [
    heading(profile.functions[call.func].name),
    facts([["Total", figure(call.total)], call.self > 0 && ["Self", figure(call.self)], ["Binary", profile.binaryOf(call.func)]]),
  ];
}
