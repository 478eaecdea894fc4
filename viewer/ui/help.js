/** The list of keys and gestures. */
import { facts, make, showDialog } from "#ui/dom.js";

/** @type {Record<string, [string, string][]>} */
const HELP = {
  Anywhere: [
    ["1 to 8", "Open a tab"],
    ["/", "Search"],
    ["i", "Invert the stacks"],
    ["f", "Focus on the chosen function"],
    ["Ctrl+c", "Copy its name"],
    ["m", "Next measure: CPU, off-CPU, wall time"],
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
