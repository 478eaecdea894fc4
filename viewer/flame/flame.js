// @ts-check
// Zoom, search and tooltips for the flame graph of src/formats/flame/flame.c. It replaces the still
// picture with one drawn from the data, in which names only ever become text nodes.
"use strict";

/**
 * @typedef {object} Data
 * @property {number} top Pixels above the first row.
 * @property {number} row
 * @property {number} bottom
 * @property {boolean} nanoseconds Whether weights are times.
 * @property {boolean} bytes Whether they are sizes.
 * @property {boolean} complete Whether no frame was left out.
 * @property {number[][]} frames In depth-first order: depth, start, total, self, samples, colour,
 *   and the name and the note as indices of texts.
 * @property {string[]} texts
 */

/**
 * @typedef {object} Frame
 * @property {number} depth
 * @property {number} start The weight to its left.
 * @property {number} total
 * @property {number} self
 * @property {number} samples
 * @property {string} colour
 * @property {string} name
 * @property {string} note
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 * @property {boolean} matches
 */

const MIN_WIDTH = 0.3;
const CHARACTER_WIDTH = 7.25;
const HELP = "Click or Enter: zoom  ·  Arrows: move  ·  Backspace: zoom out  ·  /: search  ·  Esc: reset";

/** @param {string} id */
const byId = (id) => /** @type {Element} */ (document.getElementById(id));

/**
 * Appends a new element. A tag that starts with "html:" is HTML; the rest are SVG.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes = {}, text = "") {
  const space = tag.startsWith("html:") ? "1999/xhtml" : "2000/svg";
  const element = document.createElementNS(`http://www.w3.org/${space}`, tag.replace("html:", ""));
  set(element, attributes);
  element.textContent = text;
  return parent.appendChild(element);
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/** @param {Data} data */
function linkFrames(data) {
  /** @type {Frame[]} */
  const path = [];
  return data.frames.map(([depth, start, total, self, samples, rgb, name, note]) => {
    const parent = path[depth - 1];
    const colour = `#${rgb.toString(16).padStart(6, "0")}`;
    const texts = { name: data.texts[name], note: data.texts[note] };
    path[depth] = { depth, start, total, self, samples, colour, ...texts, parent, children: [], matches: false };
    parent?.children.push(path[depth]);
    return path[depth];
  });
}

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const allFrames = linkFrames(data);
const root = allFrames[0];
const page = document.documentElement;
const canvas = byId("frames");
const outline = add(page, "rect", { id: "outline" });
page.append(byId("heading"));
const overlay = add(page, "foreignObject", { id: "overlay", width: "100%" });
const controls = add(overlay, "html:div", { id: "controls" });
const matched = add(controls, "html:span", { id: "matched", role: "status" });
const searchBox = /** @type {HTMLInputElement} */ (
  add(controls, "html:input", { type: "search", placeholder: "Search (text or regex)", "aria-label": "Search" })
);
const resetButton = add(controls, "html:button", {}, "Reset zoom");
add(overlay, "html:div", { id: "help" }, HELP);
const tooltip = /** @type {HTMLElement} */ (add(overlay, "html:div", { id: "tooltip", role: "status", hidden: "" }));

/** @type {WeakMap<EventTarget, Frame>} */
const frameOf = new WeakMap();
let zoomed = root;
let selected = root;

/**
 * @param {number} part
 * @param {number} whole
 */
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

/** @param {number} weight */
function amount(weight) {
  if (!data.nanoseconds && !data.bytes) return weight.toLocaleString("en");
  const step = data.bytes ? 1024 : 1000;
  const units = data.bytes ? ["B", "KiB", "MiB", "GiB"] : ["ns", "µs", "ms", "s"];
  let power = 0;
  while (power < 3 && weight >= step ** (power + 1)) power++;
  return `${(weight / step ** power).toFixed(power ? 2 : 0)} ${units[power]}`;
}

/**
 * Where a frame lies in the canvas. The callers of the zoomed frame fill the width.
 * @param {Frame} frame
 */
function boxOf(frame, whole = 0.98 * page.clientWidth) {
  const scale = whole / (zoomed.total || 1);
  const y = data.top + frame.depth * data.row;
  if (frame.depth <= zoomed.depth) return { x: 0, y, width: whole, height: data.row };
  return { x: (frame.start - zoomed.start) * scale, y, width: frame.total * scale, height: data.row };
}

/**
 * @param {Frame} frame
 * @param {ReturnType<typeof boxOf>} box
 */
function drawFrame(frame, box) {
  const faded = (searchBox.value ? !frame.matches : frame.depth < zoomed.depth) ? "faded" : "";
  const style = box.width < 3 ? `${faded} narrow` : faded;
  frameOf.set(add(canvas, "rect", { ...box, rx: 2, fill: frame.colour, class: style }), frame);

  const room = Math.floor((box.width - 6) / CHARACTER_WIDTH);
  if (room < 3) return;
  const label = frame.name.length > room ? `${frame.name.slice(0, room - 1)}…` : frame.name;
  add(canvas, "text", { x: box.x + 4, y: box.y + 14, class: faded }, label);
}

function draw() {
  const whole = 0.98 * page.clientWidth;
  const pending = [zoomed];
  let deepest = 0;

  canvas.replaceChildren();
  for (let caller = zoomed.parent; caller; caller = caller.parent) drawFrame(caller, boxOf(caller, whole));
  for (let frame; (frame = pending.pop()); ) {
    const box = boxOf(frame, whole);
    if (box.width < MIN_WIDTH) continue;
    drawFrame(frame, box);
    deepest = Math.max(deepest, frame.depth);
    for (const child of frame.children) pending.push(child);
  }
  set(page, { height: Math.max(innerHeight, data.top + (deepest + 1) * data.row + data.bottom) });
  resetButton.toggleAttribute("disabled", zoomed === root);
  hideTooltip();
  followScroll();
}

function followScroll() {
  set(byId("heading"), { transform: `translate(0 ${scrollY})` });
  set(overlay, { y: scrollY, height: innerHeight });
}

function hideTooltip() {
  tooltip.hidden = true;
  set(outline, { width: 0 });
}

/**
 * Outlines a frame, and describes it near a point of the window.
 * @param {Frame} frame
 * @param {number} x
 * @param {number} y
 */
function select(frame, x, y) {
  const box = boxOf(frame);
  const ofZoomed = zoomed !== root && frame.depth > zoomed.depth ? `, ${percent(frame.total, zoomed.total)} of the zoom` : "";
  const lines = [
    frame.name,
    frame.note,
    `total ${percent(frame.total, root.total)}${ofZoomed}: ${amount(frame.total)}, samples: ${frame.samples.toLocaleString("en")}`,
    `self ${percent(frame.self, root.total)}: ${amount(frame.self)}`,
  ];

  selected = frame;
  set(outline, { ...box, x: box.x + 0.01 * page.clientWidth, rx: 2 });
  tooltip.replaceChildren();
  for (const line of lines) add(tooltip, "html:div", {}, line);
  tooltip.hidden = false;
  const fitsBelow = y + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(x + 12, page.clientWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${fitsBelow ? y + 18 : y - 18 - tooltip.offsetHeight}px`;
}

/** @param {Frame | undefined} frame */
function moveTo(frame) {
  if (!frame) return;
  if (frame.depth <= zoomed.depth && frame !== zoomed) zoom(frame);
  const { x, y } = boxOf(frame);
  scrollTo(0, Math.min(y - data.top, Math.max(scrollY, y + data.row + data.bottom - innerHeight)));
  select(frame, x, y - scrollY + data.row / 2);
}

/** @param {Frame} frame */
function zoom(frame) {
  zoomed = selected = frame;
  draw();
}

/**
 * Text matches as it stands, since C++ names are full of what a regex would misread. Case counts
 * only if the query has capitals.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  const anyCase = query === query.toLowerCase();
  /** @param {string} name */
  const contains = (name) => (anyCase ? name.toLowerCase() : name).includes(query);
  if (data.texts.some(contains)) return contains;
  try {
    const pattern = new RegExp(query, anyCase ? "i" : "");
    return (name) => pattern.test(name);
  } catch {
    return contains;
  }
}

function search() {
  const matches = matcher(searchBox.value.trim());
  let weight = 0;
  let countedDepth = Infinity;

  // A match below another is already counted.
  for (const frame of allFrames) {
    frame.matches = frame !== root && matches(frame.name);
    if (frame.depth <= countedDepth) {
      countedDepth = frame.matches ? frame.depth : Infinity;
      weight += frame.matches ? frame.total : 0;
    }
  }
  const share = `${data.complete ? "" : "at least "}${percent(weight, root.total)} of all matched`;
  matched.textContent = searchBox.value ? share : "";
  draw();
}

/** @param {number} step */
function sibling(step) {
  const siblings = selected.parent?.children ?? [];
  return siblings[siblings.indexOf(selected) + step];
}

function reset() {
  searchBox.value = "";
  searchBox.blur();
  zoomed = selected = root;
  search();
}

/** @type {Record<string, () => void>} */
const keys = {
  ArrowUp: () => moveTo(selected.parent),
  ArrowDown: () => moveTo(selected.children[0]),
  ArrowLeft: () => moveTo(sibling(-1)),
  ArrowRight: () => moveTo(sibling(1)),
  Enter: () => zoom(selected),
  Backspace: () => zoom(zoomed.parent ?? root),
  Escape: reset,
  "/": () => searchBox.focus(),
};

addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key === "f" ? "/" : event.key;
  if (event.target === searchBox && key === "Enter") return searchBox.blur();
  if (event.altKey || !keys[key] || (controls.contains(document.activeElement) && key !== "Escape")) return;
  event.preventDefault();
  keys[key]();
});
canvas.addEventListener("click", (event) => zoom(frameOf.get(event.target ?? canvas) ?? zoomed));
addEventListener("mousemove", (event) => {
  const frame = frameOf.get(event.target ?? canvas);
  if (frame) select(frame, event.clientX, event.clientY);
  else hideTooltip();
});
resetButton.addEventListener("click", () => zoom(root));
searchBox.addEventListener("input", search);
addEventListener("scroll", followScroll);
addEventListener("resize", draw);
draw();
