/**
 * Where the slow spans' extra time began. The page was written with each span's trail, so this adds
 * up what each leg's thread did. Arrays of two are for the slow and the typical spans.
 */
import { greatest } from "#model/arrays.js";
import { KINDS, PENDING, RUNNING, hasPlace } from "#model/data.js";
import { Divergence } from "#model/divergence.js";
import { Ledger } from "#model/ledger.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {import("#model/question.js").Question} Question */
/** @typedef {import("#model/ledger.js").Entry} Entry */

/**
 * Threads of one name. Those of a command are told apart by their processes too.
 * @typedef {{context: string, comm: string, apart: boolean, thread: number, ledgers: Ledger[]}} Group apart is for those that spans waited for
 */

/**
 * The origins that have one frame, summed. Times are for each span.
 * @typedef {object} Finding
 * @property {number} kind
 * @property {number} node of the frame in the profile's tree; 0 if it has none
 * @property {boolean} isProcess it stands for all that its process ran
 * @property {boolean} apart
 * @property {number} thread one of those that have it
 * @property {string} comm their name, or their pool's
 * @property {number[]} means
 * @property {number} extra
 * @property {number} variance
 * @property {Entry[]} entries of the slow spans
 */

/** Shorter steps of a span's story are left out. */
const LEAST_STEP = 0.01;

/**
 * @param {Ledger} ledger @param {number} leg or -1 @param {number} thread @param {number} from @param {number} to
 * @param {import("#model/ledger.js").Claim | null} claim
 */
function addLeg(ledger, leg, thread, from, to, claim) {
  const { legs } = ledger.profile.data;
  const kind = leg < 0 ? 0 : legs.kind[leg];
  if (kind === PENDING) ledger.addWait(kind, legs.stack[leg], legs.others[leg], to - from, claim);
  else if (kind === RUNNING) ledger.addAwake(thread, true, from, to, claim);
  else ledger.addThread(thread, from, to, claim);
}

/** Names that differ only in numbers become one, as in src/analysis/explain/pools.c. @param {{name: string}[]} threads */
function poolNames(threads) {
  const patterns = threads.map(({ name }) => name.replace(/([-_#/: ])\d+/g, "$1*"));
  /** @type {Map<string, string>} */
  const pools = new Map();
  threads.forEach(({ name }, i) => pools.set(patterns[i], (pools.get(patterns[i]) ?? name) === name ? name : patterns[i]));
  return patterns.map((pattern) => pools.get(pattern) ?? pattern);
}

/** @param {Profile} profile @param {Question} question @param {Uint32Array[]} sides @param {boolean} byProcess */
function addTrails(profile, { bounds }, sides, byProcess) {
  const { threads, legs } = profile.data;
  const names = poolNames(threads);
  /** @type {Map<string, Group>} */
  const groups = new Map();
  /** By thread, and by whether it is apart. @type {Group[]} */
  const known = new Array(2 * threads.length);
  /** @param {number} thread @param {boolean} apart */
  function findGroup(thread, apart) {
    const context = `${byProcess ? threads[thread].pid : 0} ${names[thread]}`;
    const group = groups.get(`${apart} ${context}`) ?? { context, comm: names[thread], apart, thread, ledgers: sides.map(() => new Ledger(profile)) };
    groups.set(`${apart} ${context}`, group);
    return group;
  }
  sides.forEach((spans, side) => {
    for (const span of spans)
      profile.signposts.eachLeg(span, (thread, begin, end, leg) => {
        const [from, to, hop] = [Math.max(begin, bounds[0]), Math.min(end, bounds[1]), leg < 0 ? -1 : legs.hop[leg]];
        if (from >= to) return;
        const group = (known[2 * thread + +(hop >= 0)] ??= findGroup(thread, hop >= 0));
        if (!side) group.thread = thread;
        addLeg(group.ledgers[side], leg, thread, from, to, side ? null : { span, hop });
      });
  });
  return [...groups.values()];
}

/**
 * Null if the page lacks a slow span's trail. If it lacks a typical one's, none is compared.
 * @param {Profile} profile @param {Question} question with a slow span
 */
export function findOrigins(profile, question) {
  const { spans, sites } = profile.data;
  const areTraced = (/** @type {Uint32Array} */ some) => some.every((span) => spans.legs[span] >= 0);
  if (!areTraced(question.slow)) return null;
  const sides = [question.slow, areTraced(question.typical) ? question.typical : new Uint32Array()];
  const pools = sides.map((some) => ({
    count: some.length,
    mean: Math.round(some.reduce((sum, span) => sum + question.lengthOf(span), 0) / (some.length || 1)),
  }));
  const site = sites[spans.site[question.slow[0]]];
  const groups = addTrails(profile, question, sides, site.kind === "elapsed");
  // A step of a build is one line, unless one process does most of the work.
  const byProcess = site.kind === "elapsed" && !groups.some(({ apart, ledgers }) => !apart && 2 * ledgers[0].running > pools[0].mean);
  const shares = groups.flatMap((group) => group.ledgers.map((ledger, side) => ({ group, side, entries: ledger.settle(pools[side].count || 1) })));
  return { pools, findings: rank(shares, new Divergence(profile, pools[1], site.home), byProcess) };
}

/** @param {{group: Group, side: number, entries: Entry[]}[]} shares @param {Divergence} divergence @param {boolean} byProcess */
function rank(shares, divergence, byProcess) {
  const places = shares.map(({ group, side, entries }) => entries.map((entry) => divergence.add(group.context, entry, side)));
  divergence.finish();
  /** @type {Map<number, Finding>} */
  const findings = new Map();
  shares.forEach(({ group, side, entries }, i) =>
    entries.forEach((entry, n) => {
      const { kind } = entry;
      const isProcess = byProcess && kind === RUNNING;
      const frame = !hasPlace(kind) ? 0 : isProcess ? divergence.topOf(group.context) : divergence.frameOf(places[i][n], kind);
      const apart = hasPlace(kind) && group.apart;
      const key = 16 * frame + 2 * kind + +apart;
      const finding = findings.get(key) ??
        { kind, node: divergence.nodeOf(frame), isProcess, apart, thread: group.thread, comm: group.comm, means: [0, 0], extra: 0, variance: 0, entries: [] };
      findings.set(key, finding);
      finding.means[side] += entry.time;
      finding.variance += entry.variance;
      finding.extra = Math.round(finding.means[0]) - Math.round(finding.means[1]);
      if (!side) finding.entries.push(entry);
    }),
  );
  return [...findings.values()].sort((a, b) => b.extra - a.extra);
}

/** The legs of the first slow span in time order, each with the kind and the place that had most of it. @param {Profile} profile @param {Question} question */
export function storyOf(profile, { slow: [span], bounds, lengthOf }) {
  /** @type {{thread: number, begin: number, end: number, kind: number, node: number, apart: boolean}[]} */
  const steps = [];
  profile.signposts.eachLeg(span, (thread, begin, end, leg) => {
    [begin, end] = [Math.max(begin, bounds[0]), Math.min(end, bounds[1])];
    if (end - begin < Math.max(1, LEAST_STEP * lengthOf(span))) return;
    const ledger = new Ledger(profile);
    addLeg(ledger, leg, thread, begin, end, null);
    const entries = ledger.settle().sort((a, b) => b.time - a.time);
    const kind = greatest(KINDS.map((_, each) => entries.reduce((sum, entry) => sum + (entry.kind === each ? entry.time : 0), 0)));
    const node = entries.find((entry) => entry.kind === kind)?.node ?? 0;
    steps.push({ thread, begin, end, kind, node, apart: leg >= 0 && profile.data.legs.hop[leg] >= 0 });
  });
  return steps;
}

/**
 * Divides a finding's time in slow spans by some property of its parts.
 * @template Key @param {Finding} finding @param {(part: import("#model/ledger.js").Part, entry: Entry) => Key} keyOf
 * @returns {[key: Key, share: number][]} the greatest first
 */
export function divide({ entries, means }, keyOf) {
  /** @type {Map<Key, number>} */
  const shares = new Map();
  for (const entry of entries) {
    const scale = entry.time / means[0] / entry.parts.reduce((sum, { time }) => sum + time, 0);
    for (const part of entry.parts) {
      const key = keyOf(part, entry);
      shares.set(key, (shares.get(key) ?? 0) + part.time * scale);
    }
  }
  return [...shares].sort((a, b) => b[1] - a[1]);
}
