/** Which of the selected spans are slow and which typical, as `waymark explain` chooses them. */
import { indexesWhere } from "#model/arrays.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {import("#model/selection.js").Choice} Choice */

/**
 * The spans of one name in a range and on some threads.
 * @typedef {object} Spans
 * @property {number} name
 * @property {import("#model/data.js").Data["sites"][number]["kind"]} kind
 * @property {Float64Array} durations sorted, of all that touch the range, as `waymark spans` has them
 * @property {Uint32Array} all that are explained
 * @property {Float64Array} sorted their lengths
 * @property {import("#model/state.js").Range} bounds only their time within these counts
 * @property {boolean} isCut whether none lies wholly within the bounds, so that parts stand for them
 * @property {(span: number) => number} lengthOf within the bounds
 */

/** @typedef {Spans & {slow: Uint32Array, typical: Uint32Array, threshold: number}} Question the threshold is -1 if one span, an argument or a label chose */

/** The duration that all but the slowest few do not exceed. @param {Float64Array} sorted @param {number} few */
export const durationBelow = (sorted, few) => sorted[sorted.length - 1 - few] ?? 0;

/** @param {Profile} profile @param {Choice} choice @param {number} name @returns {Spans} */
export function spansIn(profile, choice, name) {
  const { signposts, data: { spans, sites } } = profile;
  const named = signposts.spansNamed[name];
  const bounds = profile.boundsOf(choice.range);
  const threads = new Set(choice.threads);
  /** @param {number} span */
  const lengthOf = (span) => Math.min(spans.begin[span] + spans.length[span], bounds[1]) - Math.max(spans.begin[span], bounds[0]);
  /** @param {number} span */
  const isInside = (span) => lengthOf(span) === spans.length[span];
  const touched = keep(named, (span) =>
    signposts.isWhole(span) && (lengthOf(span) > 0 || isInside(span)) && (!threads.size || threads.has(spans.thread[span]) || threads.has(spans.endThread[span])));
  // Made spans are made from what the range leaves of a thread's time.
  const isMade = signposts.isMade(named[0]);
  const inside = isMade ? touched : keep(touched, isInside);
  const isCut = !inside.length || (touched.includes(choice.span) && !inside.includes(choice.span));
  const all = isCut ? touched : inside;
  const sorted = new Float64Array(all).map(lengthOf).sort();
  const durations = isMade || (!isCut && all.length === touched.length) ? sorted : new Float64Array(touched).map((span) => spans.length[span]).sort();
  return { name, kind: sites[spans.site[named[0]]]?.kind, durations, all, sorted, bounds, isCut, lengthOf };
}

/** @param {Profile} profile @param {Choice} choice @param {Spans} spans @returns {Question} */
export function askAbout({ signposts }, choice, spans) {
  const { all, sorted, isCut, lengthOf } = spans;
  const isNamed = choice.within === spans.name;
  if (signposts.spanName[choice.span] === spans.name || (isNamed && (choice.argument || choice.label >= 0))) {
    const isChosen = choice.span >= 0 ? (/** @type {number} */ span) => span === choice.span : signposts.chooser(choice);
    const longest = isCut ? -1 : durationBelow(sorted, Math.floor(all.length / 100));
    return { ...spans, threshold: -1, slow: keep(all, isChosen), typical: keep(all, (span) => lengthOf(span) <= longest && !isChosen(span)) };
  }
  const threshold = isCut ? 0 : isNamed && choice.slower >= 0 ? choice.slower : durationBelow(sorted, Math.ceil(all.length / 100));
  return { ...spans, threshold, slow: keep(all, (span) => lengthOf(span) > threshold), typical: keep(all, (span) => lengthOf(span) <= threshold) };
}

/** Several times faster than filter. @param {Uint32Array} spans @param {(span: number) => boolean} test */
const keep = (spans, test) => indexesWhere(spans.length, (n) => test(spans[n])).map((n) => spans[n]);
