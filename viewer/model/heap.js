/** Which blocks a measure of the heap counts, and how many bytes were live through time. */
import { groupBy, indexesWhere, keepMarked, remember, sortedBy } from "#model/arrays.js";

/** @typedef {import("#model/data.js").Data} Data */
/** @typedef {"allocated" | "live" | "peak" | "leaked"} HeapMeasure */

/** The blocks that were live for a time and then no more, by that end. */
const releasesOf = remember((/** @type {Data["blocks"]} */ { time, life }) =>
  sortedBy(time.map((begin, i) => begin + life[i])).filter((i) => life[i] > 0),
);

/**
 * Follows the live bytes of some blocks.
 * @param {Data["blocks"]} blocks @param {Uint32Array} rows by allocation @param {Uint32Array} releases of those, by their ends
 * @param {(time: number, live: number) => void} visit after each change
 */
function followLive({ time, life, weight }, rows, releases, visit) {
  let [live, next] = [0, 0];
  /** @param {number} until */
  function release(until) {
    for (let i; next < releases.length && time[(i = releases[next])] + life[i] <= until; next++) visit(time[i] + life[i], (live -= weight[i]));
  }
  for (const i of rows) {
    release(time[i]);
    if (life[i]) visit(time[i], (live += weight[i]));
  }
  release(Infinity);
}

/** The first moment at which the most bytes are live. @param {Data["blocks"]} blocks @param {Uint32Array} rows */
function findPeak(blocks, rows) {
  const marks = new Uint8Array(blocks.time.length);
  let [moment, most] = [NaN, 0];
  for (const i of rows) marks[i] = 1;
  followLive(blocks, rows, keepMarked(releasesOf(blocks), marks), (time, live) => {
    if (live > most) [moment, most] = [time, live];
  });
  return moment;
}

/** A block is selected by its allocation, whoever frees it. @param {import("#model/selection.js").Selection} selection @param {HeapMeasure} measure */
export function liveBlocks(selection, measure) {
  const { blocks } = selection.profile.data;
  const { thread, time, life, leaked } = blocks;
  const rows = indexesWhere(time.length, (i) => selection.touches(thread[i], time[i]));
  if (measure === "allocated") return { rows, moment: NaN };
  if (measure === "leaked") return { rows: rows.filter((i) => leaked[i]), moment: NaN };
  const moment = measure === "peak" ? findPeak(blocks, rows) : selection.profile.boundsOf(selection.choice.range)[1];
  return { rows: rows.filter((i) => time[i] <= moment && (life[i] < 0 || moment < time[i] + life[i])), moment };
}

/** Each process's live bytes. @param {Data} data @returns {import("#model/signposts.js").Counter[]} */
export function heapCounters({ blocks, threads, processes }) {
  const owners = blocks.thread.map((thread) => threads[thread].process);
  const releases = releasesOf(blocks);
  const releasesBy = groupBy(releases.map((i) => owners[i]), processes.length);
  return groupBy(owners, processes.length).flatMap((rows, process) => {
    /** @type {import("#model/signposts.js").Counter} */
    const counter = { title: "Live heap", color: 1, isBytes: true, process, times: [], values: [], low: 0, high: 0 };
    followLive(blocks, rows, releasesBy[process].map((n) => releases[n]), (time, live) => {
      counter.times.push(time);
      counter.values.push(live);
      counter.high = Math.max(counter.high, live);
    });
    return rows.length ? [counter] : [];
  });
}
