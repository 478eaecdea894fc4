/** Functions, stacks and signposts in words, for tooltips, tables and side panes alike. */
import { STATES, joinHalves } from "#model/data.js";
import { counterValue } from "#model/signposts.js";
import { palette } from "#ui/colors.js";
import { button, facts, fitted, make, swatch } from "#ui/dom.js";
import { argument, baseName, count, duration, instant, size, threadLabel, weight } from "#ui/format.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {{limit?: number, onChoose?: (func: number) => void}} StackOptions */

/** Rounded, with the exact figure on hover; nothing for zero. @param {number} value @param {{isTime: boolean}} metric */
export const amount = (value, metric) =>
  value > 0 && make("data", { value: String(value), title: metric.isTime ? `${count(value)} ns` : "" }, weight(value, metric));

/** @param {string} title @param {string} figure */
export function heading(title, figure = "") {
  return make("h3", "", make("span", "", title), make("b", "", figure));
}

/** @param {Profile} profile @param {number} func @param {Uint8Array | null} [matches] */
export function functionName({ functions }, func, matches) {
  return make("span", "function", swatch(palette().ofFunction(functions[func])), fitted(functions[func].name, matches?.[func] ? "mark" : "span"));
}

/** @param {Profile} profile @param {number} name */
export const signpostName = ({ data: { names } }, name) =>
  make("span", "function", swatch(palette().ofSignpost(name)), fitted(names[name]));

/**
 * Innermost first; nothing for an empty stack.
 * @param {Profile} profile @param {number} stack
 * @param {StackOptions} options
 */
export function stackList(profile, stack, { limit = Infinity, onChoose }) {
  const frames = profile.framesOf(stack);
  const items = frames.slice(0, limit).map(({ func, file, line, inlined }) => {
    const { name, kind } = profile.functions[func];
    const place = file ? `${baseName(file)}:${line}` : baseName(profile.binaryOf(func));
    const label = onChoose ? button(fitted(name), "", () => onChoose(func), "link") : fitted(name);
    return make("li", kind, label, make("small", "", inlined ? `inlined, ${place}` : place));
  });
  if (frames.length > limit) items.push(make("li", "", make("small", "", `and ${frames.length - limit} more`)));
  return items.length > 0 && make("ol", "stack", ...items);
}

/** @param {Profile} profile @param {number} thread */
export const threadName = ({ data }, thread) => (thread < 0 ? "" : threadLabel(data.threads[thread]));

/** @param {Profile} profile @param {number} waker as a stretch has it */
export const wakerName = (profile, waker) => profile.data.wakers[-2 - waker] ?? threadName(profile, waker);

/** @param {Profile} profile @param {number} sample @param {StackOptions} options */
export function describeSample(profile, sample, options) {
  const { samples, events, timed } = profile.data;
  return [
    heading(`${events[samples.event[sample]].name} sample`, timed ? instant(samples.time[sample]) : ""),
    stackList(profile, samples.stack[sample], options),
  ];
}

/** @param {Profile} profile @param {number} stretch @param {StackOptions} options */
export function describeStretch(profile, stretch, options) {
  const { length, state, stack, wakerThread, wakerStack, lock, throttled } = profile.data.stretches;
  const waker = wakerName(profile, wakerThread[stretch]);
  const on = lock[stretch] < 0 ? "" : ` on ${profile.data.locks[lock[stretch]].name}`;
  return [
    heading(throttled[stretch] ? "throttled" : STATES[state[stretch]] + on, duration(length[stretch])),
    stackList(profile, stack[stretch], options),
    waker && make("h4", "", `Woken by ${waker}`),
    stackList(profile, wakerStack[stretch], options),
  ];
}

/** @param {Profile} profile @param {number} block @param {StackOptions} options */
export function describeBlock(profile, block, options) {
  const { blocks } = profile.data;
  return [
    heading("Block", `${count(blocks.size[block])} bytes`),
    facts([blocks.weight[block] !== blocks.size[block] && ["Stands for", size(blocks.weight[block])]]),
    stackList(profile, blocks.stack[block], options),
  ];
}

/** @param {Profile} profile @param {number} span */
export function spanLength({ data: { spans }, signposts }, span) {
  if (signposts.isWhole(span)) return duration(spans.length[span]);
  return spans.thread[span] < 0 ? "began earlier" : "never ended";
}

/** @param {Profile} profile @param {"spans" | "marks" | "counters"} kind @param {number} i */
export function argumentsOf({ data: { spans, marks, counters }, signposts }, kind, i) {
  if (kind === "counters") return String(counterValue(counters, i));
  if (kind === "spans") return spans.thread[i] < 0 || signposts.isMade(i) ? "" : signposts.errorOf(i) || argument(signposts.argumentOf(i));
  return [joinHalves(marks.high[i], marks.low[i]), joinHalves(marks.high2[i], marks.low2[i])].map(argument).join(", ");
}

/** @param {{file: string, line: number}} site */
const siteOf = ({ file, line }) => file && `${baseName(file)}:${line}`;

/** @param {{file: string, line: number, kind: string}} site @returns {[string, string]} */
const originOf = (site) => (site.kind === "act" ? ["Of", site.file] : ["Source", siteOf(site)]);

/** @param {Profile} profile @param {number} span @param {StackOptions} options */
export function describeSpan(profile, span, options) {
  const { spans, sites, names, samples, labels } = profile.data;
  const call = profile.sampleOfCall(span);
  const site = sites[spans.site[span]];
  return [
    heading(names[site.name], spanLength(profile, span)),
    facts([
      [spans.thread[span] < 0 ? "Ended" : "Began", instant(spans.begin[span])],
      [site.kind === "act" ? "Result" : "Argument", argumentsOf(profile, "spans", span)],
      ["Label", labels[spans.label[span]]],
      ["Thread", threadName(profile, spans.thread[span])],
      spans.endThread[span] !== spans.thread[span] && ["Ended on", threadName(profile, spans.endThread[span])],
      originOf(site),
    ]),
    call >= 0 && stackList(profile, samples.stack[call], options),
  ];
}

/** @param {Profile} profile @param {"marks" | "counters"} kind @param {number} i @param {StackOptions} options */
export function describeInstant(profile, kind, i, options) {
  const { [kind]: instants, sites, names } = profile.data;
  const site = sites[instants.site[i]];
  return [
    heading(names[site.name], instant(instants.time[i])),
    facts([
      [kind === "marks" ? "Arguments" : "Value", argumentsOf(profile, kind, i)],
      ["Thread", threadName(profile, instants.thread[i])],
      originOf(site),
    ]),
    stackList(profile, instants.stack[i], options),
  ];
}
