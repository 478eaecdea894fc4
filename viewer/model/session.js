/** A profile, the user's state, and what follows from the two. Views read it, and change it with set. */
import { clamp, remember } from "#model/arrays.js";
import { allCalls, marksInFocus, restrict, sumByFunction } from "#model/calls.js";
import { Weights } from "#model/measures.js";
import { search } from "#model/search.js";
import { Selection } from "#model/selection.js";
import { shapeOf } from "#model/shape.js";
import { DEFAULTS, Store } from "#model/state.js";

/** @typedef {import("#model/state.js").State} State */
/** @typedef {import("#model/state.js").Range} Range */
/** @typedef {import("#model/profile.js").Metric} Metric */

const NARROWEST_VIEW = 100;
/** Moves of the view that follow each other within this time are one step for Back. */
const GESTURE_PAUSE_MS = 600;
const SHAPED_TABS = ["", "flame", "tree", "functions", "chart"];
export const NO_SPANS = { span: -1, within: -1, slower: -1, argument: "", label: -1 };

export class Session extends Store {
  /** The last move of the view, while nothing else has been done since. @type {{at: number, view: Range | null} | null} */
  #move = null;

  /** @param {import("#model/profile.js").Profile} profile */
  constructor(profile) {
    const { data, functions } = profile;
    super({ functions: functions.length, threads: data.threads.length, spans: data.spans.site.length, names: data.names.length, labels: data.labels.length, times: data.timed ? [data.begin, data.end] : [Infinity, -Infinity] });
    this.profile = profile;
    this.data = data;
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.#move = null;
    super.set(changes);
  }

  /** @returns {Range} */
  get view() {
    return this.state.view ?? [this.data.begin, this.data.end];
  }

  /** As nearly this time as the recording allows, with a share of its length on each side. @param {number} begin @param {number} end @returns {Range | null} */
  viewOf(begin, end, margin = 0) {
    const width = Math.round(Math.max((end - begin) * (1 + 2 * margin), NARROWEST_VIEW));
    const from = Math.round(clamp((begin + end - width) / 2, this.data.begin, this.data.end - width));
    return width < this.data.end - this.data.begin ? [from, from + width] : null;
  }

  /** For the wheel, a drag or a key that is held. @param {number} begin @param {number} end */
  look(begin, end) {
    const view = this.viewOf(begin, end);
    if (this.#move?.view === this.state.view && performance.now() - this.#move.at < GESTURE_PAUSE_MS) this.adjust({ view });
    else this.set({ view });
    this.#move = { at: performance.now(), view };
  }

  /** @param {number} begin @param {number} end */
  zoomTo(begin, end) {
    this.set({ view: this.viewOf(begin, end, 0.05) });
  }

  /** Brings a thread's moment or time into view, and marks it. @param {number} thread @param {number} begin */
  showSpot(thread, begin, end = begin) {
    const around = end - begin || 5e6;
    this.set({ spot: thread < 0 ? [] : [thread, begin, end], view: this.viewOf(begin - around, end + around) });
  }

  /** @param {number} stretch */
  showWait(stretch) {
    const { thread, begin, length } = this.data.stretches;
    this.showSpot(thread[stretch], begin[stretch], begin[stretch] + length[stretch]);
  }

  /** Selects one span alone, and brings it into view. @param {number} span */
  goToSpan(span) {
    const { signposts } = this.profile;
    this.set({ ...NO_SPANS, span, range: null, threads: [], spot: [], view: this.viewOf(signposts.beginOf(span), signposts.endOf(span), 0.5) });
  }

  /** Starts the flame graph and the call tree from a function, or from the roots again. @param {number} func */
  focusOn(func) {
    this.set({ focus: func, zoom: [], tab: this.state.tab === "tree" ? "tree" : "flame" });
  }

  /** @param {string} letter see model/shape.js @param {number} func */
  transform(letter, func) {
    const { transforms, focus, tab } = this.state;
    if (transforms.includes(letter + func) || (letter === "L" && this.profile.functions[func].binary < 0)) return;
    const isGone = letter !== "R";
    this.set({
      transforms: [...transforms, letter + func],
      func: isGone ? -1 : func,
      focus: isGone && focus === func ? -1 : focus,
      tab: SHAPED_TABS.includes(tab) ? tab : "flame",
    });
  }

  clearSelection() {
    this.set({ range: null, threads: [], ...NO_SPANS });
  }

  /** Undoes the narrowest choice. */
  stepOut() {
    const { tab, zoom, search, focus, func, span, spot, transforms, view } = this.state;
    if (this.showsCalls && tab !== "tree" && zoom.length) this.set({ zoom: [] });
    else if (search) this.set({ search: "" });
    else if (focus >= 0 && this.showsCalls) this.focusOn(-1);
    else if (func >= 0) this.set({ func: -1, cursor: [] });
    else if (spot.length) this.set({ spot: [] });
    else if (span >= 0) this.set({ span: -1 });
    else if (this.isFiltered) this.clearSelection();
    else if (transforms.length) this.set({ transforms: transforms.slice(0, -1) });
    else if (view) this.set({ view: null });
  }

  /** Whether the tab is one that has a focus. */
  get showsCalls() {
    return ["", "flame", "tree"].includes(this.state.tab);
  }

  get metric() {
    const { metrics } = this.profile;
    return metrics.find(({ id }) => id === this.state.metric) ?? metrics[0];
  }

  /** The event whose samples are drawn: the measure's, or else CPU time. */
  get sampledEvent() {
    return this.metric.event < 0 ? this.data.cpuEvent : this.metric.event;
  }

  #selection = remember((/** @type {unknown[]} */ ..._keys) => new Selection(this.profile, this.state));
  get selection() {
    const { range, threads, span, within, slower, argument, label } = this.state;
    return this.#selection(String(range), String(threads), span, within, slower, argument, label);
  }

  get isFiltered() {
    const { range, threads, span, within } = this.state;
    return Boolean(range) || threads.length > 0 || span >= 0 || within >= 0;
  }

  /** Those that hold for the tab. Lines and single samples have their stacks as they were. */
  get transforms() {
    const { transforms, tab } = this.state;
    return transforms.filter((transform) => SHAPED_TABS.includes(tab) || (transform[0] === "D" && ["source", "samples"].includes(tab)));
  }

  #shape = remember((/** @type {string} */ _key) => shapeOf(this.profile, this.transforms));
  get shape() {
    return this.#shape(String(this.transforms));
  }

  #weights = remember((/** @type {ConstructorParameters<typeof Weights>} */ ...args) => new Weights(...args));
  get weights() {
    return this.#weights(this.selection, this.metric, this.shape);
  }

  /** Whatever is selected. What is live at the end says little of a thread, so its peak stands for that. */
  #byThread = remember((/** @type {Metric} */ metric) => {
    if (metric.heap === "live") return new Weights(new Selection(this.profile, DEFAULTS), { ...metric, heap: "peak" }, this.shape).byThread;
    return (this.isFiltered ? new Weights(new Selection(this.profile, DEFAULTS), metric, this.shape) : this.weights).byThread;
  });
  get wholeByThread() {
    return this.#byThread(this.metric);
  }

  #calls = remember(allCalls);
  get calls() {
    return this.#calls(this.weights, this.state.inverted, this.state.focus);
  }

  #byFunction = remember(sumByFunction);
  get byFunction() {
    return this.#byFunction(this.weights, this.profile.functions.length);
  }

  #found = remember((/** @type {string} */ query) => (query ? search(query, this.profile.functions.map(({ name }) => name)) : null));
  /** A mark for each function that the search finds. */
  get matches() {
    return this.#found(this.state.search.trim());
  }

  #matchingNodes = remember(marksInFocus);
  /** The nodes of the shape's tree whose stacks have a match, within the focus. */
  get #marks() {
    const { matches, shape, state } = this;
    return matches && this.#matchingNodes(shape.tree, matches, this.showsCalls ? state.focus : -1, state.inverted);
  }

  #matchingWeights = remember(restrict);
  /** @returns {import("#model/calls.js").Weighted} */
  get matchingWeights() {
    return this.#marks ? this.#matchingWeights(this.weights, this.#marks) : this.weights;
  }

  #highlighted = remember((/** @type {Session["shape"]} */ { tree, nodeOf }, /** @type {Uint8Array | null} */ found, /** @type {number} */ func) => {
    const marks = found ?? (func < 0 ? null : tree.through(Uint8Array.from(this.profile.functions, (_, i) => +(i === func))));
    return marks && new Uint8Array(nodeOf.length).map((_, node) => marks[nodeOf[node]]);
  });
  /** The nodes of the profile's tree whose samples stand out: the search's, or the chosen function's. */
  get highlighted() {
    return this.#highlighted(this.shape, this.#marks, this.#marks ? -1 : this.state.func);
  }
}
