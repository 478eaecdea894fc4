/** Spans' durations as bars. Both axes are logarithmic, or else the slow few could not be seen. */
import { clamp } from "#model/arrays.js";
import { percentile } from "#model/signposts.js";
import { Surface } from "#ui/canvas.js";
import { palette } from "#ui/colors.js";
import { heading } from "#ui/describe.js";
import { count, duration, plural, roundDuration } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [132, 18, 24, 56, 12];
const BAR = 9;

export class Histogram {
  /** The logarithms of the durations at the two ends. */
  range = [0, 1];
  counts = new Uint32Array(1);

  /** @param {(duration: number) => void} onChoose */
  constructor(onChoose) {
    this.surface = new Surface("Histogram of durations");
    this.element = this.surface.element;
    this.element.className = "histogram";
    this.element.addEventListener("click", (event) => onChoose(this.durationAt(this.barAt(event))));
    attachTooltip(this.element, (event) => {
      const bar = this.barAt(event);
      return [heading(`${duration(this.durationAt(bar))} to ${duration(this.durationAt(bar + 1))}`, plural(this.counts[bar], "span"))];
    });
  }

  /** @param {MouseEvent} event */
  barAt(event) {
    return clamp(Math.floor((this.surface.pointOf(event).x - LEFT) / BAR), 0, this.counts.length - 1);
  }

  /** Where a bar begins. @param {number} bar */
  durationAt(bar) {
    const [low, high] = this.range;
    return Math.round(10 ** (low + ((high - low) * bar) / this.counts.length));
  }

  /** In bars from the left. @param {number} ns */
  placeOf(ns) {
    const [low, high] = this.range;
    return ((Math.log10(Math.max(1, ns)) - low) / (high - low)) * this.counts.length;
  }

  /** @param {Float64Array} sorted not empty @param {number} threshold @param {number} width */
  draw(sorted, threshold, width) {
    this.range = [Math.log10(Math.max(1, sorted[0])) - 0.05, Math.log10(Math.max(1, sorted[sorted.length - 1])) + 0.05];
    this.counts = new Uint32Array(Math.max(1, Math.floor((width - LEFT - RIGHT) / BAR)));
    const slow = new Uint32Array(this.counts.length);
    for (const ns of sorted) {
      const bar = Math.floor(this.placeOf(ns));
      this.counts[bar]++;
      if (ns > threshold) slow[bar]++;
    }
    const colors = palette();
    const pen = this.surface.begin(width, HEIGHT, colors.font);
    const scale = (HEIGHT - TOP - BOTTOM) / Math.log1p(Math.max(...this.counts));
    pen.translate(LEFT, HEIGHT - BOTTOM);
    this.paintAxis(pen);
    this.paintCounts(pen, scale);
    this.counts.forEach((spans, bar) => {
      const height = Math.log1p(spans) * scale;
      pen.fillStyle = colors.cpu;
      pen.fillRect(bar * BAR, 0, BAR - 1, -height);
      pen.fillStyle = colors.slow;
      if (slow[bar]) pen.fillRect(bar * BAR, 0, BAR - 1, (-height * slow[bar]) / spans);
    });
    this.paintMarkers(pen, [[threshold, `slow: over ${roundDuration(threshold)}`, colors.slow], [percentile(sorted, 500), "median", colors.muted]]);
  }

  /** @param {import("#ui/canvas.js").Pen} pen */
  paintAxis(pen) {
    const colors = palette();
    const [low, high] = this.range;
    const factors = high - low > 1.5 ? [1, 2, 5] : high - low > 0.4 ? [1, 1.5, 2, 3, 5, 7] : Array.from({ length: 45 }, (_, i) => 1 + i / 5);
    let free = -Infinity;
    pen.fillStyle = colors.line;
    pen.fillRect(0, 0, this.counts.length * BAR, 1);
    pen.textAlign = "center";
    pen.fillStyle = colors.muted;
    for (let power = Math.floor(low); power <= high; power++)
      for (const ns of factors.map((factor) => factor * 10 ** power)) {
        const x = Math.round(this.placeOf(ns) * BAR);
        if (x < Math.max(free, 12) || x > this.counts.length * BAR - 12) continue;
        pen.fillRect(x, 1, 1, 4);
        pen.fillText(roundDuration(ns), x, 14);
        free = x + 52;
      }
  }

  /** A line for each power of ten shows that heights are logarithmic. @param {import("#ui/canvas.js").Pen} pen @param {number} scale */
  paintCounts(pen, scale) {
    const colors = palette();
    let free = 0;
    pen.textAlign = "right";
    for (let spans = 1; spans <= Math.max(...this.counts); spans *= 10) {
      const height = Math.round(Math.log1p(spans) * scale);
      if (height < free) continue;
      pen.fillStyle = colors.line;
      pen.fillRect(0, -height, this.counts.length * BAR, 1);
      pen.fillStyle = colors.muted;
      pen.fillText(count(spans), -6, -height);
      free = height + 13;
    }
  }

  /** One that would overlap the first is left out. @param {import("#ui/canvas.js").Pen} pen @param {[number, string, string][]} markers */
  paintMarkers(pen, markers) {
    const places = markers.map(([ns]) => Math.round(this.placeOf(ns) * BAR));
    markers.forEach(([ns, label, color], i) => {
      const x = places[i];
      if (!(ns > 0) || (i > 0 && Math.abs(x - places[0]) < 50)) return;
      const toLeft = i > 0 ? x > 60 : x > this.counts.length * BAR - 130;
      pen.fillStyle = color;
      pen.textAlign = toLeft ? "right" : "left";
      pen.fillRect(x, 0, 1, BOTTOM - HEIGHT + 2);
      pen.fillText(label, x + (toLeft ? -5 : 5), BOTTOM - HEIGHT + 8);
    });
  }
}
