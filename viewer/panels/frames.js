/** A function's box, as the flame graph and the stack chart both draw it. */
import { writeFitted } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { baseName } from "#ui/format.js";

export const ROW = 19;

/** Code without names is told apart by its binary. @param {import("#model/profile.js").Profile} profile @param {number} func */
function labelOf(profile, func) {
  const [{ name }, binary] = [profile.functions[func], profile.binaryOf(func)];
  return name === "[unknown]" && binary && binary !== name ? `${name} in ${baseName(binary)}` : name;
}

/** @typedef {{x: number, y: number, width: number, faded?: boolean, hasCursor?: boolean}} Box */

/** @param {import("#ui/canvas.js").Pen} pen @param {import("#model/session.js").Session} session @param {number} func @param {Box} box */
export function paintFrame(pen, session, func, box) {
  paintBox(pen, session, func, labelOf(session.profile, func), palette().ofFunction(session.profile.functions[func]), box);
}

/**
 * @param {import("#ui/canvas.js").Pen} pen @param {{matches: Uint8Array | null, state: {func: number}}} choices
 * @param {number} func or -1 @param {string} label @param {string} color @param {Box} box
 */
export function paintBox(pen, { matches, state }, func, label, color, { x, y, width, faded, hasCursor }) {
  const colors = palette();
  const isMatch = Boolean(matches?.[func]);
  const inner = width > 2 ? width - 1 : width;
  pen.globalAlpha = isMatch ? 1 : matches ? 0.35 : faded ? 0.5 : 1;
  pen.fillStyle = isMatch ? colors.match : color;
  pen.fillRect(x, y, inner, ROW - 1);
  pen.globalAlpha = matches && !isMatch ? 0.6 : 1;
  pen.fillStyle = isMatch ? colors.onMatch : colors.text;
  writeFitted(pen, label, x + 4, y + ROW / 2, width - 8);
  pen.globalAlpha = 1;
  if (func < 0 || func !== state.func) return;
  pen.strokeStyle = hasCursor ? colors.text : colors.accent;
  pen.lineWidth = 1.5;
  pen.strokeRect(x + 0.75, y + 0.75, Math.max(0, inner - 1.5), ROW - 2.5);
}
