/** Functions, stacks and signposts in words, for tooltips, tables and side panes alike. */
import { INTERRUPT, STATES, joinHalves } from "#model/data.js";
import { counterValue } from "#model/signposts.js";
import { palette } from "#ui/colors.js";
import { button, facts, make, swatch } from "#ui/dom.js";
import { argument, baseName, count, duration, instant, threadLabel, weight } from "#ui/format.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {{limit?: number, onChoose?: (func: number) => void}} StackOptions */

/** Rounded, with the exact figure on hover; nothing for zero. @param {number} value @param {{isTime: boolean}} metric */
export const amount = (value, metric) =>
  value > 0 && make("data", { value: String(value), title: metric.isTime ? `${count(value)} ns` : "" }, weight(value, metric));

/** @param {string} title @param {string} figure */
export function heading(title, figure = "") {
  return make("h3", "", make("span", "", title), make("b", "", figure));
}

/** @param {Profile} profile @param {number} func @param {{functions: Uint8Array} | null} [matches] */
export function functionName({ functions }, func, matches) {
  const { name } = functions[func];
  const text = matches?.functions[func] ? make("mark", "", name) : name;
  return make("span", { className: "function", title: name }, swatch(palette().ofFunction(functions[func])), text);
}

/** @param {Profile} profile @param {number} name */
export const signpostName = ({ data: { names } }, name) =>
  make("span", { title: names[name] }, swatch(palette().ofSignpost(name)), names[name]);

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
    const label = onChoose ? button(name, name, () => onChoose(func), "link") : make("span", "", name);
    return make("li", kind, label, make("small", "", inlined ? `inlined, ${place}` : place));
  });
  if (frames.length > limit) items.push(make("li", "", make("small", "", `and ${frames.length - limit} more`)));
  return items.length > 0 && make("ol", "stack", ...items);
}

/** @param {Profile} profile @param {number} thread */
export const threadName = ({ data }, thread) => (thread < 0 ? "" : threadLabel(data.threads[thread]));

/** @param {Profile} profile @param {number} stretch */
export function wakerName(profile, stretch) {
  const thread = profile.data.stretches.wakerThread[stretch];
  return thread === INTERRUPT ? "an interrupt" : threadName(profile, thread);
}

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
  const { length, state, stack, wakerStack } = profile.data.stretches;
  const waker = wakerName(profile, stretch);
  return [
    heading(STATES[state[stretch]], duration(length[stretch])),
    stackList(profile, stack[stretch], options),
    waker && make("h4", "", `Woken by ${waker}`),
    stackList(profile, wakerStack[stretch], options),
  ];
}

/** @param {Profile} profile @param {number} span */
export function spanLength({ data: { spans }, signposts }, span) {
  if (signposts.isWhole(span)) return duration(spans.length[span]);
  return spans.thread[span] < 0 ? "began earlier" : "never ended";
}

/** @param {Profile} profile @param {"spans" | "marks" | "counters"} kind @param {number} i */
export function argumentsOf({ data: { spans, marks, counters } }, kind, i) {
  if (kind === "counters") return String(counterValue(counters, i));
  if (kind === "spans") return spans.thread[i] < 0 ? "" : argument(joinHalves(spans.high[i], spans.low[i]));
  return [joinHalves(marks.high[i], marks.low[i]), joinHalves(marks.high2[i], marks.low2[i])].map(argument).join(", ");
}

/** @param {{file: string, line: number}} site */
const siteOf = ({ file, line }) => file && `${baseName(file)}:${line}`;

/** @param {{file: string, line: number, isAct: boolean}} site @returns {[string, string]} */
const originOf = (site) => (site.isAct ? ["Of", site.file] : ["Source", siteOf(site)]);

/** @param {Profile} profile @param {number} span */
export function describeSpan(profile, span) {
  const { spans, sites, names } = profile.data;
  const site = sites[spans.site[span]];
  return [
    heading(names[site.name], spanLength(profile, span)),
    facts([
      [spans.thread[span] < 0 ? "Ended" : "Began", instant(spans.begin[span])],
      [site.isAct ? "Result" : "Argument", argumentsOf(profile, "spans", span)],
      ["Thread", threadName(profile, spans.thread[span])],
      spans.endThread[span] !== spans.thread[span] && ["Ended on", threadName(profile, spans.endThread[span])],
      originOf(site),
    ]),
  ];
}

/** @param {Profile} profile @param {"marks" | "counters"} kind @param {number} i */
export function describeInstant(profile, kind, i, limit = Infinity) {
  const { [kind]: instants, sites, names } = profile.data;
  const site = sites[instants.site[i]];
  return [
    heading(names[site.name], instant(instants.time[i])),
    facts([
      [kind === "marks" ? "Arguments" : "Value", argumentsOf(profile, kind, i)],
      ["Thread", threadName(profile, instants.thread[i])],
      originOf(site),
    ]),
    stackList(profile, instants.stack[i], { limit }),
  ];
}
