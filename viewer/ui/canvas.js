/** A canvas that is drawn in CSS pixels and stays sharp on any screen. */
import { make } from "#ui/dom.js";
import { shortened } from "#ui/format.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** With room for fewer characters, a name keeps only its beginning. */
const SHORTEST_WITH_END = 12;

export class Surface {
  /** @param {string} description for those who cannot see it */
  constructor(description) {
    this.element = make("canvas", { role: "img", ariaLabel: description });
    this.pen = /** @type {Pen} */ (this.element.getContext("2d"));
  }

  /** Clears it at this size. @param {number} width @param {number} height @param {string} font */
  begin(width, height, font) {
    const { element, pen } = this;
    element.width = Math.round(width * devicePixelRatio);
    element.height = Math.round(height * devicePixelRatio);
    element.style.width = `${width}px`;
    element.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${font}`;
    // No ligatures, which would turn the x of 0x10 into a times sign.
    pen.textRendering = "optimizeSpeed";
    pen.textBaseline = "middle";
    return pen;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const box = this.element.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }
}

/**
 * Fills a column for each pixel, downwards from base or, for a negative height, upwards. Heights are
 * rounded to the screen's pixels, so that many columns go as one.
 * @param {Pen} pen @param {number} width @param {number} base @param {(x: number) => number} heightAt
 */
export function fillColumns(pen, width, base, heightAt) {
  const ratio = devicePixelRatio;
  for (let x = 0, left = 0, last = 0; x <= width; x++) {
    const height = x < width ? Math.round(heightAt(x) * ratio) / ratio : 0;
    if (height === last) continue;
    if (last) pen.fillRect(left, base, x - left, last);
    [left, last] = [x, height];
  }
}

/**
 * Writes as much of text as fits in width.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {number} width
 */
export function writeFitted(pen, text, x, y, width) {
  if (width < 20) return;
  let length = Math.min(text.length, Math.ceil(width / 3));
  while (length > 1) {
    const shown = length < SHORTEST_WITH_END && length < text.length ? `${text.slice(0, length)}…` : shortened(text, length);
    const needed = pen.measureText(shown).width;
    if (needed <= width) return pen.fillText(shown, x, y);
    length = Math.min(length - 1, Math.floor((length * width) / needed));
  }
}
