/** The command line that asks `waymark explain` what the page is showing. */

/** @param {string} word */
const quoted = (word) => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** As `script` prints a time; nothing for an open end. @param {string} origin @param {number} time */
function seconds(origin, time) {
  if (!Number.isFinite(time)) return "";
  const ns = BigInt(origin) + BigInt(Math.round(time));
  return ns < 0n ? "" : `${ns / 1_000_000_000n}.${String(ns % 1_000_000_000n).padStart(9, "0")}`;
}

/** The argument that picks the chosen spans out, if there is one. @param {import("#model/profile.js").Profile} profile @param {import("#model/state.js").State} state */
function idOf({ signposts }, { span, argument }) {
  if (span < 0) return argument;
  const id = String(signposts.argumentOf(span));
  const hasId = signposts.chooser({ slower: -1, argument: id, label: -1 });
  return !signposts.isMade(span) && signposts.spansNamed[signposts.spanName[span]].filter(hasId).length === 1 ? id : "";
}

/**
 * "" if explain cannot be asked that, as about system calls or parts of spans.
 * @param {import("#model/profile.js").Profile} profile @param {import("#model/state.js").State} state
 * @param {import("#model/question.js").Question} question with a slow span
 */
export function explainCommand(profile, state, { name, kind, threshold, bounds, isCut }) {
  const { scope, names, threads } = profile.data;
  const id = threshold < 0 ? idOf(profile, state) : "";
  const label = threshold < 0 && state.span < 0 ? (profile.data.labels[state.label] ?? "") : "";
  if (kind === "act" || isCut || scope.path === null || (threshold < 0 && !id && !label && kind !== "elapsed")) return "";
  // With --time, explain takes the path to the range's end, and not the range's part of the whole path.
  if (kind === "elapsed" && state.range) return "";
  const tids = state.threads.length ? state.threads.map((thread) => threads[thread].tid) : scope.tids;
  const choices = [
    ["--id", id],
    ["--label", label],
    ["--slower-than", threshold < 0 || state.slower < 0 || state.within !== name ? "" : `${Math.max(1, threshold)}ns`],
    ["--tid", [...new Set(tids)].join(",")],
    ["--pid", scope.pids.join(",")],
    ...scope.comms.map((comm) => ["--comm", comm]),
  ];
  const options = [
    ["-i", scope.path],
    kind === "own" ? ["--span", names[name]] : [`--${kind}`],
    ["--time", bounds.some(Number.isFinite) ? bounds.map((time) => seconds(scope.origin, time)).join(",") : ""],
    ...(kind === "elapsed" ? [] : choices),
    ["--event", scope.events.join(",")],
  ];
  return ["waymark", "explain", ...options.filter((words) => words.every(Boolean)).flat()].map(quoted).join(" ");
}
