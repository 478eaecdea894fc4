/** The transforms of model/shape.js in words, and the dialog that offers them. */
import { button, facts, make, showDialog } from "#ui/dom.js";
import { baseName } from "#ui/format.js";

/** By letter, which is also the key. @type {Record<string, {label: string, meaning: string, done: string}>} */
export const TRANSFORMS = {
  M: { label: "Merge", meaning: "Take it out of every stack. Its own time goes to its callers.", done: "Merged" },
  R: { label: "Collapse recursion", meaning: "Make its nested calls one with the outermost.", done: "No recursion in" },
  L: { label: "Collapse its library", meaning: "Make one frame of each run of calls in its binary.", done: "Collapsed" },
  D: { label: "Drop", meaning: "Leave out every stack that has it.", done: "Dropped" },
};

/** @param {import("#model/profile.js").Profile} profile @param {string} transform */
export function transformLabel(profile, transform) {
  const func = Number(transform.slice(1));
  return `${TRANSFORMS[transform[0]].done} ${transform[0] === "L" ? baseName(profile.binaryOf(func)) : profile.functions[func].name}`;
}

/** @param {import("#model/session.js").Session} session @param {number} func */
export function showTransforms(session, func) {
  /** @param {string} letter */
  const choose = (letter) => () => {
    dialog.close();
    session.transform(letter, func);
  };
  const choices = Object.entries(TRANSFORMS).map(([letter, { label, meaning }]) =>
    make("p", "transform", button(`${label} (${letter})`, "", choose(letter), "link"), meaning),
  );
  const dialog = showDialog("Transform the stacks", facts([["Function", session.profile.functions[func].name]]), ...choices);
}
