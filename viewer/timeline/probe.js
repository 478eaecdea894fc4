/** What lies under the pointer in a track, and what its tooltip says. */
import { firstFrom } from "#model/arrays.js";
import { HEIGHTS } from "#timeline/tracks.js";
import { describeInstant, describeSample, describeSpan, describeStretch, heading } from "#ui/describe.js";
import { facts } from "#ui/dom.js";
import { count, instant, size } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#timeline/tracks.js").Track} Track */
/** @typedef {{track: Track, y: number, time: number, reach: number}} Point y is from the track's top; reach is a few pixels' time */

const TOOLTIP_FRAMES = 12;

/** The span there, or -1. @param {Session} session @param {Point} point */
export function spanAt({ profile: { signposts } }, { track, y, time, reach }) {
  const lane = track.kind === "thread" ? (track.lanes[Math.floor((y - track.lanesAt) / HEIGHTS.lane)] ?? []) : [];
  let [best, least] = [-1, reach];
  for (const span of lane) {
    const distance = Math.max(0, signposts.beginOf(span) - time, time - signposts.endOf(span));
    if (distance < least) [best, least] = [span, distance];
  }
  return best;
}

/** @param {Session} session @param {Point} point */
export function describePoint(session, point) {
  const { profile, data } = session;
  const { track, y, time } = point;
  if (track.kind === "counter") return describeCounter(track.counter, time);
  if (track.kind !== "thread") return null;
  if (y >= track.lanesAt) {
    const span = spanAt(session, point);
    return span < 0 ? null : describeSpan(profile, span, { limit: TOOLTIP_FRAMES });
  }
  if (y >= track.marksAt) {
    const mark = nearest(profile.signposts.marksOf[track.thread], data.marks.time, point);
    return mark < 0 ? null : describeInstant(profile, "marks", mark, { limit: TOOLTIP_FRAMES });
  }
  const sample = y < track.statesAt ? sampleAt(session, track.thread, point) : -1;
  if (sample >= 0) return describeSample(profile, sample, { limit: TOOLTIP_FRAMES });
  const stretch = profile.stretchAt(track.thread, time);
  return stretch < 0 ? null : describeStretch(profile, stretch, { limit: TOOLTIP_FRAMES });
}

/** @param {Uint32Array} indexes @param {Float64Array} times @param {Point} point */
function nearest(indexes, times, { time, reach }) {
  const after = firstFrom(indexes, times, time);
  const distance = (/** @type {number} */ i) => Math.abs(times[i] - time);
  const near = [...indexes.subarray(Math.max(0, after - 1), after + 1)].filter((i) => distance(i) <= reach);
  return near.sort((a, b) => distance(a) - distance(b))[0] ?? -1;
}

/** @param {Session} session @param {number} thread @param {Point} point */
function sampleAt(session, thread, { time, reach }) {
  const { samples } = session.data;
  const all = session.profile.samplesOf[thread];
  const next = firstFrom(all, samples.time, time - Math.min(reach, 1e5));
  const sample = all.subarray(next, next + 64).find((i) => samples.event[i] === session.sampledEvent);
  return sample === undefined || samples.time[sample] - session.profile.pace.lengths[sample] > time + reach ? -1 : sample;
}

/** @param {import("#model/signposts.js").Counter} counter @param {number} time */
function describeCounter({ title, isBytes, times, values }, time) {
  const i = times.findLastIndex((since) => since <= time);
  return i < 0 ? null : [heading(title, (isBytes ? size : count)(values[i])), facts([["Since", instant(times[i])]])];
}
