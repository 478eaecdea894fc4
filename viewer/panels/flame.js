/** The flame graph, with its root at the top. Only frames wide enough to see are ever worked out. */
import { remember } from "#model/arrays.js";
import { functionBar, whyNoStacks } from "#panels/common.js";
import { Surface, writeFitted } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { heading } from "#ui/describe.js";
import { bindKeys, facts, fill, make } from "#ui/dom.js";
import { baseName, percent, weight } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

/** @typedef {import("#model/calls.js").Call} Call */
/** @typedef {{call: Call, x: number, width: number}} Box */

const ROW = 19;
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
    return whyNoStacks(this.session);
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
    for (const box of this.rows.slice(first, end).flat()) paintBox(pen, session, box, box.call.depth < top.depth, box.call === current);
  }
}

/** Code without names is told apart by its binary. @param {import("#model/profile.js").Profile} profile @param {number} func */
function labelOf(profile, func) {
  const [{ name }, binary] = [profile.functions[func], profile.binaryOf(func)];
  return name === "[unknown]" && binary !== name ? `${name} in ${baseName(binary)}` : name;
}

/** @param {import("#ui/canvas.js").Pen} pen @param {import("#model/session.js").Session} session @param {Box} box @param {boolean} isAbove @param {boolean} isCurrent */
function paintBox(pen, session, { call, x, width }, isAbove, isCurrent) {
  const colors = palette();
  const { matches, metric, state } = session;
  const func = session.profile.functions[call.func];
  const isMatch = Boolean(matches?.functions[call.func]);
  const y = call.depth * ROW;
  const inner = width > 2 ? width - 1 : width;
  pen.globalAlpha = isMatch ? 1 : matches ? 0.35 : isAbove ? 0.5 : 1;
  pen.fillStyle = isMatch ? colors.match : func ? colors.ofFunction(func) : colors.line;
  pen.fillRect(x, y, inner, ROW - 1);
  pen.globalAlpha = matches && !isMatch ? 0.6 : 1;
  pen.fillStyle = isMatch ? colors.onMatch : colors.text;
  writeFitted(pen, func ? labelOf(session.profile, call.func) : `all  ${weight(call.total, metric)}`, x + 4, y + ROW / 2, width - 8);
  pen.globalAlpha = 1;
  if (!func || call.func !== state.func) return;
  pen.strokeStyle = isCurrent ? colors.text : colors.accent;
  pen.lineWidth = 1.5;
  pen.strokeRect(x + 0.75, y + 0.75, Math.max(0, inner - 1.5), ROW - 2.5);
}

/** @param {import("#model/session.js").Session} session @param {Call} call */
function describeCall({ profile, metric, weights }, call) {
  /** @param {number} amount */
  const figure = (amount) => `${weight(amount, metric)}  (${percent(amount, weights.total[0])})`;
  if (call.func < 0) return [heading("all", weight(call.total, metric))];
  return [
    heading(profile.functions[call.func].name),
    facts([["Total", figure(call.total)], call.self > 0 && ["Self", figure(call.self)], ["Binary", profile.binaryOf(call.func)]]),
  ];
}
