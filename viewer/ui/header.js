/** The top bar: what was recorded, and all that the recording is known to lack. */
import { remember, sumOf } from "#model/arrays.js";
import { button, facts, fill, make, showDialog } from "#ui/dom.js";
import { duration, percent, plural } from "#ui/format.js";
import { showHelp } from "#ui/help.js";
import { toggleTheme } from "#ui/theme.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {[label: string, meaning: string]} Notice */

/** As in a report. */
const FULL_COVERAGE = 0.95;

/** As in a report, cut stacks are counted for one event. @param {Profile} profile @param {number} event */
function listNotices(profile, event) {
  const { lost, dropped, cpuUsed, filtered, waitsThinned, warnings, samples, heap } = profile.data;
  const { all, cut } = profile.countCut(event);
  const sampled = sumOf(samples.cpuTime);
  /** @type {(Notice | false)[]} */
  const notices = [
    lost > 0 && [plural(lost, "lost record"), "The recorder could not keep up, so some samples or switches are missing."],
    dropped > 0 && [plural(dropped, "dropped signpost"), "Some spans, marks or counter values are missing."],
    heap.dropped > 0 && [plural(heap.dropped, "dropped heap record"), "Some allocations or frees are missing, so the heap's figures may be too low or too high."],
    cut > 0 && [
      `${plural(cut, "cut stack")} (${percent(cut, all)})`,
      "They could not be followed to their roots, so callers' totals may be too low. They stand under [truncated].",
    ],
    !filtered && sampled > 0 && sampled < cpuUsed * FULL_COVERAGE && [
      `${percent(sampled, cpuUsed)} of CPU time shown`,
      `The command used ${duration(cpuUsed)}, and the recording accounts for ${duration(sampled)}.`,
    ],
    waitsThinned && ["Waits incomplete", "Threads switched so often that the recorder left out some waits, or their stacks."],
    filtered && ["Filtered", "This page holds only the part of the recording that the command line's filters let through."],
    warnings.length > 0 && [plural(warnings.length, "warning"), warnings.join("\n")],
  ];
  return notices.filter((notice) => notice !== false);
}

/** Acts are stored as samples, and calls are shown as spans too, but count as neither. @param {Profile} profile */
function summarise({ data, sampleCount }) {
  const { events, samples, sites, spans } = data;
  const actCount = samples.event.reduce((sum, event, i) => sum + (events[event].isAct ? samples.count[i] : 0), 0);
  const spanCount = spans.site.reduce((sum, site) => sum + Number(sites[site].kind === "own"), 0);
  const parts = [
    data.timed && duration(data.end - data.begin),
    plural(data.threads.length, "thread"),
    plural(sampleCount - actCount, "sample"),
    spanCount > 0 && plural(spanCount, "span"),
    actCount > 0 && plural(actCount, "kernel operation"),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Profile} profile @param {Notice[]} notices */
function showDetails({ data, metrics }, notices) {
  const events = metrics
    .flatMap(({ event, waits }) => (waits || event < 0 ? [] : data.events[event]))
    .map(({ name, userOnly }) => (userOnly ? `${name} (user space only)` : name));
  showDialog(
    "About this recording",
    ...notices.map(([label, meaning]) => make("p", "caveat", make("b", "", label), meaning)),
    facts([...data.facts, ["Events", events.join(", ")]]),
  );
}

/** @param {string} title @param {string} summary @param {import("#ui/dom.js").Child[]} notices @param {...HTMLElement} buttons */
export function makeBanner(title, summary, notices, ...buttons) {
  const actions = make("span", "actions", ...buttons, button("Theme", "Light or dark (t)", toggleTheme));
  return make("header", "", make("span", "brand", "waymark"), make("h1", { title }, title), make("span", "summary", summary), ...notices, actions);
}

export class Header {
  /** @type {Notice[]} */
  #notices = [];

  /** @param {import("#model/session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.list = make("span", "notices");
    const buttons = [button("Details", "About this recording", this.#showDetails), button("Keys", "Keys and gestures (?)", showHelp)];
    this.element = makeBanner(session.data.title, summarise(session.profile), [this.list], ...buttons);
  }

  #showDetails = () => showDetails(this.session.profile, this.#notices);

  #show = remember((/** @type {number} */ event) => {
    this.#notices = listNotices(this.session.profile, event);
    fill(this.list, ...this.#notices.map(([label, meaning]) => button(label, meaning, this.#showDetails, "notice")));
  });

  update() {
    this.#show(this.session.sampledEvent);
  }
}
