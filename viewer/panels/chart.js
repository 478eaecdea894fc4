/** One thread's stacks in time order, under the timeline and on its scale. Each pixel shows one moment. */
import { greatest, remember, sumOf } from "#model/arrays.js";
import { Moments } from "#model/moments.js";
import { functionBar, noTimes, nothingSelected } from "#panels/common.js";
import { ROW, paintFrame } from "#panels/frames.js";
import { attachGestures } from "#timeline/gestures.js";
import { Surface, fillColumns } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { heading, threadName } from "#ui/describe.js";
import { emptyState, facts, fill, make } from "#ui/dom.js";
import { count, duration, instant } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#timeline/scale.js").Scale} Scale */
/** @typedef {{node: number, x: number, width: number}} Box */

/** For each thread, the time that its samples cover in the selection; or one, if it only waits there. @param {Session["selection"]} selection */
function scoreThreads(selection) {
  const { data: { threads, stretches }, pace } = selection.profile;
  const scores = new Float64Array(threads.length);
  selection.eachStretch((i) => (scores[stretches.thread[i]] = 1));
  selection.eachRun((first, end, thread) => (scores[thread] += sumOf(pace.lengths, first, end)));
  return scores;
}

/** The boxes of each row. Neighbouring pixels share a box as far down as their stacks agree. @param {Moments} moments @param {Scale} scale @param {Session["shape"]} shape */
function layOut(moments, scale, { tree: { parent }, nodeOf }) {
  /** @type {Box[][]} */
  const rows = [];
  for (let x = 0; x < scale.width; x++) {
    const path = [];
    for (let node = nodeOf[moments.nodeAt(scale.time(x + 0.5))]; node > 0; node = parent[node]) path.push(node);
    path.reverse().forEach((node, depth) => {
      const last = (rows[depth] ??= []).at(-1);
      if (last?.node === node && last.x + last.width === x) last.width++;
      else rows[depth].push({ node, x, width: 1 });
    });
  }
  return rows;
}

export class ChartPanel {
  /** @type {Box[][]} */
  rows = [];

  /** @param {Session} session @param {import("#timeline/timeline.js").Timeline | null} timeline */
  constructor(session, timeline) {
    this.session = session;
    this.timeline = timeline;
    this.surface = new Surface("Stacks over time. The list of samples has the same as a table.");
    this.extent = make("div", "extent", this.surface.element);
    this.scroller = make("div", { className: "chart", tabIndex: 0 }, this.extent);
    this.caption = make("div", "caption");
    this.bar = make("div", "bar");
    this.element = make("div", "panel column", make("div", "panel", this.caption, this.scroller), this.bar);
    this.scroller.addEventListener("scroll", () => this.update());
    new ResizeObserver(() => this.element.isConnected && this.update()).observe(this.scroller);
    if (timeline) this.listen(timeline);
  }

  /** @param {import("#timeline/timeline.js").Timeline} timeline */
  listen(timeline) {
    const { session, surface: { element } } = this;
    attachGestures(timeline, element, {
      click: (event) => session.adjust({ func: session.shape.tree.func[this.boxAt(event)?.node ?? 0] }),
      doubleClick: (event) => {
        const box = this.boxAt(event);
        if (box) session.zoomTo(timeline.scale.time(box.x), timeline.scale.time(box.x + box.width));
      },
    });
    attachTooltip(element, (event) => {
      const box = this.boxAt(event);
      return box ? describeBox(session, timeline.scale, box) : null;
    });
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const { x, y } = this.surface.pointOf(event);
    return this.rows[Math.floor((y + this.scroller.scrollTop) / ROW)]?.find((box) => box.x <= x && x < box.x + box.width);
  }

  #scores = remember(scoreThreads);
  /** The one that ends the selected span, or else the busiest. While only the range changes, it stays for as long as it has anything to show. */
  get thread() {
    const { selection, state: { threads, span, within, slower } } = this.session;
    const { spans } = this.session.data;
    const scores = this.#scores(selection);
    if (spans.endThread[span] !== spans.thread[span] && scores[spans.endThread[span]]) return spans.endThread[span];
    const choice = [threads, span, within, slower].join(" ");
    if (choice !== this.#last.choice || !scores[this.#last.thread]) this.#last = { choice, thread: greatest(scores) };
    return scores[this.#last.thread] ? this.#last.thread : -1;
  }
  #last = { choice: "", thread: -1 };

  #moments = remember((/** @type {number} */ thread) => new Moments(this.session.profile, thread));

  whyEmpty() {
    const { session } = this;
    if (!this.timeline) return session.data.holdsSums ? noTimes("times") : emptyState("This recording has no times", "The flame graph has any stacks that it holds.");
    if (this.thread >= 0) return null;
    if (session.isFiltered && (session.data.hasSwitches || session.profile.pace.lengths.some(Boolean))) return nothingSelected(session, "samples or waits");
    return emptyState("No samples of CPU time", "Other events' samples do not say how long a function ran.");
  }

  update() {
    if (!this.timeline) return;
    const { session, timeline: { scale } } = this;
    const moments = this.#moments(this.thread);
    const perPixel = moments.countSamples(scale.begin, scale.end) / scale.width;
    fill(
      this.caption,
      make("b", "", threadName(session.profile, moments.thread)),
      session.data.threads.length > 1 && make("p", "muted", "Click a thread's name above to see its stacks."),
      perPixel >= 1.5 && make("p", "muted", `A pixel shows one of about ${count(perPixel)} samples. Zoom in for the rest.`),
    );
    fill(this.bar, ...functionBar(session, "Drag to select a range, or double-click a frame to zoom. w and s zoom; a and d pan."));
    this.rows = layOut(moments, scale, session.shape);
    this.draw(moments.thread, scale);
  }

  /** @param {number} thread @param {Scale} scale */
  draw(thread, scale) {
    const { session, scroller: { clientHeight } } = this;
    this.extent.style.height = `${Math.max(clientHeight, this.rows.length * ROW)}px`;
    const { scrollTop } = this.scroller;
    const pen = this.surface.begin(scale.width, clientHeight, palette().font);
    for (let depth = Math.floor(scrollTop / ROW); depth * ROW < scrollTop + clientHeight; depth++)
      for (const { node, x, width } of this.rows[depth] ?? [])
        paintFrame(pen, session, session.shape.tree.func[node], { x, y: depth * ROW - scrollTop, width });
    pen.fillStyle = palette().surface;
    pen.globalAlpha = 0.65;
    const isLeftOut = (/** @type {number} */ x) => !session.selection.touches(thread, scale.time(x), scale.time(x + 1));
    fillColumns(pen, scale.width, 0, (x) => (isLeftOut(x) ? clientHeight : 0));
  }
}

/** @param {Session} session @param {Scale} scale @param {Box} box */
function describeBox({ profile, shape }, scale, { node, x, width }) {
  const func = shape.tree.func[node];
  return [
    heading(profile.functions[func].name, `about ${duration(width * scale.perPixel)}`),
    facts([["From", instant(scale.time(x))], ["Binary", profile.binaryOf(func)]]),
  ];
}
