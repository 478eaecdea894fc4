/** What is drawn across the tracks: the selected span's path, and the spot that a link or a table points to. */
import { HEIGHTS } from "#timeline/tracks.js";

/** @typedef {import("#timeline/paint.js").Painter} Painter */
/** @typedef {Map<number, import("#timeline/tracks.js").ThreadTrack & {top: number}>} Tracks by thread */

/** A line runs along each thread for as long as the span's time was that thread's. @param {Painter} painter @param {Tracks} tracks */
export function paintPath({ pen, palette, scale, session }, tracks) {
  const { span } = session.state;
  if (span < 0) return;
  const [legs, hops] = [new Path2D(), new Path2D()];
  let lastY = NaN;
  session.profile.signposts.eachLeg(span, (thread, begin, end) => {
    const y = (tracks.get(thread)?.top ?? NaN) + HEIGHTS.margin + HEIGHTS.graph / 2;
    const [left, right] = [Math.max(-2, scale.x(begin)), Math.min(scale.width + 2, scale.x(end))];
    if (left <= right) {
      legs.rect(left, y - 1.5, Math.max(1, right - left), 3);
      hops.rect(left - 0.5, lastY, 1, y - lastY);
    }
    lastY = y;
  });
  pen.fillStyle = palette.slow;
  pen.fill(legs);
  pen.globalAlpha = 0.7;
  pen.fill(hops);
  pen.globalAlpha = 1;
}

/** @param {Painter} painter @param {Tracks} tracks */
export function paintSpot({ pen, palette, scale, session }, tracks) {
  const [thread, begin, end] = session.state.spot;
  const track = tracks.get(thread);
  if (!track) return;
  const [left, right] = [Math.max(-9, scale.x(begin)) - 2, Math.min(scale.width + 9, scale.x(end)) + 2];
  pen.strokeStyle = palette.text;
  pen.lineWidth = 2;
  if (left < right) pen.strokeRect(left, track.top + 1, right - left, track.height - 3);
}
