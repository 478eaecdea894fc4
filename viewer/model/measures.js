/** A selection's weight by each measure. The tests hold these sums to those of `waymark report`. */
import { sumOf } from "#model/arrays.js";
import { BLOCKED, RUNNING } from "#model/data.js";
import { liveBlocks } from "#model/heap.js";
import { DROPPED } from "#model/shape.js";

/** @typedef {import("#model/selection.js").Selection} Selection */
/** @typedef {import("#model/profile.js").Metric} Metric */

/** What the claims of waits' stacks are multiplied by, as in src/profile/threads/left_out.h. @param {number} leftOut @param {number} claimed */
export const claimScale = (leftOut, claimed) => (leftOut < 2 * claimed ? leftOut / claimed : 2);
/** The time whose stack stays unknown. @param {number} leftOut @param {number} claimed */
export const unclaimed = (leftOut, claimed) => Math.max(0, leftOut - claimed * claimScale(leftOut, claimed));

export class Weights {
  sampleCount = 0;
  /** For a measure of the heap: when its blocks were live, and two standard errors of the total. */
  moment = NaN;
  margin = 0;

  /** @param {Selection} selection @param {Metric} metric @param {import("#model/shape.js").Shape} shape */
  constructor(selection, metric, { tree, nodeOf }) {
    const { stackNode, functions, data } = selection.profile;
    this.selection = selection;
    this.tree = tree;
    this.nodeOf = nodeOf;
    /** By node of the tree, as is total. */
    this.self = new Float64Array(tree.size);
    /** By innermost function. */
    this.samples = new Float64Array(functions.length);
    this.byStack = new Float64Array(stackNode.length);
    /** The part of that which is the stack's own, and not that of a state below it. */
    this.selfByStack = new Float64Array(stackNode.length);
    /** Of dropped stacks too. */
    this.byThread = new Float64Array(data.threads.length);

    if (metric.heap) this.#addBlocks(metric.heap);
    if (metric.event >= 0) this.#addSamples(metric);
    if (metric.id === "wall") this.#addRestOfTime();
    if (metric.waits) this.#addWaits(metric.id === "wall");
    this.total = tree.totals(this.self);
  }

  /** @param {number} node of the profile's tree @param {number} stack @param {number} weight */
  #add(node, stack, weight, samples = 0) {
    const shaped = this.nodeOf[node];
    if (shaped === DROPPED) return;
    this.self[shaped] += weight;
    this.byStack[stack] += weight;
    if (node === this.selection.profile.stackNode[stack]) this.selfByStack[stack] += weight;
    if (shaped) this.samples[this.tree.func[shaped]] += samples;
    this.sampleCount += samples;
  }

  /** In wall time, what a thread ran beyond its samples is counted at the end. @param {Metric} metric */
  #addSamples({ event, waits }) {
    const { data: { samples }, stackNode, unsampledStack } = this.selection.profile;
    const [sums, hits] = [0, 1].map(() => new Float64Array(stackNode.length));
    const [weights, skipped] = waits ? [samples.cpuTime, unsampledStack] : [samples.weight, -1];
    this.selection.eachRun((first, end, thread) => {
      this.byThread[thread] += addRun(samples, weights, event, skipped, first, end, sums, hits);
    });
    for (let stack = 0; stack < sums.length; stack++)
      if (sums[stack] || hits[stack]) this.#add(stackNode[stack], stack, sums[stack], hits[stack]);
  }

  /** @param {NonNullable<Metric["heap"]>} measure */
  #addBlocks(measure) {
    const { data: { blocks }, stackNode, cutNode } = this.selection.profile;
    const { rows, moment } = liveBlocks(this.selection, measure);
    let variance = 0;
    for (const i of rows) {
      const [stack, weight] = [blocks.stack[i], blocks.weight[i]];
      const node = stackNode[stack] || cutNode;
      this.#add(node, stack, weight, 1);
      this.byThread[blocks.thread[i]] += weight;
      if (this.nodeOf[node] !== DROPPED) variance += weight * (weight - blocks.size[i]);
    }
    [this.moment, this.margin] = [moment, 2 * Math.sqrt(variance)];
  }

  /** Off the CPU, blocked is the usual state, so there the function that waits stays the leaf. @param {boolean} isWall */
  #addWaits(isWall) {
    const { waitNode, noStackWaits, tree, data } = this.selection.profile;
    const { thread, stack, state, others } = data.stretches;
    /** @param {number} i a wait of that thread and state @param {number} time */
    const add = (i, time, node = waitNode[i], where = stack[i]) => {
      this.#add(isWall || state[i] !== BLOCKED ? node : tree.parent[node], where, time);
      this.byThread[thread[i]] += time;
    };
    /** By thread and state. @type {Map<number, {example: number, leftOut: number, claims: Map<number, [number, number]>}>} */
    const pools = new Map();
    this.selection.eachStretch((i, from, to) => {
      if (waitNode[i] && others[i] >= 0) add(i, to - from);
      if (!others[i] || !waitNode[i]) return;
      const key = 4 * thread[i] + state[i];
      const pool = pools.get(key) ?? { example: i, leftOut: 0, claims: new Map() };
      pools.set(key, pool);
      if (others[i] < 0) pool.leftOut += to - from;
      else pool.claims.set(stack[i], [i, (pool.claims.get(stack[i])?.[1] ?? 0) + (to - from) * others[i]]);
    });
    for (const { example, leftOut, claims } of pools.values()) {
      const claimed = [...claims.values()].reduce((sum, [, time]) => sum + time, 0);
      for (const [i, time] of claims.values()) add(i, Math.floor(time * claimScale(leftOut, claimed)));
      add(example, Math.floor(unclaimed(leftOut, claimed)), noStackWaits[state[example]], 0);
    }
  }

  /** Call it when only the samples have been added. They count first against the time that a thread is known to have run. */
  #addRestOfTime() {
    const { data, unsampledNode, noStateNode } = this.selection.profile;
    const { stretches, unknowns } = data;
    const [running, unknown] = [0, 1].map(() => new Float64Array(data.threads.length));
    const sampled = this.byThread.slice();
    this.selection.eachStretch((i, from, to) => (running[stretches.thread[i]] += stretches.state[i] === RUNNING ? to - from : 0));
    this.selection.eachUnknown((i, from, to) => (unknown[unknowns.thread[i]] += to - from));

    // A CPU's clock gives some threads more than they ran, which makes up for what others lack.
    const lacking = running.map((time, thread) => Math.max(0, time - sampled[thread]));
    const surplus = sumOf(sampled.map((time, thread) => Math.max(0, time - running[thread] - unknown[thread])));
    const share = data.hadClockOfCpus ? Math.max(0, 1 - surplus / sumOf(lacking)) || 0 : 1;
    lacking.forEach((time, thread) => {
      const unsampled = Math.floor(time * share);
      const stateless = Math.max(0, unknown[thread] - Math.max(0, sampled[thread] - running[thread]));
      this.#add(unsampledNode, 0, unsampled);
      this.#add(noStateNode, 0, stateless);
      this.byThread[thread] += unsampled + stateless;
    });
  }
}

/**
 * Gives the run's whole weight.
 * @param {import("#model/data.js").Data["samples"]} samples @param {Float64Array} weights @param {number} wanted an event
 * @param {number} skipped a stack @param {number} first @param {number} end @param {Float64Array} sums @param {Float64Array} hits
 */
function addRun({ event, stack, count }, weights, wanted, skipped, first, end, sums, hits) {
  let sum = 0;
  for (let i = first; i < end; i++) {
    if (event[i] !== wanted || stack[i] === skipped) continue;
    sums[stack[i] | 0] += weights[i];
    hits[stack[i] | 0] += count[i];
    sum += weights[i];
  }
  return sum;
}
