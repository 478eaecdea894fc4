/** How busy threads were in each pixel of the timeline, by their samples. */
import { firstFrom } from "#model/arrays.js";

/** @typedef {{all: Float32Array, kernel: Float32Array, highlighted: Float32Array}} Activity */

/**
 * For an event with a pace, 1 is one busy CPU, and a sample covers the time that it stands for.
 * For other events it is their weight in the pixel.
 * @param {import("#model/session.js").Session} session
 * @param {number[]} threads
 * @param {import("#timeline/scale.js").Scale} scale
 * @returns {Activity}
 */
export function measureActivity(session, threads, scale) {
  const { profile, highlighted: marked } = session;
  const { time, event, weight, stack } = profile.data.samples;
  const { lengths } = profile.pace;
  const [all, kernel, highlighted] = [0, 1, 2].map(() => new Float32Array(scale.width));
  const wanted = session.sampledEvent;
  const isPaced = profile.pace.events.has(wanted);
  /** @param {Float32Array} pixels @param {number} sample */
  const add = (pixels, sample) => {
    if (isPaced) scale.cover(pixels, time[sample] - lengths[sample], time[sample]);
    else pixels[Math.floor(scale.x(time[sample]))] += weight[sample];
  };

  for (const thread of threads) {
    const samples = profile.samplesOf[thread];
    const last = Math.min(samples.length, firstFrom(samples, time, scale.end) + 1);
    for (let i = firstFrom(samples, time, scale.begin); i < last; i++) {
      const sample = samples[i];
      if (event[sample] !== wanted) continue;
      add(all, sample);
      if (profile.inKernel[stack[sample]]) add(kernel, sample);
      if (marked?.[profile.stackNode[stack[sample]]]) add(highlighted, sample);
    }
  }
  return { all, kernel, highlighted };
}

/** @param {Activity[]} activities */
export const peakOf = (activities) => Math.max(1e-9, ...activities.map(({ all }) => Math.max(...all)));
