/** Where the slow spans' time began, in the words of `waymark explain`. */
import { explainCommand } from "#model/command.js";
import { BLOCKED, PENDING, RUNNABLE, RUNNING, THROTTLED, UNKNOWN, hasPlace } from "#model/data.js";
import { divide, findOrigins, storyOf } from "#model/origins.js";
import { kindLabel, portion, stackLine, threadsLeftOut } from "#panels/portions.js";
import { wakerName } from "#ui/describe.js";
import { button, make } from "#ui/dom.js";
import { briefCommand, count, duration, instant, percent, plural, shortened } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {import("#model/origins.js").Finding} Finding */
/** @typedef {import("#model/question.js").Question} Question */
/** @typedef {import("#ui/dom.js").Child} Child */

/** Smaller findings are summed, and smaller parts of one are left out. */
const [LEAST_SHARE, LEAST_PART] = [0.01, 0.1];
const [MOST_FINDINGS, MOST_HOPS, LONGEST_TITLE] = [40, 8, 110];
const TITLES = {
  [UNKNOWN]: "time without switches",
  [RUNNABLE]: "waiting for a CPU",
  [THROTTLED]: "held back by a cgroup's CPU quota",
  [PENDING]: "something outside the event loop",
};

/** @param {"b" | "span"} tag @param {string} text */
const brief = (tag, text) => make(tag, { title: text }, shortened(text, LONGEST_TITLE));
/** @param {string} label @param {...Child} content */
const detail = (label, ...content) => make("p", "", make("i", "", label), make("span", "", ...content));
/** @param {...Child} content */
const note = (...content) => make("p", "muted note", ...content);

/** A command's threads go by their processes' arguments. @param {Profile} profile @param {Question} question @param {number} thread @param {string} name */
function nameOf({ data }, { kind }, thread, name = data.threads[thread].name) {
  const { pid, tid, process } = data.threads[thread];
  const { command } = data.processes[process];
  return kind === "elapsed" && pid === tid && command ? briefCommand(command) : name;
}

/** @param {Profile} profile @param {Question} question @param {Pick<Finding, "kind" | "node" | "isProcess" | "apart" | "thread"> & {comm?: string}} finding */
function titleOf(profile, question, { kind, node, isProcess, apart, thread, comm }) {
  const [who, place] = [nameOf(profile, question, thread, comm), profile.functions[profile.tree.func[node]]?.name ?? "[stack unknown]"];
  if (!hasPlace(kind)) return [kindLabel(kind), make("b", "", TITLES[kind])];
  return isProcess ? [kindLabel(kind), brief("b", who)] : [kindLabel(kind), brief("b", place), apart && ", on ", apart && brief("span", who)];
}

/** Work goes by the function that did it, and a wait by its stack. @param {Profile} profile @param {Finding} finding */
function listPlaces(profile, finding) {
  const { kind, node } = finding;
  const func = profile.tree.func[node];
  if (kind === BLOCKED)
    return divide(finding, (_, entry) => entry.node)
      .filter(([, share], i) => !i || share >= LEAST_PART)
      .map(([place, share]) => detail(`${percent(share, 1)} in`, stackLine(profile, place, func)));
  const spots = divide(finding, ({ stack }) => profile.leafOf(stack)).filter(([leaf, share]) => leaf >= 0 && leaf !== func && share >= LEAST_PART);
  return [
    node > 0 && detail("in", stackLine(profile, node, func)),
    ...spots.map(([leaf, share]) => detail(`${percent(share, 1)} in`, "… › ", brief("span", profile.functions[leaf].name))),
  ];
}

/** From the origin back to the span: each of these waited for the one above. @param {Profile} profile @param {Question} question @param {Finding} finding */
function listHops(profile, question, finding) {
  const { hops } = profile.data;
  const way = [];
  for (let hop = divide(finding, (part) => part.hop)[0]?.[0]; hop >= 0; hop = hops.before[hop]) way.push(hop);
  return way.map((hop, i) => {
    if (i >= MOST_HOPS && i < way.length - 1) return i === MOST_HOPS && detail("", `and ${plural(way.length - 1 - i, "more wait")}`);
    return detail("kept", brief("b", nameOf(profile, question, hops.thread[hop])), " waiting in ", stackLine(profile, profile.ownNode[hops.stack[hop]]));
  });
}

/** @param {Session} session @param {Question} question @param {Finding} finding @param {number} whole @param {boolean} open */
function describeFinding(session, question, finding, whole, open) {
  const { profile } = session;
  const { kind, extra, variance, isProcess } = finding;
  const spans = question.slow.length > 1 ? divide(finding, ({ span }) => span) : [];
  const [waker, share] = divide(finding, (part) => part.waker)[0] ?? [-1, 0];
  const remarks = [variance > 0 && !isProcess && `± ${duration(2 * Math.sqrt(variance))}`, spans.length > 0 && `in ${plural(spans.length, "span")}`];
  return make(
    "details",
    { open },
    portion("summary", extra, whole, kind, ...titleOf(profile, question, finding), make("small", "", remarks.filter(Boolean).join(", "))),
    ...(hasPlace(kind) ? listPlaces(profile, finding) : []),
    kind === BLOCKED && waker !== -1 && detail(`${percent(share, 1)} ended by`, wakerName(profile, waker)),
    kind === BLOCKED && waker === -1 && detail("", profile.data.hasWakers ? "Who ended this wait is not known." : "Record as root to see who ended this wait."),
    ...(hasPlace(kind) ? listHops(profile, question, finding) : []),
    spans.length > 0 && detail("", button("Select the span with most of it", "", () => session.goToSpan(spans[0][0]), "link")),
  );
}

/** @param {Session} session @param {Question} question @param {{count: number, mean: number}[]} pools */
function verdict({ state, data }, { kind, threshold, isCut }, [slow, typical]) {
  const took = make("b", "", duration(slow.mean));
  if (kind === "elapsed")
    return [...(state.range || data.scope.start || data.scope.end ? ["Within the range, the command's end had to follow ", took, " of"] : ["The command took ", took, ". Its end had to follow"]), " this work and waiting:"];
  const spans = make("b", "", state.span >= 0 ? "This span" : plural(slow.count, "span"));
  const each = slow.count > 1 ? " on average. " : ". ";
  if (isCut) return [spans, ` ${slow.count > 1 ? "reach" : "reaches"} outside the range, and spent `, took, ` within it${each}That went to:`];
  const which = state.span >= 0 ? "" : threshold < 0 ? ` with this ${state.label < 0 ? "argument" : "label"}` : threshold ? ` over ${duration(threshold)}` : "";
  const others = `${count(typical.count)} typical ${typical.count > 1 ? "ones" : "one"} took ${duration(typical.mean)}`;
  const rest = !typical.count ? "With no typical one to compare with, all of that went to:"
    : slow.mean > typical.mean ? `${others}. The extra ${duration(slow.mean - typical.mean)} went to:` : `${others}, which is no quicker. More time went to:`;
  return [spans, `${which} took `, took, each, rest];
}

/** @param {Session} session @param {Question} question with one slow span */
function describeStory(session, question) {
  const { profile } = session;
  const [span] = question.slow;
  const steps = storyOf(profile, question).map(({ thread, begin, end, kind, node, apart }) =>
    make("p", "step",
      button(instant(begin), "Show in the timeline", () => session.showSpot(thread, begin, end), "link number"),
      make("b", "number", duration(end - begin)),
      make("span", "", ...titleOf(profile, question, { kind, node, apart, thread, isProcess: apart && question.kind === "elapsed" && kind === RUNNING }))));
  return [
    session.state.span !== span && make("p", "note", button("Select it, and draw its path in the timeline", "", () => session.goToSpan(span), "link")),
    ...(steps.length > 1 ? [make("h4", "", "In time order, by what each thread chiefly did, without the steps of under 1%"), ...steps] : []),
  ];
}

/** @param {Session} session @param {Question} question */
function whyUntraced({ data }, { kind }) {
  if (data.scope.hasGaps) return "Origins have to account for all of a span's time, and --span or --dso left some out of this page.";
  return `The page lacks the trails of these ${kind === "act" ? "calls" : "spans"}: there were too many to follow. The slowest ones have theirs.`;
}

/** @param {Session} session @param {Question} question @returns {Child[]} */
export function describeOrigins(session, question) {
  if (!question.slow.length) return [note(question.threshold < 0 ? "No such span lies in the selection." : `No span took over ${duration(question.threshold)}.`)];
  const origins = findOrigins(session.profile, question);
  const command = explainCommand(session.profile, session.state, question);
  const asCommand = command && make("p", "muted command", "As a command: ", make("code", "", command));
  if (!origins) return [note(whyUntraced(session, question)), asCommand];
  const { pools, findings } = origins;
  const difference = pools[0].mean - pools[1].mean;
  const whole = difference > 0 ? difference : pools[0].mean;
  const shown = findings.slice(0, MOST_FINDINGS).filter(({ extra }) => extra > 0 && extra >= LEAST_SHARE * whole);
  const outside = question.durations.length - question.all.length;
  const others = shown.reduce((rest, { extra }) => rest - extra, difference);
  return [
    threadsLeftOut(session.profile),
    make("p", "verdict", ...verdict(session, question, pools)),
    ...shown.map((finding, i) => describeFinding(session, question, finding, whole, i < 2)),
    Math.abs(others) > findings.length && portion("div", others, whole, -1, "all other origins"),
    outside > 0 && note(`Left out: ${plural(outside, "span")} that the range cuts.`),
    pools[1].count < question.typical.length && note("The page lacks the trails of the typical spans: there were too many to follow."),
    ...(question.slow.length === 1 ? describeStory(session, question) : []),
    asCommand,
  ];
}
