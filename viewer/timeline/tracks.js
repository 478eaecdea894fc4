/** Which tracks the timeline has, and where each lies. */
import { groupBy } from "#model/arrays.js";

export const HEIGHTS = { process: 22, graph: 26, states: 6, marks: 12, lane: 16, counter: 34, margin: 3 };
const MAX_LANES = 12;

/**
 * A thread's parts are given as offsets from its top.
 * @typedef {{kind: "thread", thread: number, nested: boolean, statesAt: number, marksAt: number,
 *   lanesAt: number, lanes: number[][], hidden: number, height: number}} ThreadTrack
 * @typedef {{kind: "process", process: number, threads: number[], folded: boolean, height: number}} ProcessTrack
 * @typedef {{kind: "counter", counter: import("#model/signposts.js").Counter, height: number}} CounterTrack
 * @typedef {(ThreadTrack | ProcessTrack | CounterTrack) & {top: number}} Track
 * @typedef {{head: ProcessTrack | null, threads: ThreadTrack[], counters: CounterTrack[]}} Group
 */

/** A group for each process. One with a single track needs no heading. @param {import("#model/profile.js").Profile} profile @returns {Group[]} */
export function groupTracks(profile) {
  const { data, signposts } = profile;
  const lists = [profile.samplesOf, profile.stretchesOf, profile.blocksOf, signposts.spansOf, signposts.marksOf];
  const countersOf = groupBy(profile.counters.map(({ process }) => process), data.processes.length);
  const ends = new Set(data.spans.endThread);
  return profile.threadsOf.map((all, process) => {
    const threads = [...all].filter((thread) => ends.has(thread) || lists.some((list) => list[thread].length));
    const nested = data.processes[process].pid > 0 && threads.length + countersOf[process].length > 1;
    return {
      head: nested ? { kind: "process", process, threads, folded: false, height: HEIGHTS.process } : null,
      threads: threads.map((thread) => threadTrack(profile, thread, nested)),
      counters: Array.from(countersOf[process], (i) => ({ kind: "counter", counter: profile.counters[i], height: HEIGHTS.counter })),
    };
  });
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

/**
 * The heaviest come first, so that they are in sight. Before them come those of a span's path, in its order.
 * @param {Group[]} groups @param {Float64Array} weights by thread @param {number[]} path threads @returns {Track[]}
 */
export function placeTracks(groups, weights, path) {
  const steps = new Map(path.map((thread, step) => [thread, step]));
  /** @template Item @param {Item[]} items @param {(item: Item) => ThreadTrack[]} tracksOf */
  const inOrder = (items, tracksOf) =>
    items
      .map((item) => ({
        item,
        step: tracksOf(item).reduce((first, { thread }) => Math.min(first, steps.get(thread) ?? first), path.length),
        weight: tracksOf(item).reduce((sum, { thread }) => sum + weights[thread], 0),
      }))
      .sort((a, b) => a.step - b.step || b.weight - a.weight)
      .map(({ item }) => item);
  /** The heap's track is the whole process's. @param {Group} group */
  const membersOf = ({ threads, counters }) => [
    ...counters.filter(({ counter }) => counter.isBytes),
    ...inOrder(threads, (track) => [track]),
    ...counters.filter(({ counter }) => !counter.isBytes),
  ];
  let bottom = 0;
  return inOrder(groups, ({ threads }) => threads)
    .flatMap((group) => [...(group.head ? [group.head] : []), ...(group.head?.folded ? [] : membersOf(group))])
    .map((track) => Object.assign(track, { top: (bottom += track.height) - track.height }));
}
