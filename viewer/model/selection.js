/**
 * The part of the profile that the user has chosen. Whether by range, thread or span, it comes to
 * the same thing: for each thread, some windows of time.
 */
import { firstFrom, skipBelow } from "#model/arrays.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {Pick<import("#model/state.js").State, "range" | "threads" | "span" | "within" | "slower" | "argument" | "label">} Choice */
/** @typedef {(index: number, from: number, to: number) => void} Visit */

export class Selection {
  /** @param {Profile} profile @param {Choice} choice */
  constructor(profile, choice) {
    this.profile = profile;
    this.choice = choice;
    /** For each thread: begin, end, begin, end and so on, in order. As with --time and --span, both ends are in. */
    this.windows = findWindows(profile, choice);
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
        at = skipBelow(time, windows[w + 1] + 1, first, limit);
        visit(first, at, thread);
      }
    });
  }

  /** A stretch is visited for each window that it overlaps, with its part in that. @param {Visit} visit */
  eachStretch(visit) {
    this.#eachPart(this.profile.data.stretches, this.profile.stretchesOf, visit);
  }

  /** The same for the times when a thread's state is not known. @param {Visit} visit */
  eachUnknown(visit) {
    this.#eachPart(this.profile.data.unknowns, this.profile.unknownsOf, visit);
  }

  /** @param {Periods} table @param {Uint32Array[]} rowsOf @param {Visit} visit */
  #eachPart(table, rowsOf, visit) {
    this.windows.forEach((windows, thread) => {
      for (let w = 0; w < windows.length; w += 2) eachOverlap(table, rowsOf[thread], windows[w], windows[w + 1], visit);
    });
  }

  /** Whether any of this time is selected. @param {number} thread @param {number} begin */
  touches(thread, begin, end = begin) {
    const windows = this.windows[thread] ?? [];
    let low = 0;
    for (let high = windows.length / 2; low < high; ) {
      const middle = (low + high) >>> 1;
      if (windows[2 * middle + 1] < begin) low = middle + 1;
      else high = middle;
    }
    return windows[2 * low] <= end;
  }

  /** Either of its threads will do. @param {number} span */
  takesSpan(span) {
    const { signposts, data: { spans } } = this.profile;
    const [begin, end] = [signposts.beginOf(span), signposts.endOf(span)];
    return this.touches(spans.thread[span], begin, end) || this.touches(spans.endThread[span], begin, end);
  }
}

/** @typedef {import("#model/data.js").Table<"begin" | "length">} Periods */

/** @param {Periods} table @param {Uint32Array} rows one thread's @param {number} from @param {number} to @param {Visit} visit */
export function eachOverlap({ begin, length }, rows, from, to, visit) {
  for (let i = Math.max(0, firstFrom(rows, begin, from) - 1); i < rows.length && begin[rows[i]] < to; i++) {
    const first = Math.max(begin[rows[i]], from);
    const last = Math.min(begin[rows[i]] + length[rows[i]], to);
    if (first < last) visit(rows[i], first, last);
  }
}

/** @param {Profile} profile @param {Choice} choice */
function findWindows({ data, signposts }, choice) {
  const [from, to] = choice.range ?? [-Infinity, Infinity];
  const chosen = new Set(choice.threads);
  /** @type {number[][]} */
  const windows = data.threads.map(() => []);

  /** Calls come in order of begin. @param {number} thread @param {number} begin @param {number} end */
  function add(thread, begin, end) {
    const list = windows[thread];
    [begin, end] = [Math.max(begin, from), Math.min(end, to)];
    if (!list || begin > end || (chosen.size && !chosen.has(thread))) return;
    if (begin <= list[list.length - 1]) list[list.length - 1] = Math.max(list[list.length - 1], end);
    else list.push(begin, end);
  }
  /** As with --span, one that ends on another thread counts for both. A command's duration stands for its path. @param {number} index */
  function addSpan(index) {
    if (data.sites[data.spans.site[index]].kind === "elapsed") return signposts.eachLeg(index, add);
    for (const thread of [data.spans.thread[index], data.spans.endThread[index]])
      add(thread, signposts.beginOf(index), signposts.endOf(index));
  }

  const isChosen = signposts.chooser(choice);
  if (choice.span >= 0) addSpan(choice.span);
  else if (choice.within >= 0) signposts.spansNamed[choice.within].forEach((i) => isChosen(i) && addSpan(i));
  else windows.forEach((_, thread) => add(thread, from, to));
  return windows;
}
