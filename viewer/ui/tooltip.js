/** The one tooltip, which follows the pointer and stays inside the window. */
import { fill, make } from "#ui/dom.js";

const GAP = 14;
const tooltip = make("div", { className: "tooltip", role: "tooltip", hidden: true });

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {(event: PointerEvent) => import("#ui/dom.js").Child[] | null} describe
 */
export function attachTooltip(element, describe) {
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("pointermove", (event) => {
    const content = event.buttons ? null : describe(event);
    tooltip.hidden = !content;
    if (!content) return;
    if (!tooltip.isConnected) document.body.append(tooltip);
    fill(tooltip, ...content);
    const x = place(event.clientX, tooltip.offsetWidth, innerWidth);
    const y = place(event.clientY, tooltip.offsetHeight, innerHeight);
    tooltip.style.transform = `translate(${x}px, ${y}px)`;
  });
}

/** @param {number} pointer @param {number} size @param {number} room */
function place(pointer, size, room) {
  return pointer + GAP + size < room ? pointer + GAP : Math.max(0, pointer - GAP - size);
}
