/** Colours for canvases: the style sheet's own, and one for each function and span name. */
import { remember } from "#model/arrays.js";
import { theme } from "#ui/theme.js";

/** Hues for binaries, the busiest first. Orange is kept for the kernel, and red for trouble. */
const BINARY_HUES = [245, 155, 305, 100, 200, 345, 275, 130];
const SPAN_HUES = [290, 190, 345, 95, 250, 140, 45, 320, 220];
const KERNEL_HUE = 62;

class Palette {
  /** @type {Map<import("#model/profile.js").Func, string>} */
  #functions = new Map();

  /** Reads the theme that is in force. */
  constructor() {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const read = (name) => style.getPropertyValue(`--${name}`).trim();
    this.dark = theme() === "dark";
    this.font = read("font");
    this.text = read("text");
    this.muted = read("muted");
    this.line = read("line");
    this.surface = read("surface");
    this.faded = read("faded");
    this.accent = read("accent");
    this.match = read("match");
    this.onMatch = read("on-match");
    this.cpu = read("cpu");
    this.kernel = read("kernel");
    this.slow = read("slow");
    /** By the state's name. @type {Record<string, string>} */
    this.states = { running: read("running"), runnable: read("runnable"), blocked: read("blocked") };
    this.signposts = SPAN_HUES.map((hue) => this.tint(hue, this.dark ? 1.5 : -1, 1.3));
  }

  /** @param {number} hue @param {number} shade from -1 to 1 */
  tint(hue, shade = 0, strength = 1) {
    const lightness = (this.dark ? 0.45 : 0.84) + shade * 0.04;
    return `oklch(${lightness} ${0.085 * strength} ${hue})`;
  }

  /** @param {import("#model/profile.js").Func} func */
  ofFunction(func) {
    let color = this.#functions.get(func);
    if (!color) this.#functions.set(func, (color = this.#choose(func)));
    return color;
  }

  /** The hue tells the binary; neighbours differ a little. @param {import("#model/profile.js").Func} func */
  #choose(func) {
    if (func.kind === "cut") return this.tint(20, -1, 1.5);
    if (func.kind === "runnable") return this.tint(85, 0, 1.6);
    if (func.kind === "blocked" || func.kind === "unknown") return this.tint(260, 0, 0.15);
    const hash = hashOf(func.name);
    const hue = func.kind === "kernel" ? KERNEL_HUE : BINARY_HUES[(func.rank ?? 0) % BINARY_HUES.length];
    return this.tint(hue + (hash % 37) - 18, ((hash >>> 8) % 21) / 10 - 1);
  }

  /** @param {number} name an index of the profile's signpost names */
  ofSignpost(name) {
    return this.signposts[name % SPAN_HUES.length];
  }
}

const paletteFor = remember((/** @type {unknown} */ _theme) => new Palette());

/** @typedef {Palette} Colors */
/** That of the theme in force. */
export const palette = () => paletteFor(theme());

/** @param {string} text */
function hashOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 0;
}
