/** The timeline: a ruler above scrolling tracks. Only the tracks in sight are labelled and drawn. */
import { remember } from "#model/arrays.js";
import { measureActivity, peakOf } from "#timeline/activity.js";
import { attachGestures, zoomToSelection } from "#timeline/gestures.js";
import { makeLabel } from "#timeline/labels.js";
import { paintPath, paintSpot } from "#timeline/marks.js";
import { paintActivity, paintCounter, paintThread } from "#timeline/paint.js";
import { describePoint } from "#timeline/probe.js";
import { Ruler, TICK_SPACING } from "#timeline/ruler.js";
import { Scale } from "#timeline/scale.js";
import { HEIGHTS, groupTracks, placeTracks } from "#timeline/tracks.js";
import { Surface } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { button, fill, make } from "#ui/dom.js";
import { duration } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

/** @typedef {import("#timeline/tracks.js").Track} Track */

/** @type {number[]} */
const NO_PATH = [];

export class Timeline {
  /** Where the pointer is, while it is over the timeline. @type {number | undefined} */
  pointerTime;
  /** @type {Map<Track, HTMLElement>} */
  #labels = new Map();
  /** @type {Map<number, Track & import("#timeline/tracks.js").ThreadTrack>} */
  #trackOf = new Map();
  /** How often a process has been folded or unfolded. */
  #foldings = 0;

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.groups = groupTracks(session.profile);
    /** @type {Track[]} */
    this.tracks = [];
    this.scale = new Scale(session.view, 1);
    this.ruler = new Ruler(session);
    this.surface = new Surface("Threads over time");
    this.labels = make("div", "labels");
    this.extent = make("div", "extent", this.surface.element, this.labels);
    this.scroller = make("div", "tracks", this.extent);
    this.rangeButton = button("", "Zoom to the selection (z)", () => zoomToSelection(session));
    this.range = make("div", "range", this.rangeButton);
    this.element = make("section", { className: "timeline", ariaLabel: "Timeline" }, this.ruler.element, this.scroller, this.range);

    attachGestures(this, this.surface.element);
    attachGestures(this, this.ruler.axis.element);
    attachTooltip(this.surface.element, (event) => {
      const point = this.pointOf(event);
      return point && describePoint(session, point);
    });
    this.scroller.addEventListener("scroll", () => this.update());
    new ResizeObserver(() => this.update()).observe(this.scroller);
  }

  /** Tracks stay where they are for a span that keeps to one thread. */
  #pathOf = remember((/** @type {number} */ span) => {
    const threads = this.session.profile.signposts.threadsOn(span);
    return threads.length > 1 ? threads : NO_PATH;
  });

  #layOut = remember((/** @type {Float64Array} */ weights, /** @type {number[]} */ path, /** @type {number} */ _foldings) => {
    this.tracks = placeTracks(this.groups, weights, path);
    this.#trackOf = new Map(this.tracks.flatMap((track) => (track.kind === "thread" ? [[track.thread, track]] : [])));
    this.extent.style.height = `${this.tracks.reduce((sum, track) => sum + track.height, 0)}px`;
  });

  /** @param {MouseEvent} event */
  timeOf(event) {
    return this.scale.time(this.surface.pointOf(event).x);
  }

  /** @param {MouseEvent} event @returns {import("#timeline/probe.js").Point | null} */
  pointOf(event) {
    const y = this.surface.pointOf(event).y + this.scroller.scrollTop;
    const track = event.target === this.surface.element && this.tracks.findLast(({ top }) => top <= y);
    return track ? { track, y: y - track.top, time: this.timeOf(event), reach: 4 * this.scale.perPixel } : null;
  }

  update() {
    const { session, scroller } = this;
    const { view, threads, span, within, slower, argument, label, spot } = session.state;
    this.#arrange();
    this.#reveal(spot, span, threads);
    this.scale = new Scale(session.view, scroller.clientWidth - this.labels.offsetWidth);
    this.#draw(this.scale.width, scroller.clientHeight, scroller.scrollTop, palette(),
      this.tracks, view, threads, span, within, slower, argument, label, spot, session.metric, session.highlighted);
    this.placeRange();
  }

  #arrange() {
    this.#layOut(this.session.wholeByThread, this.#pathOf(this.session.state.span), this.#foldings);
  }

  /** Scrolls to the thread of a spot, a span or a choice that is new, unless it is in sight. */
  #reveal = remember((/** @type {number[]} */ spot, /** @type {number} */ span, /** @type {number[]} */ threads) => {
    const { profile, data } = this.session;
    const wanted = spot.length ? [spot[0]] : span >= 0 ? [profile.signposts.spanThread[span]] : threads;
    if (!wanted.length) return;
    const { head } = this.groups[data.threads[wanted[0]].process];
    if (head?.folded && wanted !== threads) {
      head.folded = false;
      this.#foldings++;
      this.#arrange();
    }
    const tracks = wanted.flatMap((thread) => this.#trackOf.get(thread) ?? []).sort((a, b) => a.top - b.top);
    const { scrollTop, clientHeight } = this.scroller;
    const isInSight = (/** @type {Track} */ { top, height }) => top + height / 2 >= scrollTop && top + Math.min(height, clientHeight) * 0.8 <= scrollTop + clientHeight;
    if (tracks.length && !tracks.some(isInSight)) this.scroller.scrollTop = tracks[0].top - HEIGHTS.process;
  });

  /** The arguments are all that the picture depends on. A range does not change it. */
  #draw = remember((/** @type {unknown[]} */ ..._keys) => {
    const { scrollTop, clientHeight } = this.scroller;
    const visible = this.tracks.filter(({ top, height }) => top + height > scrollTop && top < scrollTop + clientHeight);
    const colors = palette();
    const pen = this.surface.begin(this.scale.width, Math.min(clientHeight, this.extent.offsetHeight), colors.font);
    this.ruler.draw(this.scale, colors);
    this.showLabels(visible);
    pen.translate(0, -scrollTop);
    this.paintTracks({ pen, palette: colors, scale: this.scale, session: this.session }, visible);
    for (const paint of [paintPath, paintSpot]) paint({ pen, palette: colors, scale: this.scale, session: this.session }, this.#trackOf);
  });

  /** @param {Track[]} visible */
  showLabels(visible) {
    const onFold = () => {
      this.#foldings++;
      this.update();
    };
    const chosen = new Set(this.session.state.threads);
    const labels = visible.map((track) => {
      const label = this.#labels.get(track) ?? makeLabel(this.session, track, onFold);
      this.#labels.set(track, label);
      label.style.top = `${track.top}px`;
      if (track.kind === "process") label.children[0].ariaExpanded = String(!track.folded);
      label.classList.toggle("chosen", track.kind === "thread" && chosen.has(track.thread));
      return label;
    });
    // Those that stay are left alone, so that they keep the focus.
    for (const label of [...this.labels.children]) if (!labels.some((each) => each === label)) label.remove();
    labels.forEach((label, i) => label === this.labels.children[i] || this.labels.insertBefore(label, this.labels.children[i]));
  }

  #activities = remember((/** @type {unknown[]} */ ..._keys) => new Map());

  /** It takes a pass over the samples, so it is kept for as long as only the selection changes. @param {Track} track */
  activityOf(track) {
    const { session, scale } = this;
    /** @type {Map<Track, import("#timeline/activity.js").Activity>} */
    const known = this.#activities(this.#foldings, scale.begin, scale.end, scale.width, session.sampledEvent, session.highlighted);
    const activity = known.get(track) ?? measureActivity(session, graphedThreads(track), scale);
    known.set(track, activity);
    return activity;
  }

  /** @param {import("#timeline/paint.js").Painter} painter @param {Track[]} visible */
  paintTracks(painter, visible) {
    const { pen, palette, scale, session } = painter;
    const activities = visible.map((track) => this.activityOf(track));
    const full = session.profile.pace.events.has(session.sampledEvent) ? 1 : peakOf(activities);
    const chosen = new Set(session.state.threads);
    visible.forEach((track, i) => {
      pen.save();
      pen.translate(0, track.top);
      paintBackground(painter, track);
      if (track.kind === "counter") paintCounter(painter, track.counter);
      if (track.kind === "process")
        paintActivity(painter, activities[i], Math.max(full, peakOf([activities[i]])), track.height - 1, track.height - 4);
      if (track.kind === "thread") {
        paintActivity(painter, activities[i], full, track.statesAt, HEIGHTS.graph);
        paintThread(painter, track);
        pen.fillStyle = palette.surface;
        pen.globalAlpha = 0.65;
        if (chosen.size && !chosen.has(track.thread)) pen.fillRect(0, 0, scale.width, track.height - 1);
      }
      pen.restore();
    });
  }

  placeRange() {
    const { scale } = this;
    const { range } = this.session.state;
    this.range.hidden = !range || range[1] < scale.begin || range[0] > scale.end;
    if (!range) return;
    const left = Math.max(0, scale.x(range[0]));
    this.range.style.left = `${this.labels.offsetWidth + left}px`;
    this.range.style.width = `${Math.min(scale.width, scale.x(range[1])) - left}px`;
    fill(this.rangeButton, `${duration(range[1] - range[0])} · zoom`);
  }
}

/** A folded process shows the sum of its threads. @param {Track} track */
function graphedThreads(track) {
  if (track.kind === "thread") return [track.thread];
  return track.kind === "process" && track.folded ? track.threads : [];
}

/** @param {import("#timeline/paint.js").Painter} painter @param {Track} track */
function paintBackground({ pen, palette, scale }, track) {
  pen.fillStyle = palette.faded;
  if (track.kind === "process") pen.fillRect(0, 0, scale.width, track.height);
  for (const time of scale.ticks(scale.step(TICK_SPACING))) pen.fillRect(Math.round(scale.x(time)), 0, 1, track.height);
  pen.fillStyle = palette.line;
  pen.fillRect(0, track.height - 1, scale.width, 1);
}
