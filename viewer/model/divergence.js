/**
 * Names an origin by the frame where slow and typical spans part ways. That depends on the
 * selection, so it cannot be written with the page. The rule and its figures are those of
 * src/analysis/explain/divergence.c, and the tests hold the two to the same names.
 */
import { BLOCKED, RUNNING, hasPlace } from "#model/data.js";

const RARE = 0.05;
const ENOUGH_STEADY = 0.1;
const NEGLIGIBLE = 0.01;
const ENOUGH_SIGHTINGS = 5;
const NEARLY_ALL = 0.9;
const SCATTERED = 0.1;
const GATHERED = 0.25;
const LANGUAGES = ["[python]", "[java]", "[javascript]"];

class Times {
  slow = 0;
  typical = 0;
  sightings = 0;

  get growth() {
    return this.slow / Math.max(this.typical, 1e-3);
  }

  /** @param {Times} part */
  add(part) {
    this.slow += part.slow;
    this.typical += part.typical;
    this.sightings += part.sightings;
  }

  /** Has it grown by less than a quarter as much as the whole, and less than doubled? @param {Times} whole */
  isSteady(whole) {
    return this.growth - 1 <= Math.min((whole.growth - 1) / 4, 1);
  }
}

/** @typedef {{caller: number, node: number, self: Times, total: Times, steady: Times}} Frame node is the profile's; 0 for a context */

export class Divergence {
  /** The first is the root, above the contexts. A caller comes before its callees. @type {Frame[]} */
  #frames = [];
  /** For each context, its frames by node. @type {Map<string, Map<number, number>>} */
  #contexts = new Map();

  /** @param {import("#model/profile.js").Profile} profile @param {{count: number, mean: number}} typical @param {string} home the function that begins the spans */
  constructor(profile, typical, home) {
    this.profile = profile;
    this.typical = typical;
    this.home = home;
    this.#addFrame(0, 0);
  }

  /** @param {number} caller @param {number} node */
  #addFrame(caller, node) {
    return this.#frames.push({ caller, node, self: new Times(), total: new Times(), steady: new Times() }) - 1;
  }

  /** Gives the frame at which the entry's stack ends. @param {string} context @param {import("#model/ledger.js").Entry} entry @param {number} side */
  add(context, { node, kind, time, count }, side) {
    const known = this.#contexts.get(context) ?? new Map([[0, this.#addFrame(0, 0)]]);
    this.#contexts.set(context, known);
    if (!hasPlace(kind) || !node) return this.topOf(context);
    const missing = [];
    for (; !known.has(node); node = this.profile.tree.parent[node]) missing.push(node);
    const frame = missing.reduceRight((caller, each) => {
      known.set(each, this.#addFrame(caller, each));
      return this.#frames.length - 1;
    }, known.get(node) ?? 0);
    const { self } = this.#frames[frame];
    // A wait is measured, so it is no chance if there is one for each typical span, however few.
    const worth = kind === RUNNING ? 1 : Math.max(ENOUGH_SIGHTINGS / (this.typical.count || 1), 1);
    // Rounded as there, so that ties fall the same way.
    self[side ? "typical" : "slow"] += Math.round(time);
    self.sightings += side && time > 0 ? worth * count : 0;
    return frame;
  }

  /** Once all entries are added. */
  finish() {
    const frames = this.#frames;
    for (let i = frames.length; i-- > 1; ) {
      frames[i].total.add(frames[i].self);
      frames[frames[i].caller].total.add(frames[i].total);
    }
    for (const { self, total, steady, caller } of frames.slice(1)) {
      if (self.isSteady(total)) steady.add(self);
      if (total.isSteady(frames[caller].total)) frames[caller].steady.add(total);
    }
  }

  /** @param {string} context */
  topOf(context) {
    return this.#contexts.get(context)?.get(0) ?? 0;
  }

  /** @param {number} frame */
  nodeOf(frame) {
    return this.#frames[frame].node;
  }

  /** @param {number} frame */
  #functionOf(frame) {
    return this.profile.functions[this.profile.tree.func[this.#frames[frame].node]];
  }

  /** Whether typical spans are known to spend time there. @param {Times} times */
  #isUsual(times) {
    return times.sightings >= ENOUGH_SIGHTINGS && times.typical > NEGLIGIBLE * this.typical.mean;
  }

  /** @param {Times} part @param {Frame} caller */
  #standsOut(part, { total, steady }) {
    if (!this.#isUsual(total) || part.isSteady(total)) return false;
    return part.growth > 2 * total.growth || (this.#isUsual(steady) && steady.typical >= ENOUGH_STEADY * total.typical);
  }

  /** Root first, without the native frames between a language's. @param {number} innermost */
  #pathTo(innermost) {
    const path = [];
    for (let frame = innermost; this.#frames[frame].node; frame = this.#frames[frame].caller) path.push(frame);
    path.reverse();
    const isLanguage = path.map((frame) => LANGUAGES.includes(this.profile.data.binaries[this.#functionOf(frame).binary]));
    const [first, last] = [isLanguage.indexOf(true), isLanguage.lastIndexOf(true)];
    return path.filter((_, i) => isLanguage[i] || i < first || i > last);
  }

  /** @param {number[]} path @param {number} i */
  #callerOn(path, i) {
    return this.#frames[i ? path[i - 1] : this.#frames[path[0]].caller];
  }

  /** The frame that names what ends at this one. @param {number} innermost @param {number} kind */
  frameOf(innermost, kind) {
    const path = this.#pathTo(innermost);
    if (!path.length) return innermost;
    const home = path.findIndex((frame) => this.#functionOf(frame).name === this.home) + 1;
    const frame = this.#parting(path, home, kind === RUNNING);
    // Where the spans' function is not on a wait's stack, the call to the library would say little.
    return kind === BLOCKED && !home && frame === innermost && this.#functionOf(frame).inLibrary ? (path.at(-2) ?? frame) : frame;
  }

  /** Of the frames from there on that have nearly all the slow time, the one where growth jumps most. @param {number[]} path @param {number} from */
  #sharpestParting(path, from) {
    const least = NEARLY_ALL * this.#frames[path[from]].total.slow;
    let [parting, sharpest] = [path[from], 0];
    for (let i = from; i < path.length && this.#frames[path[i]].total.slow >= least; i++) {
      const { total } = this.#frames[path[i]];
      const jump = total.growth / this.#callerOn(path, i).total.growth;
      if (jump > sharpest) [parting, sharpest] = [path[i], jump];
      if (total.sightings < ENOUGH_SIGHTINGS) break;
    }
    return parting;
  }

  /** Scattered work goes by the nearest caller that has enough of it, short of those that start a thread. @param {number[]} path */
  #gather(path) {
    const innermost = path[path.length - 1];
    const whole = this.#callerOn(path, 0).total.slow;
    if (this.#frames[innermost].total.slow >= SCATTERED * whole) return innermost;
    const first = path.map((frame) => this.#functionOf(frame)).findIndex(({ inLibrary, name, kind }) => !inLibrary && name !== "_start" && kind !== "cut");
    return path.slice(first).reverse().find((frame) => this.#frames[frame].total.slow >= GATHERED * whole) ?? innermost;
  }

  /**
   * The innermost frame that grew while others beside it did not, but none below the first where
   * typical spans hardly go. Without any: what the spans' function calls, or else the innermost.
   * @param {number[]} path @param {number} home @param {boolean} isWork
   */
  #parting(path, home, isWork) {
    const frames = this.#frames;
    const innermost = path[path.length - 1];
    const isCut = (/** @type {number} */ frame) => this.#functionOf(frame).kind === "cut";
    let partedAt = -1;
    for (let i = home; i < path.length; i++) {
      const { total } = frames[path[i]];
      if (!this.#standsOut(total, this.#callerOn(path, i))) continue;
      partedAt = i;
      if (!this.#isUsual(total) || total.typical < RARE * frames[0].total.typical) return (isCut(path[i]) && path[i + 1]) || this.#sharpestParting(path, i);
    }
    if (partedAt < 0 && isWork && !home && this.typical.count) return this.#gather(path);
    const parting = partedAt < 0 ? (home && path[home]) || innermost : this.#sharpestParting(path, partedAt);
    return this.#standsOut(frames[innermost].self, frames[innermost]) || isCut(parting) ? innermost : parting;
  }
}
