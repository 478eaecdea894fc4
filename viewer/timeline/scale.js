/** Between time and pixels. */

export class Scale {
  /** @param {import("#model/state.js").Range} range @param {number} width */
  constructor([begin, end], width) {
    this.begin = begin;
    this.end = end;
    this.width = Math.max(1, Math.floor(width));
    this.perPixel = (end - begin) / this.width;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.begin) / this.perPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.begin + x * this.perPixel;
  }

  /** A round distance between ticks that are at least this far apart. @param {number} pixels */
  step(pixels) {
    const least = Math.max(1, pixels * this.perPixel);
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  }

  /** @param {number} step */
  ticks(step) {
    const first = Math.ceil(this.begin / step);
    return Array.from({ length: Math.floor(this.end / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  /** Adds to each pixel the share of it that this time covers. @param {Float32Array} pixels @param {number} begin @param {number} end */
  cover(pixels, begin, end) {
    const left = Math.max(0, this.x(begin));
    const right = Math.min(this.width, this.x(end));
    for (let x = Math.floor(left); x < right; x++) pixels[x] += Math.min(x + 1, right) - Math.max(x, left);
  }
}
