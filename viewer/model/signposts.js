/** Spans, marks and counters, by thread and by name. */
import { groupBy } from "#model/arrays.js";
import { halvesOf, joinHalves } from "#model/data.js";

/** @typedef {{title: string, color: number, isBytes: boolean, process: number, times: number[], values: number[], low: number, high: number}} Counter */

export class Signposts {
  /** @param {import("#model/data.js").Data} data */
  constructor(data) {
    const { spans, marks, sites, threads, names } = data;
    this.data = data;
    this.spanName = spans.site.map((site) => sites[site].name);
    /** Where a span is shown: where it began, if that is known. */
    this.spanThread = spans.thread.map((thread, i) => (thread < 0 ? spans.endThread[i] : thread));
    /** These three are in time order, but for made spans: those are by thread, and have no lanes. */
    this.spansOf = groupBy(this.spanThread.subarray(0, data.firstMadeSpan), threads.length);
    this.marksOf = groupBy(marks.thread, threads.length);
    this.spansNamed = groupBy(this.spanName, names.length);
    this.counters = listCounters(data);
    this.errors = new Map(data.errors);
    this.firstLeg = new Uint32Array(spans.legs.length + 1);
    spans.legs.forEach((count, span) => (this.firstLeg[span + 1] = this.firstLeg[span] + Math.max(0, count)));
  }

  /** @param {number} span */
  isWhole(span) {
    return this.data.spans.thread[span] >= 0 && this.data.spans.endThread[span] >= 0;
  }

  /** One that lacks an end reaches that edge of the recording. @param {number} span */
  beginOf(span) {
    return this.data.spans.thread[span] < 0 ? this.data.begin : this.data.spans.begin[span];
  }

  /** @param {number} span */
  endOf(span) {
    const { spans, end } = this.data;
    return spans.endThread[span] < 0 ? end : spans.begin[span] + spans.length[span];
  }

  /** @param {number} span */
  isMade(span) {
    return span >= this.data.firstMadeSpan;
  }

  /** @param {number} span */
  argumentOf(span) {
    return joinHalves(this.data.spans.high[span], this.data.spans.low[span]);
  }

  /** The name of the error that a system call failed with, or "". @param {number} span */
  errorOf(span) {
    const { spans, sites } = this.data;
    const hasFailed = spans.high[span] === 2 ** 32 - 1 && sites[spans.site[span]].kind === "act";
    return (hasFailed && this.errors.get(2 ** 32 - spans.low[span])) || "";
  }

  /** Tells the whole spans that have the label or the argument, or without either those that are slower. @param {{slower: number, argument: string, label: number}} choice */
  chooser({ slower, argument, label }) {
    const { spans } = this.data;
    if (label >= 0) return (/** @type {number} */ span) => this.isWhole(span) && spans.label[span] === label;
    const [high, low] = halvesOf(BigInt(argument));
    return (/** @type {number} */ span) =>
      this.isWhole(span) && (argument ? spans.high[span] === high && spans.low[span] === low : spans.length[span] > slower);
  }

  /**
   * Follows a span's trail from thread to thread, if it was traced.
   * @param {number} span @param {(thread: number, begin: number, end: number, leg: number) => void} visit leg is -1 if it has no row
   */
  eachLeg(span, visit) {
    const { spans, legs } = this.data;
    let time = spans.begin[span];
    if (spans.legs[span] === 0) visit(spans.endThread[span], time, time + spans.length[span], -1);
    for (let leg = this.firstLeg[span]; leg < this.firstLeg[span + 1]; leg++) visit(legs.thread[leg], time, (time += legs.length[leg]), leg);
  }

  /** The threads of a span's trail, in the order that it reaches them. @param {number} span or -1 */
  threadsOn(span) {
    if (span < 0) return [];
    const threads = new Set([this.spanThread[span]]);
    this.eachLeg(span, (thread) => threads.add(thread));
    return [...threads];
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
function listCounters({ counters, sites, threads, names }) {
  /** @type {Map<string, Counter>} */
  const found = new Map();
  counters.time.forEach((time, i) => {
    const [name, process] = [sites[counters.site[i]].name, threads[counters.thread[i]].process];
    const value = (counters.high[i] | 0) * 2 ** 32 + counters.low[i];
    const counter = found.get(`${process} ${name}`) ??
      { title: names[name], color: name, isBytes: false, process, times: [], values: [], low: value, high: value };
    found.set(`${process} ${name}`, counter);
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
