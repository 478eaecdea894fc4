/** The page's data with the indexes that every view needs. Nothing here depends on the selection. */
import { firstFrom, groupBy, sumOf } from "#model/arrays.js";
import { BLOCKED, RUNNABLE } from "#model/data.js";
import { Signposts } from "#model/signposts.js";
import { FunctionTree, addStacks, countFrames } from "#model/tree.js";

/** @typedef {import("#model/data.js").Data} Data */
/**
 * kind is user, kernel, unknown, cut, blocked or runnable. rank is its binary's, by samples.
 * @typedef {Data["functions"][number] & {rank?: number}} Func
 */

/**
 * What stacks are weighed by.
 * @typedef {object} Metric
 * @property {string} id
 * @property {string} label
 * @property {string} title
 * @property {boolean} isTime
 * @property {boolean} [isBytes]
 * @property {number} event whose samples count, or -1
 * @property {boolean} waits whether they count
 */

const UNSAMPLED = "[running, not sampled]";

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    const { samples, stretches, threads } = data;
    this.data = data;
    /** @type {Func[]} */
    this.functions = [...data.functions];
    /** For each thread, in time order. */
    this.samplesOf = groupBy(samples.thread, threads.length);
    this.stretchesOf = groupBy(stretches.thread, threads.length);
    this.sampleCount = sumOf(samples.count);
    this.signposts = new Signposts(data);

    const waitStacks = new Set(stretches.stack).size;
    this.tree = new FunctionTree(3 + countFrames(data) + 2 * waitStacks);
    this.stackNode = addStacks(this.tree, data);
    /** By stack: whether its innermost frame is the kernel's. */
    this.inKernel = new Uint8Array(this.stackNode.length).map(
      (_, stack) => +(stack > 0 && this.functions[this.leafOf(stack)].kind === "kernel"),
    );
    this.noStackNode = this.tree.child(0, this.addFunction("[stack unknown]", "unknown"));
    /** A wait's stack with its state as the innermost frame; 0 for other stretches. */
    this.waitNode = this.addWaits();
    const unsampled = this.functions.findIndex(({ name }) => name === UNSAMPLED);
    this.unsampledNode = this.tree.child(0, unsampled < 0 ? this.addFunction(UNSAMPLED, "unknown") : unsampled);
    this.tree.finish(this.functions.length);
    this.metrics = listMetrics(data, this.waitNode.some(Boolean));
    this.rankBinaries();
  }

  /** @param {string} name @param {string} kind */
  addFunction(name, kind) {
    return this.functions.push({ name, kind, binary: -1 }) - 1;
  }

  addWaits() {
    const { state, stack } = this.data.stretches;
    const leaves = new Map([
      [BLOCKED, this.addFunction("[blocked]", "blocked")],
      [RUNNABLE, this.addFunction("[runnable]", "runnable")],
    ]);
    return new Int32Array(state.length).map((_, i) => {
      const leaf = leaves.get(state[i]);
      return leaf === undefined ? 0 : this.tree.child(this.stackNode[stack[i]] || this.noStackNode, leaf);
    });
  }

  /** So that the busiest binary always has the same colour. */
  rankBinaries() {
    const { binaries, samples } = this.data;
    const hits = new Float64Array(binaries.length);
    const stride = Math.ceil(samples.stack.length / 10_000);
    for (let i = 0; i < samples.stack.length; i += stride) {
      const func = this.functions[this.leafOf(samples.stack[i])];
      if (func?.kind === "user") hits[func.binary]++;
    }
    const ranks = new Int32Array(binaries.length);
    [...hits.keys()].sort((a, b) => hits[b] - hits[a]).forEach((binary, rank) => (ranks[binary] = rank));
    for (const func of this.functions) func.rank = ranks[func.binary];
  }

  /** The stretch that a thread was in, or -1. @param {number} thread @param {number} time */
  stretchAt(thread, time) {
    const { begin, length } = this.data.stretches;
    const i = this.stretchesOf[thread][firstFrom(this.stretchesOf[thread], begin, time) - 1];
    return i === undefined || begin[i] + length[i] < time ? -1 : i;
  }

  /** The innermost function of a stack, or -1. @param {number} stack */
  leafOf(stack) {
    return this.tree.func[this.stackNode[stack]];
  }

  /** A stack without its innermost frames in the kernel. @param {number} stack */
  userPartOf(stack) {
    while (this.inKernel[stack]) stack = this.data.stacks.caller[stack];
    return stack;
  }

  /** Innermost first. @param {number} stack */
  framesOf(stack, enough = Infinity) {
    const { stacks, locations, frames, files } = this.data;
    const found = [];
    for (; stack > 0 && found.length < enough; stack = stacks.caller[stack]) {
      const first = locations.firstFrame[stacks.location[stack]];
      for (let frame = locations.firstFrame[stacks.location[stack] + 1]; frame-- > first; ) {
        const [func, line] = [frames.function[frame], frames.line[frame]];
        found.push({ func, line, file: files[frames.file[frame]] ?? "", inlined: frame > first });
      }
    }
    return found;
  }

  /** @param {number} func */
  binaryOf(func) {
    return this.data.binaries[this.functions[func].binary] ?? "";
  }

  /** How many samples have a stack that could not be followed to its root. */
  countCut() {
    const cut = this.tree.through(Uint8Array.from(this.functions, ({ kind }) => +(kind === "cut")));
    const { stack, count } = this.data.samples;
    let sum = 0;
    for (let i = 0; i < stack.length; i++) sum += cut[this.stackNode[stack[i]]] * count[i];
    return sum;
  }
}

/** The first is the default. @param {Data} data @param {boolean} hasWaits @returns {Metric[]} */
function listMetrics({ events, cpuEvent, samples }, hasWaits) {
  const occurs = new Uint8Array(events.length);
  for (let i = 0; i < samples.event.length; i++) occurs[samples.event[i]] = 1;
  const sampled = events.flatMap(({ name, isTime, isBytes }, event) => {
    const label = isTime && event === cpuEvent ? "CPU time" : name;
    const metric = { id: `event${event}`, label, title: `Samples of ${name}`, isTime, isBytes, event, waits: false };
    return occurs[event] ? [metric] : [];
  });
  sampled.sort((a, b) => Number(b.event === cpuEvent) - Number(a.event === cpuEvent));
  const waits = { isTime: true, waits: true };
  const offCpu = { ...waits, id: "off-cpu", label: "Off-CPU", title: "Blocked, or waiting for a CPU", event: -1 };
  const wall = { ...waits, id: "wall", label: "Wall time", title: "On and off the CPU", event: cpuEvent };
  if (hasWaits) return [...sampled, offCpu, wall];
  return sampled.length ? sampled : [{ ...offCpu, id: "none", label: "No samples", title: "", waits: false }];
}
