/**
 * The part of the profile that the user has chosen. Whether by range, thread or span, it comes to
 * the same thing: for each thread, some windows of time.
 */
import { firstFrom, remember, skipBelow } from "#model/arrays.js";
import { BLOCKED, RUNNING } from "#model/data.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {import("#model/profile.js").Metric} Metric */
/** @typedef {Pick<import("#model/state.js").State, "range" | "threads" | "span" | "within" | "slower">} Choice */

/**
 * @typedef {object} Weights
 * @property {Float64Array} byStack
 * @property {Float64Array} self by node of the profile's tree, as is total
 * @property {Float64Array} total
 * @property {Float64Array} samples by innermost function
 * @property {number} sampleCount
 */

export class Selection {
  /** @param {Profile} profile @param {Choice} choice */
  constructor(profile, choice) {
    this.profile = profile;
    this.choice = choice;
    /** For each thread: begin, end, begin, end and so on, in order. An end is not included. */
    this.windows = findWindows(profile, choice);
    this.weigh = remember((/** @type {Metric} */ metric) => weigh(this, metric));
  }

  /**
   * A thread's samples lie side by side, so each window is a run of them. A call for each sample
   * would take most of a selection's time.
   * @param {(first: number, end: number, thread: number) => void} visit
   */
  eachRun(visit) {
    const { time } = this.profile.data.samples;
    this.windows.forEach((windows, thread) => {
      const samples = this.profile.samplesOf[thread];
      if (!samples.length || !windows.length) return;
      const limit = samples[0] + samples.length;
      for (let w = 0, at = samples[0] + firstFrom(samples, time, windows[0]); w < windows.length; w += 2) {
        const first = skipBelow(time, windows[w], at, limit);
        at = skipBelow(time, windows[w + 1], first, limit);
        visit(first, at, thread);
      }
    });
  }

  /** A stretch is visited for each window that it overlaps. @param {(stretch: number, overlap: number) => void} visit */
  eachStretch(visit) {
    const { begin, length } = this.profile.data.stretches;
    this.windows.forEach((windows, thread) => {
      const stretches = this.profile.stretchesOf[thread];
      for (let w = 0; w < windows.length; w += 2) {
        let i = Math.max(0, firstFrom(stretches, begin, windows[w]) - 1);
        for (; i < stretches.length && begin[stretches[i]] < windows[w + 1]; i++) {
          const from = begin[stretches[i]];
          const overlap = Math.min(from + length[stretches[i]], windows[w + 1]) - Math.max(from, windows[w]);
          if (overlap > 0) visit(stretches[i], overlap);
        }
      }
    });
  }

  /** Whether any of this time, both ends included, is selected. @param {number} thread @param {number} begin */
  touches(thread, begin, end = begin) {
    const windows = this.windows[thread] ?? [];
    let low = 0;
    for (let high = windows.length / 2; low < high; ) {
      const middle = (low + high) >>> 1;
      if (windows[2 * middle + 1] <= begin) low = middle + 1;
      else high = middle;
    }
    return windows[2 * low] <= end;
  }

  /** @param {number} span */
  takesSpan(span) {
    const { signposts } = this.profile;
    return this.touches(signposts.spanThread[span], signposts.beginOf(span), signposts.endOf(span));
  }
}

/** @param {Profile} profile @param {Choice} choice */
function findWindows({ data, signposts }, { range, threads, span, within, slower }) {
  const [from, to] = range ?? [0, Infinity];
  const chosen = new Set(threads);
  /** @type {number[][]} */
  const windows = data.threads.map(() => []);

  /** Calls come in order of begin. @param {number} thread @param {number} begin @param {number} end */
  function add(thread, begin, end) {
    const list = windows[thread];
    [begin, end] = [Math.max(begin, from), Math.min(end, to)];
    if (!list || begin >= end || (chosen.size && !chosen.has(thread))) return;
    if (begin <= list[list.length - 1]) list[list.length - 1] = Math.max(list[list.length - 1], end);
    else list.push(begin, end);
  }
  /** As with --span, one that ends on another thread counts for both. @param {number} index */
  function addSpan(index) {
    for (const thread of [data.spans.thread[index], data.spans.endThread[index]])
      add(thread, signposts.beginOf(index), signposts.endOf(index));
  }

  if (span >= 0) addSpan(span);
  else if (within >= 0) signposts.spansNamed[within].forEach((i) => signposts.isSlower(i, slower) && addSpan(i));
  else windows.forEach((_, thread) => add(thread, from, to));
  return windows;
}

/** @param {Selection} selection @param {Metric} metric @returns {Weights} */
function weigh(selection, metric) {
  const { data, tree, stackNode, functions } = selection.profile;
  const byStack = new Float64Array(stackNode.length);
  const hits = new Float64Array(stackNode.length);
  const self = new Float64Array(tree.size);
  const samples = new Float64Array(functions.length);
  let sampleCount = 0;

  if (metric.event >= 0) selection.eachRun((first, end) => addRun(data.samples, metric, first, end, byStack, hits));
  for (let i = 0; i < hits.length; i++) {
    if (!hits[i] && !byStack[i]) continue;
    self[stackNode[i]] += byStack[i];
    samples[tree.func[stackNode[i]]] += hits[i];
    sampleCount += hits[i];
  }
  if (metric.waits) addWaits(selection, metric.id === "wall", byStack, self);
  if (metric.id === "wall") self[selection.profile.unsampledNode] = unsampledTime(selection);
  return { byStack, self, total: tree.totals(self), samples, sampleCount };
}

/**
 * @param {Profile["data"]["samples"]} samples @param {Metric} metric @param {number} first @param {number} end
 * @param {Float64Array} byStack @param {Float64Array} hits
 */
function addRun({ event, stack, count, cpuTime, weight }, { event: wanted, waits }, first, end, byStack, hits) {
  const weights = waits ? cpuTime : weight;
  for (let i = first; i < end; i++) {
    if (event[i] !== wanted) continue;
    byStack[stack[i] | 0] += weights[i];
    hits[stack[i] | 0] += count[i];
  }
}

/**
 * What each wait's length counts for, as in src/profile/threads/left_out.h.
 * @param {Selection} selection @returns {(stretch: number) => number}
 */
function waitFactors(selection) {
  const { stretches: { thread, state, others }, threads } = selection.profile.data;
  const [leftOut, claimed] = [0, 1].map(() => new Float64Array(2 * threads.length));
  const kindOf = (/** @type {number} */ i) => 2 * thread[i] + Number(state[i] === BLOCKED);
  selection.eachStretch((i, overlap) => {
    if (others[i] < 0) leftOut[kindOf(i)] += overlap;
    else claimed[kindOf(i)] += overlap * others[i];
  });
  return (i) => {
    if (!others[i]) return 1;
    const [time, claims] = [leftOut[kindOf(i)], claimed[kindOf(i)]];
    return others[i] < 0 ? Math.max(0, 1 - (2 * claims) / time) : 1 + others[i] * Math.min(2, time / claims);
  };
}

/**
 * Off the CPU, blocked is the usual state, so there the function that waits stays the leaf.
 * @param {Selection} selection @param {boolean} isWall @param {Float64Array} byStack @param {Float64Array} self
 */
function addWaits(selection, isWall, byStack, self) {
  const { waitNode, tree, data } = selection.profile;
  const { stack, state } = data.stretches;
  const factorOf = waitFactors(selection);
  selection.eachStretch((stretch, overlap) => {
    const node = waitNode[stretch];
    if (!node) return;
    const time = Math.round(overlap * factorOf(stretch));
    byStack[stack[stretch]] += time;
    self[isWall || state[stretch] !== BLOCKED ? node : tree.parent[node]] += time;
  });
}

/** Time on a CPU that no sample stands for, and that is not known to be the kernel's. @param {Selection} selection */
function unsampledTime(selection) {
  const { data: { stretches, samples, threads }, stackNode, unsampledNode } = selection.profile;
  const balances = new Float64Array(threads.length);
  selection.eachStretch((i, overlap) => (balances[stretches.thread[i]] += stretches.state[i] === RUNNING ? overlap : 0));
  selection.eachRun((first, end, thread) => {
    for (let i = first; i < end; i++) if (stackNode[samples.stack[i]] !== unsampledNode) balances[thread] -= samples.cpuTime[i];
  });
  return balances.reduce((sum, balance) => sum + Math.max(0, balance), 0);
}
