/**
 * Adds up what threads did in some windows of time, for origins and for locks. Waits and running are
 * measured; samples only divide the running time. The tests hold these sums to those of
 * src/analysis/explain/portions.c.
 */
import { firstFrom } from "#model/arrays.js";
import { RUNNING, THROTTLED, UNKNOWN } from "#model/data.js";
import { claimScale, unclaimed } from "#model/measures.js";
import { eachOverlap } from "#model/selection.js";

/** @typedef {import("#model/profile.js").Profile} Profile */

/**
 * Time of one kind in one place.
 * @typedef {object} Entry
 * @property {number} node the program's own part of the stack, in the profile's tree
 * @property {number} kind an index of KINDS
 * @property {number} time
 * @property {number} count of samples or waits
 * @property {number} claimed what waits' stacks stand for besides
 * @property {number} variance
 * @property {Part[]} parts only if the time was added with a claim
 */
/** @typedef {{span: number, hop: number}} Claim whose time is being added, and by which way */
/** @typedef {Claim & {stack: number, waker: number, time: number}} Part its time is as it was before the settling */

/** A few samples are not made to stand for all of a long time. */
const MOST_SCALE = 2;
const KIND_COUNT = 8;

/** The time of threads whose samples are set against their running time together. */
export class Ledger {
  running = 0;
  #unknown = 0;
  #sampled = 0;
  #sampledWhileUnknown = 0;
  /** By kind. */
  #leftOut = new Float64Array(KIND_COUNT);
  #claimed = new Float64Array(KIND_COUNT);
  /** @type {Map<number, Entry>} */
  #entries = new Map();

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
  }

  /** @param {number} node @param {number} kind */
  #entry(node, kind) {
    let entry = this.#entries.get(node * KIND_COUNT + kind);
    if (!entry) this.#entries.set(node * KIND_COUNT + kind, (entry = { node, kind, time: 0, count: 0, claimed: 0, variance: 0, parts: [] }));
    return entry;
  }

  /** @param {number} kind @param {number} stack @param {number} time @param {Claim | null} claim */
  #add(kind, stack, time, claim, waker = -1) {
    const entry = this.#entry(this.profile.ownNode[stack], kind);
    entry.time += time;
    entry.count++;
    if (!claim) return entry;
    const last = entry.parts.at(-1);
    if (last?.span === claim.span && last.hop === claim.hop && last.stack === stack && last.waker === waker) last.time += time;
    else entry.parts.push({ span: claim.span, hop: claim.hop, stack, waker, time });
    return entry;
  }

  /** @param {number} kind @param {number} stack @param {number} others as in a stretch @param {number} time @param {Claim | null} claim */
  addWait(kind, stack, others, time, claim, waker = -1) {
    if (others < 0) {
      this.#leftOut[kind] += time;
      // Other waits stand for its time, but its span still has such a wait.
      if (claim) this.#add(kind, 0, time, claim).time -= time;
      return;
    }
    const entry = this.#add(kind, stack, time, claim, waker);
    entry.claimed += time * others;
    entry.variance += (time * others) ** 2;
    this.#claimed[kind] += time * others;
  }

  /** Time in which a thread ran, or may have. @param {number} thread @param {boolean} ran @param {number} from @param {number} to @param {Claim | null} claim */
  addAwake(thread, ran, from, to, claim) {
    const { time, cpuTime, stack } = this.profile.data.samples;
    const samples = this.profile.samplesOf[thread];
    const end = samples[0] + samples.length;
    for (let i = samples[0] + firstFrom(samples, time, from + 1); i < end && time[i] <= to; i++) {
      if (cpuTime[i]) this.#add(RUNNING, stack[i], cpuTime[i], claim).variance += cpuTime[i] * cpuTime[i];
      this.#sampled += cpuTime[i];
      if (time[i] < to ? !ran : !this.profile.hasStateAt(thread, to)) this.#sampledWhileUnknown += cpuTime[i];
    }
    if (ran) this.running += to - from;
    else this.#unknown += to - from;
  }

  /** All that a thread did for a time. @param {number} thread @param {number} begin @param {number} end @param {Claim | null} claim */
  addThread(thread, begin, end, claim) {
    const { stretches } = this.profile.data;
    const { state, throttled, stack, others, wakerThread } = stretches;
    eachOverlap(stretches, this.profile.stretchesOf[thread], begin, end, (i, from, to) => {
      if (begin < from) this.addAwake(thread, false, begin, from, claim);
      if (state[i] === RUNNING) this.addAwake(thread, true, from, to, claim);
      else this.addWait(throttled[i] ? THROTTLED : state[i], stack[i], others[i], to - from, claim, wakerThread[i]);
      begin = to;
    });
    if (begin < end) this.addAwake(thread, false, begin, end, claim);
  }

  /** Gives entries that add up to all the time, divided by a number of spans. Call it once. */
  settle(spans = 1) {
    const shared = this.running + Math.min(this.#unknown, this.#sampledWhileUnknown);
    const sampleScale = this.#sampled ? Math.min(shared / this.#sampled, MOST_SCALE) : 1;
    for (const entry of this.#entries.values()) {
      const scale = entry.kind === RUNNING ? sampleScale : claimScale(this.#leftOut[entry.kind], this.#claimed[entry.kind]);
      entry.time = entry.kind === RUNNING ? entry.time * scale : entry.time + entry.claimed * scale;
      entry.variance *= (scale / spans) ** 2;
    }
    /** @param {number} node @param {number} kind @param {number} time */
    const addRest = (node, kind, time) => time / spans >= 0.5 && (this.#entry(node, kind).time += time);
    this.#leftOut.forEach((time, kind) => addRest(0, kind, unclaimed(time, this.#claimed[kind])));
    addRest(this.profile.unsampledNode, RUNNING, shared - this.#sampled * sampleScale);
    addRest(0, UNKNOWN, this.running + this.#unknown - shared);
    for (const entry of this.#entries.values()) entry.time /= spans;
    return [...this.#entries.values()];
  }
}
