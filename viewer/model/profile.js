/** The page's data with the indexes that every view needs. Nothing here depends on the selection. */
import { firstFrom, groupBy, sumOf } from "#model/arrays.js";
import { BLOCKED, RUNNABLE, STATES } from "#model/data.js";
import { heapCounters } from "#model/heap.js";
import { findPace } from "#model/pace.js";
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
 * @property {import("#model/heap.js").HeapMeasure} [heap]
 */

/** @type {[import("#model/heap.js").HeapMeasure, string, string][]} */
const HEAP_MEASURES = [
  ["allocated", "Allocated", "Bytes that were allocated"],
  ["live", "Live", "Bytes allocated in the selection, and not freed by the end of its range"],
  ["peak", "Peak", "Bytes that were live when the most were"],
  ["leaked", "Leaked", "Bytes that were never freed"],
];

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
    this.unknownsOf = groupBy(data.unknowns.thread, threads.length);
    this.blocksOf = groupBy(data.blocks.thread, threads.length);
    /** For each lock, in time order. */
    this.releasesOf = groupBy(data.releases.lock, data.locks.length);
    /** For each process. */
    this.threadsOf = groupBy(threads.map(({ process }) => process), data.processes.length);
    this.sampleCount = sumOf(samples.count);
    this.pace = findPace(data);
    this.signposts = new Signposts(data);
    this.counters = [...heapCounters(data), ...this.signposts.counters];

    const waitStacks = new Set(stretches.stack).size;
    this.tree = new FunctionTree(7 + countFrames(data) + 2 * waitStacks);
    this.stackNode = addStacks(this.tree, data);
    /** By stack: whether its innermost frame is the kernel's. */
    this.inKernel = new Uint8Array(this.stackNode.length).map(
      (_, stack) => +(stack > 0 && this.functions[this.leafOf(stack)].kind === "kernel"),
    );
    this.noStackNode = this.rootNode("[stack unknown]", "unknown");
    this.noStateNode = this.rootNode("[state unknown]", "unknown");
    this.unsampledNode = this.rootNode("[running, not sampled]", "unknown");
    this.cutNode = this.rootNode("[truncated]", "cut");
    this.unsampledStack = this.stackNode.indexOf(this.unsampledNode);
    /** By state: the function that stands for it. */
    const leaves = { [BLOCKED]: this.addFunction("[blocked]", "blocked"), [RUNNABLE]: this.addFunction("[runnable]", "runnable") };
    /** A wait's stack with its state as the innermost frame; 0 for other stretches. */
    this.waitNode = new Int32Array(stretches.state.length).map((_, i) =>
      stretches.state[i] in leaves ? this.tree.child(this.stackNode[stretches.stack[i]] || this.noStackNode, leaves[stretches.state[i]]) : 0,
    );
    /** By state: the same for a wait without a stack. */
    this.noStackWaits = STATES.map((_, state) => (state in leaves ? this.tree.child(this.noStackNode, leaves[state]) : 0));
    /** By binary: the function that stands for all of it, once it is collapsed. */
    this.wholeBinaries = data.binaries.map((path, binary) =>
      this.addFunction(path.startsWith("[") ? path : `[${path.slice(path.lastIndexOf("/") + 1)}]`, path.startsWith("[kernel") ? "kernel" : "user", binary),
    );
    this.tree.finish(this.functions.length);
    this.metrics = listMetrics(data, this.waitNode.some(Boolean) || (data.hasSwitches && data.unknowns.length.length > 0));
    this.rankBinaries();
  }

  /** @param {string} name @param {string} kind */
  addFunction(name, kind, binary = -1) {
    return this.functions.push({ name, kind, binary }) - 1;
  }

  /** The node of a stack that has only this frame. @param {string} name @param {string} kind */
  rootNode(name, kind) {
    const func = this.functions.findIndex((each) => each.name === name && each.kind === kind);
    return this.tree.child(0, func < 0 ? this.addFunction(name, kind) : func);
  }

  /** By stack: the node of its program's part, without the insides of the kernel or of a standard library. */
  get ownNode() {
    return (this.#own ??= findOwnNodes(this));
  }
  /** @type {Int32Array | undefined} */
  #own;

  /** A selected range, within the one that the page was written for. @param {import("#model/state.js").Range | null} range @returns {import("#model/state.js").Range} */
  boundsOf(range) {
    const { origin, start, end } = this.data.scope;
    /** @param {string | null} time @param {number} open */
    const relative = (time, open) => (time ? Number(BigInt(time) - BigInt(origin)) : open);
    return [Math.max(relative(start, -Infinity), range?.[0] ?? -Infinity), Math.min(relative(end, Infinity), range?.[1] ?? Infinity)];
  }

  /** The sample that a system call was recorded as, or -1 for another span. @param {number} span */
  sampleOfCall(span) {
    const { spans, sites, samples, events } = this.data;
    if (span < 0 || sites[spans.site[span]].kind !== "act") return -1;
    const all = this.samplesOf[spans.thread[span]];
    const isCall = (/** @type {number} */ i) => events[samples.event[i]].isAct && events[samples.event[i]].isTime;
    return all.subarray(firstFrom(all, samples.time, spans.begin[span] + Math.max(1, spans.length[span]))).find(isCall) ?? -1;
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

  /** @param {number} thread @param {number} time */
  hasStateAt(thread, time) {
    return this.stretchAt(thread, time + 0.5) >= 0;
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

  /** An event's samples, and how many of them have a stack that could not be followed to its root. @param {number} wanted */
  countCut(wanted) {
    const isCut = this.tree.through(Uint8Array.from(this.functions, ({ kind }) => +(kind === "cut")));
    const { stack, count, event } = this.data.samples;
    let [all, cut] = [0, 0];
    for (let i = 0; i < stack.length; i++) {
      if (event[i] !== wanted) continue;
      all += count[i];
      cut += isCut[this.stackNode[stack[i]]] * count[i];
    }
    return { all, cut };
  }
}

/** A stack that is all the kernel's stays whole. @param {Profile} profile */
function findOwnNodes({ tree, functions, stackNode }) {
  const own = new Int32Array(tree.size);
  /** The first node in the kernel, or 0. */
  const entry = new Int32Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    const [func, parent] = [functions[tree.func[node]], tree.parent[node]];
    entry[node] = entry[parent] || (func.kind === "kernel" ? node : 0);
    if (entry[node]) own[node] = own[tree.parent[entry[node]]] || node;
    else own[node] = func.inLibrary && functions[tree.func[parent]]?.inLibrary ? own[parent] : node;
  }
  return stackNode.map((node) => own[node]);
}

/** The first is the default. @param {Data} data @param {boolean} hasWaits @returns {Metric[]} */
function listMetrics({ events, cpuEvent, samples, heap }, hasWaits) {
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
  const ofHeap = HEAP_MEASURES.map(([id, label, title]) => ({ id, label, title, heap: id, isTime: false, isBytes: true, event: -1, waits: false }));
  const all = [...sampled, ...(hasWaits ? [offCpu, wall] : []), ...(heap.recorded ? ofHeap : [])];
  return all.length ? all : [{ ...offCpu, id: "none", label: "No samples", title: "", waits: false }];
}
