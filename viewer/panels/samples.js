/** What the measure adds up, one by one: samples, waits or the heap's blocks, beside the current one's stack. */
import { keepMarked, markEqual, remember, sortedBy } from "#model/arrays.js";
import { STATES } from "#model/data.js";
import { liveBlocks } from "#model/heap.js";
import { DROPPED } from "#model/shape.js";
import { nothingFound, whyNoStacks } from "#panels/common.js";
import { describeBlock, describeSample, describeStretch, functionName, threadName, wakerName } from "#ui/describe.js";
import { button, emptyState, fill, make } from "#ui/dom.js";
import { duration, instant, size, weight } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#ui/table.js").Column<number>} Column */

/**
 * One kind of row.
 * @typedef {object} Kind
 * @property {string} label
 * @property {Column[]} columns
 * @property {Record<string, Float64Array>} keys by the title of a column: what it sorts by
 * @property {Float64Array} stacks
 * @property {(wanted: Uint8Array) => void} mark those in the selection
 * @property {(...args: Parameters<typeof describeSample>) => import("#ui/dom.js").Child[]} describe
 * @property {(row: number) => void} show in the timeline
 */

/** @param {Session} session @param {Float64Array} times @param {Float64Array} threads @returns {Column[]} */
function whenAndWhere({ profile, data }, times, threads) {
  return [
    { title: "Time", width: "100px", className: "number", sort: "ascending", cell: (i) => data.timed && instant(times[i]) },
    { title: "Thread", width: "minmax(70px, 16%)", cell: (i) => threadName(profile, threads[i]) },
  ];
}

/** @param {Session} session @param {Float64Array} stacks @param {boolean} skipKernel since all waits end alike @returns {Column} */
function stackColumn({ profile }, stacks, skipKernel) {
  /** @param {number} i */
  function cell(i) {
    const [leaf, ...callers] = profile.framesOf((skipKernel && profile.userPartOf(stacks[i])) || stacks[i], 8);
    const names = callers.map(({ func }) => ` ‹ ${profile.functions[func].name}`).join("");
    return leaf && make("span", "callers", functionName(profile, leaf.func), make("span", "muted", names));
  }
  return { title: "Stack", width: "minmax(100px, 1fr)", cell };
}

/** A system call that is selected has its stack here, whatever the measure. @param {Session} session @returns {Kind} */
function samplesKind(session) {
  const { samples, events } = session.data;
  return {
    label: "Samples",
    columns: [
      ...whenAndWhere(session, samples.time, samples.thread),
      { title: "CPU", width: "48px", className: "number muted", cell: (i) => samples.cpu[i] >= 0 && String(samples.cpu[i]) },
      { title: "Weight", width: "var(--figure)", className: "number", sort: "descending", cell: (i) => weight(samples.weight[i], events[samples.event[i]]) },
      stackColumn(session, samples.stack, false),
    ],
    keys: { Time: samples.time, Weight: samples.weight },
    stacks: samples.stack,
    mark(wanted) {
      const call = session.profile.sampleOfCall(session.state.span);
      session.selection.eachRun((first, end) => markEqual(samples.event, session.metric.event, first, end, wanted));
      if (call >= 0) wanted[call] = 1;
    },
    describe: describeSample,
    show: (i) => session.showSpot(samples.thread[i], samples.time[i]),
  };
}

/** @param {Session} session @returns {Kind} */
function waitsKind(session) {
  const { profile, data: { stretches } } = session;
  return {
    label: "Waits",
    columns: [
      ...whenAndWhere(session, stretches.begin, stretches.thread),
      { title: "Lasted", width: "76px", className: "number", sort: "descending", cell: (i) => duration(stretches.length[i]) },
      { title: "State", width: "70px", cell: (i) => STATES[stretches.state[i]] },
      { title: "Woken by", width: "minmax(70px, 16%)", cell: (i) => wakerName(profile, stretches.wakerThread[i]) },
      stackColumn(session, stretches.stack, true),
    ],
    keys: { Time: stretches.begin, Lasted: stretches.length },
    stacks: stretches.stack,
    mark: (wanted) => session.selection.eachStretch((i) => (wanted[i] = +(profile.waitNode[i] > 0))),
    describe: describeStretch,
    show: (i) => session.showWait(i),
  };
}

/** @param {Session} session @returns {Kind} */
function blocksKind(session) {
  const { blocks } = session.data;
  return {
    label: "Blocks",
    columns: [
      ...whenAndWhere(session, blocks.time, blocks.thread),
      { title: "Size", width: "80px", className: "number", sort: "descending", cell: (i) => size(blocks.size[i]) },
      { title: "Lived", width: "84px", className: "number", cell: (i) => (blocks.leaked[i] ? "never freed" : duration(blocks.life[i])) },
      stackColumn(session, blocks.stack, false),
    ],
    keys: { Time: blocks.time, Size: blocks.size },
    stacks: blocks.stack,
    mark: (wanted) => liveBlocks(session.selection, session.metric.heap ?? "allocated").rows.forEach((i) => (wanted[i] = 1)),
    describe: describeBlock,
    show: (i) => session.showSpot(blocks.thread[i], blocks.time[i]),
  };
}

export class SamplesPanel {
  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.lists = [samplesKind, waitsKind, blocksKind].map((makeKind) => {
      const kind = makeKind(session);
      return { kind, table: new Table(session, kind.label, kind.columns, { select: () => this.update(), open: kind.show }) };
    });
    this.details = make("aside", { className: "details", tabIndex: 0 });
    this.element = make("div", "panel");
  }

  get list() {
    const { id, heap } = this.session.metric;
    return this.lists[heap ? 2 : id === "off-cpu" ? 1 : 0];
  }

  #sorted = remember(sortedBy);
  #rows = remember((/** @type {unknown[]} */ ..._keys) => {
    const { session, list: { kind, table } } = this;
    const { stackNode } = session.profile;
    const wanted = new Uint8Array(kind.stacks.length);
    kind.mark(wanted);
    const [found, { nodeOf }] = [session.matches && session.highlighted, session.shape];
    if (found) for (let i = 0; i < wanted.length; i++) wanted[i] &= found[stackNode[kind.stacks[i]]];
    if (session.transforms.length) for (let i = 0; i < wanted.length; i++) wanted[i] &= +(nodeOf[stackNode[kind.stacks[i]]] !== DROPPED);
    const rows = keepMarked(this.#sorted(kind.keys[table.order]), wanted);
    return table.order === "Time" ? rows : rows.reverse();
  });

  get rows() {
    const { selection, metric, matches, shape } = this.session;
    return this.#rows(selection, metric, matches, shape, this.list.table.order);
  }

  whyEmpty() {
    const { session } = this;
    if (this.rows.length) return null;
    return whyNoStacks(session) ?? (session.matches ? nothingFound(session) : emptyState("No samples here", "The off-CPU measure lists the waits."));
  }

  update() {
    const { rows, session, list: { kind, table } } = this;
    if (!table.element.isConnected) fill(this.element, table.element, this.details);
    table.show(rows, table.find(rows));
    const row = rows[table.current];
    const onChoose = (/** @type {number} */ func) => session.set({ func, tab: "source" });
    const [title, ...rest] = kind.describe(session.profile, row, { onChoose });
    fill(this.details, title, session.data.timed && make("p", "actions", button("Show in the timeline", "Enter", () => kind.show(row), "link")), ...rest);
  }
}
