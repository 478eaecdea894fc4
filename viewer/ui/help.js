/** The list of keys and gestures. */
import { facts, make, showDialog } from "#ui/dom.js";

/** @type {Record<string, [string, string][]>} */
const HELP = {
  Anywhere: [
    ["1 to 9, p", "Open a tab"],
    ["/", "Search, for text or else a regular expression"],
    ["i", "Invert the stacks"],
    ["f", "Focus on the chosen function"],
    ["Ctrl+c", "Copy its name"],
    ["M, D", "Merge it into its callers; drop its stacks"],
    ["R, L", "Collapse its recursion; collapse its library"],
    ["Space", "Show its name, or a table's row, whole"],
    ["m", "Next measure"],
    ["t", "Light or dark"],
    ["Esc", "Undo the zoom, the search or the selection"],
  ],
  "Timeline and stack chart": [
    ["Drag", "Select a range"],
    ["Click", "Select a span, or by its name a thread"],
    ["w, s, Ctrl+wheel", "Zoom in and out"],
    ["a, d, Shift+drag", "Pan"],
    ["z, 0", "Zoom to the selection; to everything"],
    ["r", "Select the range in view"],
  ],
  "Flame graph and tables": [
    ["Arrows", "Move, fold and unfold"],
    ["Enter, double click", "Zoom to a frame; open a function's source; go to a row's time"],
    ["*", "Unfold all of a subtree"],
  ],
};

export function showHelp() {
  const sections = Object.entries(HELP).flatMap(([title, keys]) => [make("h4", "", title), facts(keys)]);
  showDialog("Keys and gestures", make("div", "keys", ...sections));
}
