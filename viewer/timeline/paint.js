/** Draws the parts of tracks. Each function draws at the pen's origin, which is its track's corner. */
import { clamp, firstFrom } from "#model/arrays.js";
import { BLOCKED, RUNNABLE, RUNNING, STATES } from "#model/data.js";
import { HEIGHTS } from "#timeline/tracks.js";
import { fillColumns, writeFitted } from "#ui/canvas.js";
import { duration } from "#ui/format.js";

/**
 * @typedef {object} Painter
 * @property {import("#ui/canvas.js").Pen} pen
 * @property {import("#ui/colors.js").Colors} palette
 * @property {import("#timeline/scale.js").Scale} scale
 * @property {import("#model/session.js").Session} session
 */
/** @typedef {import("#timeline/tracks.js").ThreadTrack} ThreadTrack */

/** Samples get a dot each once they are this many pixels apart. */
const DOT_SPACING = 6;

/**
 * @param {Painter} painter @param {import("#timeline/activity.js").Activity} activity
 * @param {number} full the value that fills the height @param {number} bottom @param {number} height
 */
export function paintActivity({ pen, palette }, activity, full, bottom, height) {
  /** @type {[Float32Array, string][]} */
  const layers = [[activity.all, palette.cpu], [activity.kernel, palette.kernel], [activity.highlighted, palette.accent]];
  for (const [pixels, color] of layers) {
    pen.fillStyle = color;
    fillColumns(pen, pixels.length, bottom, (x) => (pixels[x] > 0 ? -clamp((pixels[x] / full) * height, 1, height) : 0));
  }
}

/** @param {Painter} painter @param {ThreadTrack} track */
export function paintThread(painter, track) {
  paintSampleDots(painter, track);
  paintStates(painter, track);
  paintMarks(painter, track);
  track.lanes.forEach((lane, i) => paintLane(painter, lane, track.lanesAt + i * HEIGHTS.lane));
}

/** @param {Painter} painter @param {ThreadTrack} track */
function paintSampleDots({ pen, palette, scale, session }, track) {
  const { time, event } = session.data.samples;
  const samples = session.profile.samplesOf[track.thread];
  const visible = samples.subarray(firstFrom(samples, time, scale.begin), firstFrom(samples, time, scale.end));
  if (!session.state.view || visible.length * DOT_SPACING > scale.width) return;
  pen.fillStyle = palette.text;
  for (const sample of visible) {
    if (event[sample] !== session.sampledEvent) continue;
    pen.beginPath();
    pen.arc(scale.x(time[sample]), track.statesAt - 4, 1.5, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** Where a pixel holds several states, each gets its share of the height. @param {Painter} painter @param {ThreadTrack} track */
function paintStates({ pen, palette, scale, session }, track) {
  const { begin, length, state } = session.data.stretches;
  const stretches = session.profile.stretchesOf[track.thread];
  if (!stretches.length) return;
  const shares = STATES.map(() => new Float32Array(scale.width));
  const first = Math.max(0, firstFrom(stretches, begin, scale.begin) - 1);
  for (const i of stretches.subarray(first, firstFrom(stretches, begin, scale.end)))
    scale.cover(shares[state[i]], begin[i], begin[i] + length[i]);

  // Each state is painted over those that lie below it.
  const layers = [BLOCKED, RUNNABLE, RUNNING].map((kind) => shares[kind]);
  for (const kind of [BLOCKED, RUNNABLE, RUNNING]) {
    pen.fillStyle = palette.states[STATES[kind]];
    fillColumns(pen, scale.width, track.statesAt + 1, (x) => HEIGHTS.states * layers.reduce((sum, layer) => sum + layer[x], 0));
    layers.shift();
  }
}

/** @param {Painter} painter @param {ThreadTrack} track */
function paintMarks({ pen, palette, scale, session }, track) {
  const { marks, sites } = session.data;
  const all = session.profile.signposts.marksOf[track.thread];
  const y = track.marksAt + HEIGHTS.marks / 2;
  let last = -Infinity;
  pen.strokeStyle = palette.muted;
  for (const mark of all.subarray(firstFrom(all, marks.time, scale.begin), firstFrom(all, marks.time, scale.end + 1))) {
    const x = scale.x(marks.time[mark]);
    if (x < last + 2) continue;
    last = x;
    pen.fillStyle = palette.ofSignpost(sites[marks.site[mark]].name);
    pen.beginPath();
    for (const [dx, dy] of [[0, -4], [4, 0], [0, 4], [-4, 0]]) pen.lineTo(x + dx, y + dy);
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}

/** @param {Painter} painter @param {number[]} lane @param {number} y */
function paintLane(painter, lane, y) {
  const { scale, session } = painter;
  const { signposts } = session.profile;
  const { span: chosen, within } = session.state;
  const isChosen = signposts.chooser(session.state);
  const painted = [-1, -1];
  for (const span of lane) {
    if (signposts.beginOf(span) > scale.end) break;
    const left = Math.max(-2, scale.x(signposts.beginOf(span)));
    const right = Math.min(scale.width + 2, scale.x(signposts.endOf(span)));
    const faded = within >= 0 && span !== chosen && !(signposts.spanName[span] === within && isChosen(span));
    // Of the many spans that may share a pixel, one is enough.
    if (right < 0 || (right < painted[+faded] && span !== chosen)) continue;
    painted[+faded] = Math.floor(right) + 1;
    paintSpan(painter, span, faded, left, y, right - left);
  }
}

/** @param {Painter} painter @param {number} span @param {boolean} faded @param {number} x @param {number} y @param {number} width */
function paintSpan({ pen, palette, session }, span, faded, x, y, width) {
  const { signposts, data } = session.profile;
  const name = signposts.spanName[span];
  const height = HEIGHTS.lane - 1;
  pen.globalAlpha = faded ? 0.25 : signposts.isWhole(span) ? 1 : 0.55;
  pen.fillStyle = palette.ofSignpost(name);
  if (width > 3) pen.fillRect(x, y, width - 0.75, height);
  else pen.fillRect(Math.floor(x), y, Math.max(1, Math.round(width)), height);
  pen.globalAlpha = 1;
  if (width > 24) {
    const length = signposts.isWhole(span) ? duration(data.spans.length[span]) : "(incomplete)";
    pen.fillStyle = faded ? palette.muted : palette.text;
    // Part of a number would mislead.
    const timed = `${data.names[name]}  ${length}`;
    const text = [`${timed}  ${data.labels[data.spans.label[span]] ?? ""}`, timed].find((each) => pen.measureText(each).width <= width - 8);
    writeFitted(pen, text ?? data.names[name], Math.max(x, 0) + 4, y + height / 2 + 0.5, width - 8);
  }
  if (span === session.state.span) {
    pen.strokeStyle = palette.text;
    pen.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 1.5), height - 1);
  }
}

/** A value holds until the next; a pixel with several shows the highest. @param {Painter} painter @param {import("#model/signposts.js").Counter} counter */
export function paintCounter({ pen, palette, scale, session }, { color, times, values, low, high }) {
  const highest = new Float64Array(scale.width).fill(-Infinity);
  times.forEach((time, i) => {
    const right = Math.min(scale.width, scale.x(times[i + 1] ?? session.data.end));
    for (let x = Math.max(0, Math.floor(scale.x(time))); x < right; x++) highest[x] = Math.max(highest[x], values[i]);
  });
  const base = Math.min(0, low);
  const perUnit = (HEIGHTS.counter - 2 * HEIGHTS.margin - 1) / (Math.max(0, high) - base || 1);
  const zero = HEIGHTS.counter - HEIGHTS.margin + base * perUnit;
  pen.fillStyle = palette.ofSignpost(color);
  fillColumns(pen, scale.width, zero, (x) => (highest[x] > -Infinity ? -highest[x] * perUnit - 1 : 0));
}
