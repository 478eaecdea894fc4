/** Building elements. Strings only ever become text nodes, so no name can turn into markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/** Text of so many characters is not cut in the middle, and of longer text so many stay at the end. */
const SHORT = 20;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or just the class
 * @param {...Child} children
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {Child} label @param {string} title @param {() => void} onclick */
export function button(label, title, onclick, className = "") {
  return make("button", { type: "button", title, onclick, className }, label);
}

/** Text that loses its middle if there is no room, since long names differ at their ends. @param {string} text @param {"span" | "mark"} tag */
export function fitted(text, tag = "span") {
  const characters = [...text];
  const tail = characters.splice(characters.length - (text.length > SHORT ? Math.min(SHORT, Math.floor(characters.length / 3)) : 0)).join("");
  return make(tag, { className: "fitted", title: text }, make("span", "", characters.join("")), make("span", "", tail));
}

/** @param {string} color */
export function swatch(color) {
  const element = make("span", "swatch");
  element.style.background = color;
  return element;
}

/** What stands where there is nothing to show. @param {string} title @param {...Child} advice */
export function emptyState(title, ...advice) {
  return make("div", "empty", make("h2", "", title), make("p", "", ...advice));
}

/** @param {([string, Child] | false)[]} pairs those without a value are left out */
export function facts(pairs) {
  const items = pairs.flatMap((pair) =>
    pair && pair[1] ? [make("dt", "", pair[0]), make("dd", "", pair[1])] : [],
  );
  return make("dl", "facts", ...items);
}

/** It closes on Escape, or on a click outside it. @param {string} title @param {...Child} content */
export function showDialog(title, ...content) {
  const close = () => dialog.close();
  const dialog = make("dialog", { ariaLabel: title }, make("div", "", make("h2", "", title, button("Close", "", close)), ...content));
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Runs the action for each key that has one, and keeps that key from everything else.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => unknown>} actions one that gives false declines
 */
export function bindKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (event.ctrlKey || event.metaKey || event.altKey || (typing && event.target !== element)) return;
    if (!Object.hasOwn(actions, event.key) || actions[event.key](event) === false) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/**
 * Follows the pointer that has just gone down. It counts as moved once it has gone a few pixels.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} onMove
 * @param {(event: PointerEvent, moved: boolean) => void} [onEnd]
 */
export function drag(down, onMove, onEnd) {
  const listening = new AbortController();
  const { signal } = listening;
  let moved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 3;
    if (moved) onMove(event);
  };
  /** @param {PointerEvent} event */
  const end = (event) => {
    listening.abort();
    onEnd?.(event, moved);
  };
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", end, { signal });
  addEventListener("pointercancel", end, { signal });
}
