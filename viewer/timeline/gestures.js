/** How the pointer, the wheel and the keys move the timeline and select in it. */
import { clamp } from "#model/arrays.js";
import { spanAt } from "#timeline/probe.js";
import { drag } from "#ui/dom.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#timeline/timeline.js").Timeline} Timeline */

const KEY_ZOOM = 1.6;
const KEY_PAN = 0.2;

/** @param {Session} session @param {number} factor above 1 zooms out @param {number} [anchor] the time that stays put */
function zoom(session, factor, anchor) {
  const [begin, end] = session.view;
  anchor ??= (begin + end) / 2;
  session.look(anchor - (anchor - begin) * factor, anchor + (end - anchor) * factor);
}

/** @param {Session} session @param {number} share of the view's width */
function pan(session, share) {
  const [begin, end] = session.view;
  session.look(begin + (end - begin) * share, end + (end - begin) * share);
}

/** To the selected range or span, or out again if there is none. @param {Session} session */
export function zoomToSelection(session) {
  const { state, profile: { signposts } } = session;
  const span = state.span < 0 ? null : [signposts.beginOf(state.span), signposts.endOf(state.span)];
  const [begin, end] = state.range ?? span ?? [session.data.begin, session.data.end];
  session.zoomTo(begin, end);
}

/** @param {Timeline} timeline */
export function timelineKeys(timeline) {
  const { session } = timeline;
  const zoomIn = () => zoom(session, 1 / KEY_ZOOM, timeline.pointerTime);
  const zoomOut = () => zoom(session, KEY_ZOOM, timeline.pointerTime);
  return {
    w: zoomIn,
    s: zoomOut,
    a: () => pan(session, -KEY_PAN),
    d: () => pan(session, KEY_PAN),
    z: () => zoomToSelection(session),
    0: () => session.set({ view: null }),
    r: () => session.set({ range: session.state.view, span: -1 }),
  };
}

/** @typedef {{click: (event: MouseEvent) => void, doubleClick: (event: MouseEvent) => void}} Clicks */

/** In the timeline itself, a click selects a span or nothing. @param {Timeline} timeline @returns {Clicks} */
function trackClicks(timeline) {
  const { session } = timeline;
  return {
    click(event) {
      const [point, time] = [timeline.pointOf(event), timeline.timeOf(event)];
      const span = point ? spanAt(session, point) : -1;
      const { range } = session.state;
      if (span >= 0) session.set({ span, range: null, threads: [], spot: [] });
      else if (!range || time < range[0] || time > range[1]) session.set({ span: -1, range: null, spot: [] });
    },
    doubleClick: () => zoomToSelection(session),
  };
}

/** @param {Timeline} timeline @param {HTMLElement} element one that lies on the timeline's scale */
export function attachGestures(timeline, element, clicks = trackClicks(timeline)) {
  const { session } = timeline;
  element.addEventListener("pointerdown", (down) => {
    if (down.button === 1 || (down.button === 0 && down.shiftKey)) dragView(timeline, down);
    else if (down.button === 0) dragRange(timeline, down, clicks);
  });
  element.addEventListener("dblclick", clicks.doubleClick);
  element.addEventListener("pointermove", (event) => (timeline.pointerTime = timeline.timeOf(event)));
  element.addEventListener("pointerleave", () => (timeline.pointerTime = undefined));
  /** A pinch arrives as the wheel with Ctrl. @param {WheelEvent} event */
  const onWheel = (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) zoom(session, 1.01 ** clamp(event.deltaY, -40, 40), timeline.timeOf(event));
    else if (sideways) pan(session, (event.deltaX || event.deltaY) / timeline.scale.width);
    else return;
    event.preventDefault();
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}

/** @param {Timeline} timeline @param {PointerEvent} down */
function dragView({ session, scale }, down) {
  down.preventDefault();
  drag(down, (event) => {
    const shift = (down.clientX - event.clientX) * scale.perPixel;
    session.look(scale.begin + shift, scale.end + shift);
  });
}

/** @param {Timeline} timeline @param {PointerEvent} down @param {Clicks} clicks for when it does not move */
function dragRange(timeline, down, clicks) {
  const { session } = timeline;
  const timeOf = (/** @type {PointerEvent} */ event) =>
    Math.round(clamp(timeline.timeOf(event), session.view[0], session.view[1]));
  const start = timeOf(down);
  let started = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    const time = timeOf(event);
    /** @type {import("#model/state.js").Range | null} */
    const range = time === start ? null : [Math.min(start, time), Math.max(start, time)];
    if (started) session.adjust({ range });
    else session.set({ range, span: -1 });
    started = true;
  };
  drag(down, move, (_, moved) => moved || clicks.click(down));
}
