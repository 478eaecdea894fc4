/**
 * How long each sample is drawn as lasting. A recording says that only of CPU time. Cycles at a fixed
 * period, and most text of `perf script`, come steadily too while a thread runs, so their pace is read
 * from the gaps between them. No figure is made from that.
 */

/** @typedef {import("#model/data.js").Data} Data */

/** "samples" is the event of a text that names none. */
const STEADY = /(^|\/)(cpu-)?cycles\b|^(cpu|task)-clock\b|^samples$/;
/** A sleep only lengthens a gap, so the pace is among the shorter ones. */
const QUANTILE = 0.25;

/** The time since the thread's last sample of an event; Infinity for its first, and 0 for other events. @param {Data["samples"]} samples @param {number} wanted */
function gapsOf({ thread, time, event }, wanted) {
  const gaps = new Float64Array(time.length);
  for (let i = 0, last = -1; i < gaps.length; i++) {
    if (event[i] !== wanted) continue;
    gaps[i] = thread[last] === thread[i] ? time[i] - time[last] : Infinity;
    last = i;
  }
  return gaps;
}

/** @param {Data} data @returns {{lengths: Float64Array, events: Set<number>}} by sample, and the events that have lengths */
export function findPace({ samples, events, cpuEvent, timed }) {
  if (cpuEvent >= 0 || !timed) return { lengths: samples.cpuTime, events: new Set([cpuEvent]) };
  const pace = { lengths: new Float64Array(samples.time.length), events: new Set() };
  events.forEach(({ name }, event) => {
    if (!STEADY.test(name)) return;
    const gaps = gapsOf(samples, event);
    const rates = gaps.map((gap, i) => gap / samples.weight[i]).filter((rate) => rate > 0 && rate < Infinity).sort();
    const rate = rates[Math.floor(QUANTILE * rates.length)];
    if (!rate) return;
    gaps.forEach((gap, i) => (pace.lengths[i] ||= Math.min(gap, rate * samples.weight[i])));
    pace.events.add(event);
  });
  return pace;
}
