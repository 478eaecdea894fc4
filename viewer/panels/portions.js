/** Lines that divide a time by where it went, for origins and for locks. */
import { BLOCKED, KINDS, RUNNABLE, RUNNING, THROTTLED } from "#model/data.js";
import { make, swatch } from "#ui/dom.js";
import { duration, percent, shortened } from "#ui/format.js";

/** @typedef {import("#model/profile.js").Profile} Profile */

const [MOST_FRAMES, LONGEST_NAME] = [7, 60];
const COLORS = { [RUNNING]: "running", [BLOCKED]: "muted", [RUNNABLE]: "runnable", [THROTTLED]: "slow" };

/** @param {number} kind */
const colorOf = (kind) => `var(--${COLORS[kind] ?? "blocked"})`;

/** A caveat for a page that was written with only some threads. @param {Profile} profile */
export function threadsLeftOut({ data: { scope } }) {
  const text = "This page lacks what the threads that its filters left out did. Their time shows as unknown, or as the wait for them.";
  return [scope.pids, scope.tids, scope.comms].some((some) => some.length) && make("p", "caveat note", text);
}

/** @param {number} kind */
export const kindLabel = (kind) => make("span", "kind", swatch(colorOf(kind)), `${KINDS[kind]} `);

/**
 * A time, with its share as a figure and as a bar.
 * @param {"div" | "summary"} tag @param {number} time @param {number} whole @param {number} kind -1 for a remainder
 * @param {...import("#ui/dom.js").Child} label
 */
export function portion(tag, time, whole, kind, ...label) {
  const meter = make("span", "meter");
  meter.style.background = `linear-gradient(to right, ${colorOf(kind)} ${(100 * time) / whole}%, var(--faded) 0)`;
  const figure = make("b", "number", make("data", { value: String(time) }, duration(time)));
  return make(tag, kind < 0 ? "portion muted" : "portion", figure, make("span", "number", percent(time, whole)), meter, make("span", "", ...label));
}

/** A stack's innermost frames in a line, with recursion as one. @param {Profile} profile @param {number} node @param {number} stressed a function */
export function stackLine({ tree, functions }, node, stressed = -1) {
  const path = [];
  for (; node > 0; node = tree.parent[node]) if (tree.func[node] !== path.at(-1)) path.push(tree.func[node]);
  path.reverse();
  const own = path.slice(Math.max(0, path.findIndex((func) => !functions[func].inLibrary && functions[func].name !== "_start")));
  const parts = own.slice(-MOST_FRAMES).flatMap((func, i) => {
    const name = shortened(functions[func].name, LONGEST_NAME);
    return [i ? " › " : own.length > MOST_FRAMES && "… › ", func === stressed ? make("b", "", name) : name];
  });
  return make("span", { title: path.map((func) => functions[func].name).join("\n") }, ...(parts.length ? parts : ["[stack unknown]"]));
}
