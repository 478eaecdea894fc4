/** The locks that the selection waited for, with who waited and who held them, as `waymark locks` has them. */
import { firstFrom } from "#model/arrays.js";
import { BLOCKED } from "#model/data.js";
import { Ledger } from "#model/ledger.js";

/** @typedef {import("#model/selection.js").Selection} Selection */
/** @typedef {{thread: number, kind: number, node: number, time: number}} Party threads of one name, in one place */

/** Each is by lock. worst is the longest wait's stretch. @param {Selection} selection */
export function sumLocks(selection) {
  const { locks, stretches } = selection.profile.data;
  const [waits, time, longest, worst] = [0, 1, 2, 3].map(() => new Float64Array(locks.length));
  selection.eachStretch((i, from, to) => {
    const lock = stretches.lock[i];
    if (lock < 0) return;
    waits[lock]++;
    time[lock] += to - from;
    if (to - from > longest[lock]) [longest[lock], worst[lock]] = [to - from, i];
  });
  return { waits, time, longest, worst };
}

/** A ledger for each name of thread. */
class Parties {
  /** @type {Map<string, {thread: number, ledger: Ledger}>} */
  #byName = new Map();

  /** @param {import("#model/profile.js").Profile} profile */
  constructor(profile) {
    this.profile = profile;
  }

  /** @param {number} thread */
  of(thread) {
    const { name } = this.profile.data.threads[thread];
    const party = this.#byName.get(name) ?? { thread, ledger: new Ledger(this.profile) };
    this.#byName.set(name, party);
    return party.ledger;
  }

  /** @returns {Party[]} the most time first */
  settle() {
    return [...this.#byName.values()]
      .flatMap(({ thread, ledger }) => ledger.settle().map(({ kind, node, time }) => ({ thread, kind, node, time: Math.round(time) })))
      .sort((a, b) => b.time - a.time);
  }
}

/**
 * Up to each release, a lock counts as held by the thread that makes it. Without releases, a wait has
 * only its own waker to go by. A holder's time is the waiting that it caused.
 * @param {Selection} selection @param {number} lock
 */
export function findParties(selection, lock) {
  const { profile } = selection;
  const { stretches, releases } = profile.data;
  const own = profile.releasesOf[lock];
  const [waiters, holders] = [new Parties(profile), new Parties(profile)];
  let unattributed = 0;
  selection.eachStretch((i, from, to) => {
    if (stretches.lock[i] !== lock) return;
    waiters.of(stretches.thread[i]).addWait(BLOCKED, stretches.stack[i], stretches.others[i], to - from, null);
    for (let next = firstFrom(own, releases.time, from + 1); from < to && next < own.length; next++) {
      const [thread, until] = [releases.thread[own[next]], Math.min(releases.time[own[next]], to)];
      holders.of(thread).addThread(thread, from, until, null);
      from = until;
    }
    const waker = stretches.wakerThread[i];
    if (!own.length && waker >= 0) holders.of(waker).addThread(waker, from, to, null);
    else unattributed += to - from;
  });
  return { waiters: waiters.settle(), holders: holders.settle(), unattributed };
}
