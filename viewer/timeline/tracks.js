/** Which tracks the timeline has, and where each lies. */

export const HEIGHTS = { process: 22, graph: 26, states: 6, marks: 12, lane: 16, counter: 34, margin: 3 };
const MAX_LANES = 12;
/** With more processes than this, or more threads in one, the busiest come first, so that they are in sight. */
const MOST_IN_TIME_ORDER = 6;

/**
 * A thread's parts are given as offsets from its top.
 * @typedef {{kind: "thread", thread: number, nested: boolean, statesAt: number, marksAt: number,
 *   lanesAt: number, lanes: number[][], hidden: number, height: number}} ThreadTrack
 * @typedef {{kind: "process", pid: number, name: string, threads: number[], folded: boolean, height: number}} ProcessTrack
 * @typedef {{kind: "counter", counter: import("#model/signposts.js").Counter, height: number}} CounterTrack
 * @typedef {(ThreadTrack | ProcessTrack | CounterTrack) & {top: number}} Track
 * @typedef {{head: ProcessTrack | null, members: (ThreadTrack | CounterTrack)[]}} Group
 */

/** A group for each process. One with a single track needs no heading. @param {import("#model/profile.js").Profile} profile */
export function groupTracks(profile) {
  const { data, signposts } = profile;
  /** @type {Map<number, number[]>} */
  const byProcess = new Map();
  data.threads.forEach(({ pid }, thread) => {
    const lists = [profile.samplesOf, profile.stretchesOf, signposts.spansOf, signposts.marksOf];
    if (!byProcess.has(pid)) byProcess.set(pid, []);
    if (lists.some((list) => list[thread].length)) byProcess.get(pid)?.push(thread);
  });
  /** @param {number[]} threads */
  const samplesOf = (threads) => threads.reduce((sum, thread) => sum + profile.samplesOf[thread].length, 0);
  return inOrder([...byProcess], ([, threads]) => samplesOf(threads))
    .map(([pid, threads]) => groupOf(profile, pid, inOrder(threads, (thread) => samplesOf([thread]))));
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} samplesOf */
function inOrder(items, samplesOf) {
  if (items.length <= MOST_IN_TIME_ORDER) return items;
  return items.map((item) => ({ item, samples: samplesOf(item) })).sort((a, b) => b.samples - a.samples).map(({ item }) => item);
}

/** @param {import("#model/profile.js").Profile} profile @param {number} pid @param {number[]} threads @returns {Group} */
function groupOf(profile, pid, threads) {
  const { data, signposts } = profile;
  /** @type {CounterTrack[]} */
  const counters = signposts.counters
    .filter((counter) => counter.pid === pid)
    .map((counter) => ({ kind: "counter", counter, height: HEIGHTS.counter }));
  const nested = pid > 0 && threads.length + counters.length > 1;
  const members = [...threads.map((thread) => threadTrack(profile, thread, nested)), ...counters];
  const leader = threads.find((thread) => data.threads[thread].tid === pid) ?? threads[0];
  const name = data.threads[leader]?.name ?? "process";
  return {
    head: nested ? { kind: "process", pid, name, threads, folded: false, height: HEIGHTS.process } : null,
    members,
  };
}

/** @param {import("#model/profile.js").Profile} profile @param {number} thread @param {boolean} nested @returns {ThreadTrack} */
function threadTrack({ signposts, stretchesOf }, thread, nested) {
  const { lanes, hidden } = signposts.lanesOf(thread, MAX_LANES);
  const statesAt = HEIGHTS.margin + HEIGHTS.graph;
  const marksAt = statesAt + (stretchesOf[thread].length ? HEIGHTS.states + 2 : 0);
  const lanesAt = marksAt + (signposts.marksOf[thread].length ? HEIGHTS.marks : 0);
  const height = lanesAt + lanes.length * HEIGHTS.lane + HEIGHTS.margin;
  return { kind: "thread", thread, nested, statesAt, marksAt, lanesAt, lanes, hidden, height };
}

/** @param {Group[]} groups @returns {Track[]} */
export function placeTracks(groups) {
  let bottom = 0;
  return groups
    .flatMap(({ head, members }) => [...(head ? [head] : []), ...(head?.folded ? [] : members)])
    .map((track) => Object.assign(track, { top: (bottom += track.height) - track.height }));
}
