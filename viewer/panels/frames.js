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

/**
 * @param {import("#ui/canvas.js").Pen} pen @param {import("#model/session.js").Session} session
 * @param {number} func -1 for a box that has a label instead
 * @param {{x: number, y: number, width: number, label?: string, faded?: boolean, hasCursor?: boolean}} box
 */
export function paintFrame(pen, { profile, matches, state }, func, { x, y, width, label, faded, hasCursor }) {
  const colors = palette();
  const isMatch = Boolean(matches?.functions[func]);
  const inner = width > 2 ? width - 1 : width;
  pen.globalAlpha = isMatch ? 1 : matches ? 0.35 : faded ? 0.5 : 1;
  pen.fillStyle = isMatch ? colors.match : func < 0 ? colors.line : colors.ofFunction(profile.functions[func]);
  pen.fillRect(x, y, inner, ROW - 1);
  pen.globalAlpha = matches && !isMatch ? 0.6 : 1;
  pen.fillStyle = isMatch ? colors.onMatch : colors.text;
  writeFitted(pen, label ?? labelOf(profile, func), x + 4, y + ROW / 2, width - 8);
  pen.globalAlpha = 1;
  if (func < 0 || func !== state.func) return;
  pen.strokeStyle = hasCursor ? colors.text : colors.accent;
  pen.lineWidth = 1.5;
  pen.strokeRect(x + 0.75, y + 0.75, Math.max(0, inner - 1.5), ROW - 2.5);
}
