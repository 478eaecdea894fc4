/** Spans, marks and counters, by thread and by name. */
import { groupBy } from "#model/arrays.js";
import { joinHalves } from "#model/data.js";

/** @typedef {{name: number, pid: number, times: number[], values: number[], low: number, high: number}} Counter */

export class Signposts {
  /** @param {import("#model/data.js").Data} data */
  constructor(data) {
    const { spans, marks, sites, threads, names } = data;
    this.data = data;
    this.spanName = spans.site.map((site) => sites[site].name);
    /** Where a span is shown: where it began, if that is known. */
    this.spanThread = spans.thread.map((thread, i) => (thread < 0 ? spans.endThread[i] : thread));
    /** These three are in time order. */
    this.spansOf = groupBy(this.spanThread, threads.length);
    this.marksOf = groupBy(marks.thread, threads.length);
    this.spansNamed = groupBy(this.spanName, names.length);
    this.counters = listCounters(data);
  }

  /** @param {number} span */
  isWhole(span) {
    return this.data.spans.thread[span] >= 0 && this.data.spans.endThread[span] >= 0;
  }

  /** One that lacks an end reaches that edge of the recording. @param {number} span */
  beginOf(span) {
    return this.data.spans.thread[span] < 0 ? 0 : this.data.spans.begin[span];
  }

  /** @param {number} span */
  endOf(span) {
    const { spans, duration } = this.data;
    return spans.endThread[span] < 0 ? duration : spans.begin[span] + spans.length[span];
  }

  /** Whether it is whole and took more than threshold. @param {number} span @param {number} threshold */
  isSlower(span, threshold) {
    return this.isWhole(span) && this.data.spans.length[span] > threshold;
  }

  /**
   * Stacks a thread's spans in lanes, each in time order, so that a nested span lies below its parent.
   * @param {number} thread @param {number} limit those that would need more lanes are counted as hidden
   */
  lanesOf(thread, limit) {
    /** @type {number[][]} */
    const lanes = [];
    /** @type {number[]} */
    const ends = [];
    let hidden = 0;
    const outerFirst = this.spansOf[thread]
      .slice()
      .sort((a, b) => this.beginOf(a) - this.beginOf(b) || this.endOf(b) - this.endOf(a));
    for (const span of outerFirst) {
      let lane = 0;
      while (ends[lane] > this.beginOf(span)) lane++;
      if (lane === limit) {
        hidden++;
        continue;
      }
      (lanes[lane] ??= []).push(span);
      ends[lane] = this.endOf(span);
    }
    return { lanes, hidden };
  }
}

/** @param {import("#model/data.js").Instants} counters @param {number} index */
export const counterValue = ({ high, low }, index) => BigInt.asIntN(64, joinHalves(high[index], low[index]));

/** A counter belongs to a process. @param {import("#model/data.js").Data} data */
function listCounters({ counters, sites, threads }) {
  /** @type {Map<string, Counter>} */
  const found = new Map();
  counters.time.forEach((time, i) => {
    const [name, pid] = [sites[counters.site[i]].name, threads[counters.thread[i]]?.pid ?? -1];
    const value = (counters.high[i] | 0) * 2 ** 32 + counters.low[i];
    const counter = found.get(`${pid} ${name}`) ?? { name, pid, times: [], values: [], low: value, high: value };
    found.set(`${pid} ${name}`, counter);
    counter.times.push(time);
    counter.values.push(value);
    counter.low = Math.min(counter.low, value);
    counter.high = Math.max(counter.high, value);
  });
  return [...found.values()];
}

/** As `waymark spans` has it: the least that this share do not exceed. @param {Float64Array} sorted @param {number} thousandths */
export const percentile = (sorted, thousandths) =>
  sorted[Math.max(1, Math.ceil((sorted.length * thousandths) / 1000)) - 1] ?? 0;
