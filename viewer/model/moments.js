/** What one thread was doing at any time: its wait, or else the sample that lies nearest. */
import { firstFrom } from "#model/arrays.js";
import { RUNNING } from "#model/data.js";

export class Moments {
  /** @param {import("#model/profile.js").Profile} profile @param {number} thread */
  constructor(profile, thread) {
    this.profile = profile;
    this.thread = thread;
    /** Only those that stand for some time. */
    this.samples = profile.samplesOf[thread].filter((sample) => profile.pace.lengths[sample] > 0);
  }

  /** A node of the profile's tree, or 0 if nothing is known. @param {number} time */
  nodeAt(time) {
    const { data: { samples, stretches }, pace, stackNode, waitNode, unsampledNode } = this.profile;
    const stretch = this.profile.stretchAt(this.thread, time);
    if (waitNode[stretch]) return waitNode[stretch];

    // A sample says nothing of the far side of a wait.
    const isRunning = stretches.state[stretch] === RUNNING;
    const [from, to] = isRunning ? [stretches.begin[stretch], stretches.begin[stretch] + stretches.length[stretch]] : [-Infinity, Infinity];
    const after = firstFrom(this.samples, samples.time, time);
    const distance = (/** @type {number} */ sample) => Math.abs(samples.time[sample] - time);
    const [nearest] = [...this.samples.subarray(Math.max(0, after - 1), after + 1)]
      .filter((sample) => samples.time[sample] >= from && samples.time[sample] <= to && distance(sample) <= pace.lengths[sample])
      .sort((a, b) => distance(a) - distance(b));
    if (nearest !== undefined) return stackNode[samples.stack[nearest]];
    return isRunning ? unsampledNode : 0;
  }

  /** @param {number} begin @param {number} end */
  countSamples(begin, end) {
    const { time } = this.profile.data.samples;
    return firstFrom(this.samples, time, end) - firstFrom(this.samples, time, begin);
  }
}
