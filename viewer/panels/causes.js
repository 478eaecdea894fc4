/** Why the slow spans were slow, as `waymark explain` found. */
import { button, make, swatch } from "#ui/dom.js";
import { count, duration, percent, plural, roundDuration } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/data.js").Tail} Tail */
/** @typedef {import("#model/data.js").Finding} Finding */

/** Smaller findings are summed as "all other causes". */
const LEAST_SHARE = 0.01;
const [MOST_FRAMES, CALLERS_SHOWN] = [7, 2];

/**
 * A stack in a line: recursion as one frame, the kernel as one, and the rest from near the stressed.
 * @param {import("#model/data.js").NamedStack} stack @param {string} [stressed]
 */
function shorten(stack, stressed) {
  const user = stack.filter(([name, inKernel], i) => !inKernel && name !== stack[i - 1]?.[0]).map(([name]) => name);
  const kernel = stack.findLast(([name, inKernel]) => inKernel && !name.includes("schedule"));
  const at = user.findLastIndex((name) => name === stressed);
  const names = user.slice(Math.max(0, at < 0 ? user.length - MOST_FRAMES : at - CALLERS_SHOWN));
  if (names.length > MOST_FRAMES + 1) names.splice(MOST_FRAMES - 2, names.length - MOST_FRAMES, "…");
  if (kernel) names.push(`[kernel] ${kernel[0]}`);
  return names.length ? names : ["[stack unknown]"];
}

/** @param {import("#model/data.js").NamedStack} stack @param {string} [stressed] */
function stackLine(stack, stressed) {
  const parts = shorten(stack, stressed).flatMap((name, i) => [i > 0 && " › ", name === stressed ? make("b", "", name) : name]);
  return make("span", { title: stack.map(([name]) => name).join("\n") }, ...parts);
}

/** Every wake-up ends in the same kernel function. @param {import("#model/data.js").NamedStack} stack */
function withoutKernel(stack) {
  const user = stack.filter(([, inKernel]) => !inKernel);
  return user.length ? user : stack;
}

/** @param {Session} session @param {Finding} finding */
function details(session, { kind, name, causes, waker, example }) {
  const byInterrupt = waker?.comm === "[interrupt]";
  const lines = causes.map(({ stack }) => String(shorten(stack, name)));
  // A thread loses the CPU wherever it happens to be, so that stack says nothing.
  const distinct = kind === "runnable" ? [] : causes.filter((_, i) => lines.indexOf(lines[i]) === i);
  return [
    ...distinct.map(({ stack }, i) => make("p", "", make("i", "", i ? "and in" : "chiefly in"), stackLine(stack, name))),
    waker && make("p", "", make("i", "", `${percent(waker.share, 1)} woken by`),
      byInterrupt ? "an interrupt: a timer, a disk or the network" : make("span", "", "thread ", make("b", "", waker.comm), " in ", stackLine(withoutKernel(waker.stack)))),
    example >= 0 && make("p", "", make("i", ""), button("Select the span with most of it", "", () => session.goToSpan(example), "link")),
  ];
}

/** @param {number} extra @param {number} whole @param {string} color @param {...import("#ui/dom.js").Child} label */
function line(extra, whole, color, ...label) {
  const meter = make("span", "meter");
  meter.style.background = `linear-gradient(to right, ${color} ${(100 * extra) / whole}%, var(--faded) 0)`;
  return [make("b", "number", make("data", { value: String(extra) }, duration(extra))), make("span", "number", percent(extra, whole)), meter, make("span", "", ...label)];
}

/** @param {Session} session @param {Finding} finding @param {number} whole @param {boolean} open */
function findingItem(session, finding, whole, open) {
  const { kind, name, origin, extra, margin, shared, spans } = finding;
  const color = { cpu: "var(--running)", runnable: "var(--runnable)" }[kind] ?? "var(--muted)";
  const remarks = [origin, kind === "cpu" && `± ${duration(margin)}`, shared ? "shared with overlapping spans" : `in ${plural(spans, "span")}`];
  const label = [swatch(color), `${kind} `, make("b", "", name), make("small", "", remarks.filter(Boolean).join(", "))];
  return make("details", { open }, make("summary", "cause", ...line(extra, whole, color, ...label)), ...details(session, finding));
}

/** @param {Session} session @param {Tail} tail */
export function describeTail(session, { threshold, slow, typical, findings, unexplained, notes }) {
  const difference = slow.mean - typical.mean;
  const whole = difference > 0 ? difference : slow.mean;
  const shown = findings.filter(({ extra }) => extra >= LEAST_SHARE * whole);
  const others = shown.reduce((rest, { extra }) => rest - extra, difference - unexplained);
  /** @param {number} extra @param {string} label */
  const remainder = (extra, label) => make("div", "cause muted", ...line(extra, whole, "var(--line)", label));
  return [
    make("p", "verdict",
      make("b", "", plural(slow.count, "span")), ` over ${roundDuration(threshold)} took `, make("b", "", duration(slow.mean)), slow.count > 1 ? " on average. " : ". ",
      typical.count ? `The other ${count(typical.count)} took ${duration(typical.mean)}. The extra ${duration(difference)} went to:` : "There is no typical one to compare with."),
    ...shown.map((finding, i) => findingItem(session, finding, whole, i < 2)),
    others !== 0 && remainder(others, "all other causes"),
    remainder(unexplained, "unexplained"),
    ...notes.split("\n").map((note) => note && make("p", "muted note", note)),
  ];
}
