/** A function's weight by source line and by location, counted as `waymark annotate` does. */

/** @typedef {{self: number, total: number}} Counts */
/** @typedef {Counts & {file: number, line: number}} LineCounts */

/**
 * A line's self leaves out what is inlined there; a location's does not. In a total, a stack counts
 * once, however often it passes through the line or the location.
 * @param {import("#model/data.js").Data} data @param {import("#model/measures.js").Weights} weights @param {number} func
 */
export function countCode(data, { byStack, selfByStack }, func) {
  const { caller, location } = data.stacks;
  const { lines, sites, siteAt } = findSites(data, func);
  const totals = byStack.slice();
  for (let stack = totals.length - 1; stack > 0; stack--) totals[caller[stack]] += totals[stack];

  /** For each stack, the nearest of its callers that is in the function; or 0. */
  const outer = new Int32Array(totals.length);
  for (let stack = 1; stack < totals.length; stack++) {
    if (!totals[stack]) continue;
    const above = caller[stack];
    outer[stack] = above > 0 && siteAt[location[above]] ? above : outer[above];
    const site = siteAt[location[stack]];
    if (!site) continue;
    let [inLine, inSite] = [false, false];
    for (let up = outer[stack]; up && !inSite; up = outer[up]) {
      inLine ||= siteAt[location[up]]?.line === site.line;
      inSite = location[up] === location[stack];
    }
    site.self += selfByStack[stack];
    if (site.isInnermost) site.line.self += selfByStack[stack];
    if (!inSite) site.total += totals[stack];
    if (!inLine) site.line.total += totals[stack];
  }
  return { lines, sites };
}

/** The locations in a function, each with its line there. @param {import("#model/data.js").Data} data @param {number} func */
function findSites({ locations: { firstFrame }, frames }, func) {
  /** @type {Map<string, LineCounts>} */
  const lines = new Map();
  /** @type {Map<number, Counts>} */
  const sites = new Map();
  const siteAt = Array.from({ length: firstFrame.length - 1 }, (_, location) => {
    let frame = firstFrame[location + 1] - 1;
    while (frame >= firstFrame[location] && frames.function[frame] !== func) frame--;
    if (frame < firstFrame[location]) return null;
    const [file, number] = frames.line[frame] ? [frames.file[frame], frames.line[frame]] : [-1, 0];
    const line = lines.get(lineKey(file, number)) ?? { file, line: number, self: 0, total: 0 };
    const site = { line, isInnermost: frame === firstFrame[location + 1] - 1, self: 0, total: 0 };
    lines.set(lineKey(file, number), line);
    sites.set(location, site);
    return site;
  });
  return { lines, sites, siteAt };
}

/** @param {number} file @param {number} line */
export const lineKey = (file, line) => `${file}:${line}`;
