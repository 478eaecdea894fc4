/** Above the tracks: the whole recording in small, with the part in view, and the time axis. */
import { remember, sumOf } from "#model/arrays.js";
import { measureActivity, peakOf } from "#timeline/activity.js";
import { paintActivity } from "#timeline/paint.js";
import { Scale } from "#timeline/scale.js";
import { Surface } from "#ui/canvas.js";
import { heading } from "#ui/describe.js";
import { drag, make, swatch } from "#ui/dom.js";
import { instant, plural } from "#ui/format.js";
import { attachTooltip } from "#ui/tooltip.js";

const OVERVIEW_HEIGHT = 22;
const AXIS_HEIGHT = 20;
const LOSS_REACH = 3;
export const TICK_SPACING = 100;

export class Ruler {
  /** How many records were lost, by pixel of the axis. */
  lostAt = new Float64Array(0);

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.overview = new Surface("All threads' activity over the whole recording");
    this.axis = new Surface("Time axis");
    this.overview.element.className = "overview";
    this.overview.element.title = "The whole recording. Drag to move the view, or to zoom in on a part";
    this.overview.element.addEventListener("pointerdown", (event) => this.dragView(event));
    this.element = make("div", "ruler", legend(session.profile), make("div", "", this.overview.element, this.axis.element));
    attachTooltip(this.axis.element, (event) => this.describeLosses(this.axis.pointOf(event).x));
    const threads = [...session.data.threads.keys()];
    this.activity = remember((/** @type {number} */ width, /** @type {unknown[]} */ ..._keys) =>
      measureActivity(session, threads, this.wholeScale(width)),
    );
  }

  /** @param {number} width */
  wholeScale(width) {
    return new Scale([this.session.data.begin, this.session.data.end], width);
  }

  /** @param {PointerEvent} down */
  dragView(down) {
    const { session, overview } = this;
    const whole = this.wholeScale(overview.element.clientWidth);
    const timeOf = (/** @type {PointerEvent} */ event) => whole.time(overview.pointOf(event).x);
    const [view, start] = [session.state.view, timeOf(down)];
    /** @param {PointerEvent} event */
    const move = (event) => {
      const time = timeOf(event);
      if (view) session.look(time - (view[1] - view[0]) / 2, time + (view[1] - view[0]) / 2);
      else session.look(Math.min(start, time), Math.max(start, time));
    };
    if (view) move(down);
    drag(down, move);
  }

  /** @param {Scale} scale @param {import("#ui/colors.js").Colors} palette */
  draw(scale, palette) {
    this.drawOverview(scale, palette);
    const pen = this.axis.begin(scale.width, AXIS_HEIGHT, palette.font);
    const step = scale.step(TICK_SPACING);
    for (const time of scale.ticks(step)) {
      const x = Math.round(scale.x(time));
      pen.fillStyle = palette.line;
      pen.fillRect(x, 4, 1, AXIS_HEIGHT);
      pen.fillStyle = palette.muted;
      pen.fillText(instant(time, step, scale.end), x + 5, AXIS_HEIGHT / 2 + 1);
    }
    this.paintLosses(pen, scale, palette);
  }

  /** Without these marks, a gap in the samples would pass for idleness. @param {import("#ui/canvas.js").Pen} pen @param {Scale} scale @param {import("#ui/colors.js").Colors} palette */
  paintLosses(pen, scale, palette) {
    const { time, count } = this.session.data.losses;
    this.lostAt = new Float64Array(scale.width + 1);
    time.forEach((when, i) => (this.lostAt[Math.floor(scale.x(when))] += count[i]));
    pen.fillStyle = palette.slow;
    this.lostAt.forEach((lost, x) => lost && pen.fillRect(x - LOSS_REACH, AXIS_HEIGHT - 4, 2 * LOSS_REACH, 4));
  }

  /** @param {number} x */
  describeLosses(x) {
    const lost = sumOf(this.lostAt.subarray(Math.max(0, x - LOSS_REACH - 1), x + LOSS_REACH + 2));
    return lost ? [heading(plural(lost, "lost record")), "Samples or switches are missing shortly before this time."] : null;
  }

  /** @param {Scale} view @param {import("#ui/colors.js").Colors} palette */
  drawOverview(view, palette) {
    const { session } = this;
    const scale = this.wholeScale(view.width);
    const pen = this.overview.begin(scale.width, OVERVIEW_HEIGHT, palette.font);
    const activity = this.activity(scale.width, session.sampledEvent, session.highlighted);
    paintActivity({ pen, palette, scale, session }, activity, peakOf([activity]), OVERVIEW_HEIGHT, OVERVIEW_HEIGHT - 3);
    if (!session.state.view) return;
    const left = Math.floor(scale.x(view.begin));
    const width = Math.max(2, Math.ceil(scale.x(view.end)) - left);
    pen.fillStyle = palette.surface;
    pen.globalAlpha = 0.65;
    pen.fillRect(0, 0, left, OVERVIEW_HEIGHT);
    pen.fillRect(left + width, 0, scale.width, OVERVIEW_HEIGHT);
    pen.globalAlpha = 1;
    pen.strokeStyle = palette.accent;
    pen.strokeRect(left + 0.5, 0.5, width - 1, OVERVIEW_HEIGHT - 1);
  }
}

/** Names only the colours that occur. @param {import("#model/profile.js").Profile} profile */
function legend({ data, inKernel }) {
  /** @type {Record<string, string>} */
  const colors = { samples: "cpu", lost: "slow" };
  /** @param {(string | false)[]} names */
  const line = (...names) =>
    make("div", "", ...names.map((name) => name && make("span", "", swatch(`var(--${colors[name] ?? name})`), name)));
  return make(
    "div",
    "legend",
    line("samples", inKernel.includes(1) && "kernel", data.losses.time.length > 0 && "lost"),
    data.stretches.state.length > 0 && line("running", "runnable", "blocked"),
  );
}
