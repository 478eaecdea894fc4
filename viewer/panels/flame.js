/** The flame graph of the selection. */
import { functionBar, whyNoCalls } from "#panels/common.js";
import { FlameGraph } from "#panels/flame_graph.js";
import { paintBox, paintFrame } from "#panels/frames.js";
import { palette } from "#ui/colors.js";
import { heading } from "#ui/describe.js";
import { facts, fill, make } from "#ui/dom.js";
import { percent, weight } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/calls.js").Call} Call */

export class FlamePanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.graph = new FlameGraph(session, { paint: (...args) => paintCall(session, ...args), describe: (call) => describeCall(session, call) });
    this.bar = make("div", { className: "bar", ariaLive: "polite" });
    this.element = make("div", "panel column", this.graph.element, this.bar);
  }

  whyEmpty() {
    return whyNoCalls(this.session);
  }

  update() {
    const { session } = this;
    const found = session.matches && `${percent(session.matchingWeights.total[0], session.calls.total)}${session.state.focus < 0 ? "" : " of the focus"}`;
    const hint = "Click a frame to choose its function, or double-click to zoom. Esc zooms out.";
    fill(this.bar, found && make("span", "found", `${found} matches`), ...functionBar(session, hint));
    this.graph.draw();
  }
}

/** @param {Session} session */
const rootName = ({ state }) => (state.focus < 0 ? "all" : "in focus");

/** @param {Session} session @param {import("#ui/canvas.js").Pen} pen @param {Call} call @param {import("#panels/frames.js").Box} box */
function paintCall(session, pen, { func, total }, box) {
  if (func >= 0) paintFrame(pen, session, func, box);
  else paintBox(pen, session, func, `${rootName(session)}  ${weight(total, session.metric)}`, palette().line, box);
}

/** @param {Session} session @param {Call} call */
function describeCall(session, call) {
  const { profile, metric, weights } = session;
  /** @param {number} amount */
  const figure = (amount) => `${weight(amount, metric)}  (${percent(amount, weights.total[0])})`;
  if (call.func < 0) return [heading(rootName(session), weight(call.total, metric))];
  return [
    heading(profile.functions[call.func].name),
    facts([["Total", figure(call.total)], call.self > 0 && ["Self", figure(call.self)], ["Binary", profile.binaryOf(call.func)]]),
  ];
}
