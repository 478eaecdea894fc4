/** Every sample in time order, or under the off-CPU measure every wait, beside the current one's stack. */
import { keepMarked, markEqual, remember, sortedBy } from "#model/arrays.js";
import { STATES } from "#model/data.js";
import { nothingFound, whyNoStacks } from "#panels/common.js";
import { describeSample, describeStretch, functionName, threadName, wakerName } from "#ui/describe.js";
import { emptyState, fill, make } from "#ui/dom.js";
import { duration, instant, weight } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#ui/table.js").Column<number>} Column */

/** How much of the timeline shows around a sample that is opened. */
const CONTEXT = 10e6;

/** @param {Session} session @param {Float64Array} times @param {Float64Array} threads @returns {Column[]} */
function whenAndWhere({ profile, data }, times, threads) {
  return [
    { title: "Time", width: "110px", className: "number", cell: (i) => data.timed && instant(times[i]) },
    { title: "Thread", width: "minmax(80px, 180px)", cell: (i) => threadName(profile, threads[i]) },
  ];
}

/** @param {Session} session @param {Float64Array} stacks @param {boolean} skipKernel since all waits end alike @returns {Column} */
function stackColumn({ profile }, stacks, skipKernel) {
  /** @param {number} i */
  function cell(i) {
    const [leaf, ...callers] = profile.framesOf((skipKernel && profile.userPartOf(stacks[i])) || stacks[i], 8);
    const names = callers.map(({ func }) => ` ‹ ${profile.functions[func].name}`).join("");
    return leaf && make("span", "", functionName(profile, leaf.func), make("span", "muted", names));
  }
  return { title: "Stack", width: "minmax(160px, 1fr)", className: "name", cell };
}

/** @param {Session} session @returns {Column[]} */
function sampleColumns(session) {
  const { samples, events } = session.data;
  return [
    ...whenAndWhere(session, samples.time, samples.thread),
    { title: "CPU", width: "48px", className: "number muted", cell: (i) => samples.cpu[i] >= 0 && String(samples.cpu[i]) },
    { title: "Weight", width: "90px", className: "number", cell: (i) => weight(samples.weight[i], events[samples.event[i]]) },
    stackColumn(session, samples.stack, false),
  ];
}

/** @param {Session} session @param {() => void} sortByLength @returns {Column[]} */
function waitColumns(session, sortByLength) {
  const { stretches } = session.data;
  return [
    ...whenAndWhere(session, stretches.begin, stretches.thread),
    { title: "Lasted", width: "84px", className: "number", sort: sortByLength, cell: (i) => duration(stretches.length[i]) },
    { title: "State", width: "76px", cell: (i) => STATES[stretches.state[i]] },
    { title: "Woken by", width: "minmax(80px, 160px)", cell: (i) => wakerName(session.profile, i) },
    stackColumn(session, stretches.stack, true),
  ];
}

export class SamplesPanel {
  longestFirst = false;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const { samples, stretches } = session.data;
    const select = () => this.update();
    const sortByLength = () => {
      this.longestFirst = !this.longestFirst;
      this.update();
    };
    this.samples = new Table("Samples", sampleColumns(session), {
      select,
      open: (i) => session.look(samples.time[i] - CONTEXT, samples.time[i] + CONTEXT),
    });
    this.waits = new Table("Waits", waitColumns(session, sortByLength), {
      select,
      open: (i) => session.lookAround(stretches.begin[i], stretches.begin[i] + stretches.length[i], 1),
    });
    this.details = make("aside", "details");
    this.element = make("div", "panel", this.samples.element, this.details);
  }

  get showsWaits() {
    return this.session.metric.id === "off-cpu";
  }

  #order = remember(sortedBy);
  #rows = remember((/** @type {unknown[]} */ ..._keys) => {
    const { selection, metric, matches, profile, data: { samples, stretches } } = this.session;
    const { stack } = this.showsWaits ? stretches : samples;
    const wanted = new Uint8Array(stack.length);
    if (this.showsWaits) selection.eachStretch((i) => (wanted[i] = +(profile.waitNode[i] > 0)));
    else selection.eachRun((first, end) => markEqual(samples.event, metric.event, first, end, wanted));
    if (matches) for (let i = 0; i < wanted.length; i++) wanted[i] &= matches.nodes[profile.stackNode[stack[i]]];
    const byLength = this.showsWaits && this.longestFirst;
    const rows = keepMarked(this.#order(byLength ? stretches.length : this.showsWaits ? stretches.begin : samples.time), wanted);
    return byLength ? rows.reverse() : rows;
  });

  get rows() {
    const { selection, metric, matches } = this.session;
    return this.#rows(selection, metric, matches, this.longestFirst);
  }

  whyEmpty() {
    const { session } = this;
    if (this.rows.length) return null;
    return whyNoStacks(session) ?? (session.matches ? nothingFound(session) : emptyState("No samples here", "The off-CPU measure lists the waits."));
  }

  update() {
    const { rows, session, showsWaits } = this;
    const table = showsWaits ? this.waits : this.samples;
    if (!table.element.isConnected) fill(this.element, table.element, this.details);
    table.markSorted(showsWaits && this.longestFirst ? 2 : 0, showsWaits && this.longestFirst ? "descending" : "ascending");
    table.show(rows, rows === table.rows ? table.current : 0);
    const onChoose = (/** @type {number} */ func) => session.set({ func, tab: "source" });
    fill(this.details, ...(showsWaits ? describeStretch : describeSample)(session.profile, rows[table.current], { onChoose }));
  }
}
