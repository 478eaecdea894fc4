/** The command line that asks `waymark explain` about the selection. */

/** @param {string} word */
const quoted = (word) => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** As `script` prints a time. @param {bigint} ns */
const seconds = (ns) => `${ns / 1_000_000_000n}.${String(ns % 1_000_000_000n).padStart(9, "0")}`;

/** The selected range within the page's own, or "" if neither has an end. @param {import("#model/data.js").Scope} scope @param {import("#model/state.js").Range | null} range */
function timeRange({ origin, start, end }, range) {
  let [first, last] = [start, end].map((ns) => (ns ? BigInt(ns) : null));
  if (range) {
    const [from, to] = range.map((ns) => BigInt(origin) + BigInt(Math.round(ns)));
    first = first !== null && first > from ? first : from;
    last = last !== null && last < to ? last : to;
  }
  return first === null && last === null ? "" : [first, last].map((ns) => (ns === null ? "" : seconds(ns))).join(",");
}

/**
 * @param {import("#model/data.js").Data} data @param {import("#model/state.js").State} state
 * @param {import("#model/data.js").Tail} tail
 */
export function explainCommand({ scope, names, threads }, state, { name, threshold, isDefault }) {
  const tids = state.threads.length ? state.threads.map((thread) => threads[thread].tid) : scope.tids;
  const options = [
    ["-i", scope.path ?? "FILE"],
    ["--span", names[name]],
    // The selection has a slowest hundredth of its own.
    ["--slower-than", isDefault ? "" : `${threshold}ns`],
    ["--time", timeRange(scope, state.range)],
    ["--tid", [...new Set(tids)].join(",")],
    ["--pid", scope.pids.join(",")],
    ...scope.comms.map((comm) => ["--comm", comm]),
    ["--event", scope.events.join(",")],
  ];
  return ["waymark", "explain", ...options.filter(([, value]) => value).flat()].map(quoted).join(" ");
}
