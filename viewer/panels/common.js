/** What several panels have in common: columns, the bar for the chosen function, and empty states. */
import { sumOf } from "#model/arrays.js";
import { amount, functionName } from "#ui/describe.js";
import { button, emptyState, make } from "#ui/dom.js";
import { baseName, percent, weight } from "#ui/format.js";
import { showTransforms } from "#ui/transforms.js";

/** @typedef {import("#model/session.js").Session} Session */

/** A share, over a bar of that length. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
  const cell = make("span", "share", percent(part, whole));
  cell.style.setProperty("--share", `${whole ? (100 * part) / whole : 0}%`);
  return cell;
}

/**
 * Two columns: an amount, and its share of the selection.
 * @template Row
 * @param {Session} session @param {string} title @param {(row: Row) => number} amountOf @param {"descending"} [sort]
 * @returns {import("#ui/table.js").Column<Row>[]}
 */
export function weightColumns(session, title, amountOf, sort) {
  return [
    { title, width: "var(--figure)", className: "number", sort, cell: (row) => amount(amountOf(row), session.metric) },
    { title: "", width: "60px", className: "number", cell: (row) => amountOf(row) > 0 && shareCell(amountOf(row), session.weights.total[0]) },
  ];
}

/** @template Row @param {Session} session @param {(row: Row) => number} funcOf @returns {import("#ui/table.js").Column<Row>} */
export function binaryColumn({ profile }, funcOf) {
  /** @param {string} path */
  const cell = (path) => make("span", { title: path }, baseName(path));
  return { title: "Binary", width: "var(--binary)", className: "muted binary", cell: (row) => cell(profile.binaryOf(funcOf(row))) };
}

/** The chosen function, with the ways to learn more of it. @param {Session} session @param {string} hint for when there is none */
export function functionBar(session, hint, func = session.state.func) {
  const { profile, metric, state } = session;
  if (func < 0) return [make("span", "muted", hint)];
  const { self, total } = session.byFunction;
  /** @param {string} label @param {number} value */
  const figure = (label, value) =>
    make("span", "", `${label} `, make("b", "", weight(value, metric)), ` ${percent(value, session.weights.total[0])}`);
  return [
    functionName(profile, func),
    make("span", "muted", baseName(profile.binaryOf(func))),
    figure("In all stacks: total", total[func]),
    figure("self", self[func]),
    make("span", "actions",
      button("Focus", "Merge all its calls into one flame graph (f)", () => session.focusOn(func), "link"),
      button("Transform", "Merge it, drop it, or collapse its recursion or its library", () => showTransforms(session, func), "link"),
      state.tab !== "functions" && button("Callers", "And callees", () => session.set({ func, tab: "functions", search: "" }), "link"),
      state.tab !== "source" && button("Source", "", () => session.set({ func, tab: "source" }), "link")),
  ];
}

/** @param {Session} session @param {string} what */
export function nothingSelected(session, what) {
  return emptyState(`No ${what} in this selection`, button("Clear the selection", "", () => session.clearSelection(), "link"));
}

/** @param {import("#model/state.js").Store} session */
export function nothingFound(session) {
  return emptyState(`Nothing matches “${session.state.search}”`, button("Clear the search", "", () => session.set({ search: "" }), "link"));
}

/** @param {string} what */
export const noTimes = (what) =>
  emptyState(`This file has no ${what}`, "It holds only sums of stacks, as folded text does: no times, waits, signposts or code.");

/** @param {Session} session @param {string} what */
export function noSignposts({ data }, what) {
  if (data.holdsSums) return noTimes(what);
  if (data.filtered) return emptyState(`This page has no ${what}`, "The recording has none, or the filters that the page was written with left them out.");
  return emptyState(
    `This recording has no ${what}`,
    "Put ",
    make("code", "", 'WM_SCOPE("request");'),
    " from ",
    make("code", "", "<waymark/signpost.h>"),
    " in the program and record it again, to see each request and why the slow ones were slow.",
  );
}

/** For the panels that show weighted stacks. @param {Session} session */
export function whyNoStacks(session) {
  const { metric, weights, profile } = session;
  if (weights.total[0] > 0 || weights.sampleCount > 0) return null;
  if (session.transforms.some((transform) => transform[0] === "D") && sumOf(weights.byThread) > 0)
    return emptyState("All stacks here are dropped", button("Undo the transforms", "", () => session.set({ transforms: [] }), "link"));
  if (metric.heap === "live" && !session.state.range)
    return emptyState("Nothing is live at the end", "Select a range to see what was live at its end. Leaked has what processes held when they exited.");
  if (metric.heap) return session.isFiltered ? nothingSelected(session, `${metric.label.toLowerCase()} bytes`) : emptyState("No such blocks", `${metric.title}: none.`);
  if (!session.isFiltered) return emptyState("No samples", "The program may have ended before the first sample, or a filter left none.");
  const empty = nothingSelected(session, metric.waits ? "waits" : "samples");
  if (!metric.waits && profile.metrics.some(({ waits }) => waits))
    empty.append(make("p", "", "Threads that wait are not sampled. ", button("Show wall time", "", () => session.set({ metric: "wall" }), "link")));
  return empty;
}

/** For the flame graph and the call tree, which may have a function in focus. @param {Session} session */
export function whyNoCalls(session) {
  const { focus } = session.state;
  if (focus < 0 || session.calls.total) return whyNoStacks(session);
  return emptyState(`${session.profile.functions[focus].name} is not in this selection`, button("Show all functions", "", () => session.focusOn(-1), "link"));
}
