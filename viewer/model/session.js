/** A profile, the user's state, and what follows from the two. Views read it, and change it with set. */
import { clamp, remember } from "#model/arrays.js";
import { allCalls, restrict, sumByFunction } from "#model/calls.js";
import { Selection } from "#model/selection.js";

/** @typedef {import("#model/state.js").State} State */
/** @typedef {import("#model/calls.js").Weighted} Weighted */

const NARROWEST_VIEW = 100;

export class Session {
  /** Told of each change, and whether Back should undo it. @type {(isStep: boolean) => void} */
  onChange = () => {};

  /** @param {import("#model/profile.js").Profile} profile @param {State} state */
  constructor(profile, state) {
    this.profile = profile;
    this.data = profile.data;
    this.state = state;
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.onChange(true);
  }

  /** For changes that come in streams, as from typing or dragging. @param {Partial<State>} changes */
  adjust(changes) {
    this.state = { ...this.state, ...changes };
    this.onChange(false);
  }

  /** @returns {import("#model/state.js").Range} */
  get view() {
    return this.state.view ?? [0, Math.max(1, this.data.duration)];
  }

  /** Shows as nearly this time as the recording allows. @param {number} begin @param {number} end */
  look(begin, end) {
    const width = Math.round(Math.max(end - begin, NARROWEST_VIEW));
    const from = Math.round(clamp(begin, 0, this.data.duration - width));
    this.adjust({ view: width < this.data.duration ? [from, from + width] : null });
  }

  /** Shows this time with a margin, as a share of its length, on each side. @param {number} begin @param {number} end */
  lookAround(begin, end, margin = 0.05) {
    this.look(begin - (end - begin) * margin, end + (end - begin) * margin);
  }

  /** Starts the flame graph and the call tree from a function, or from the roots again. @param {number} func */
  focusOn(func) {
    this.set({ focus: func, zoom: [], tab: this.state.tab === "tree" ? "tree" : "flame" });
  }

  /** Selects one span alone, and brings it into view. @param {number} span */
  goToSpan(span) {
    const [begin, end] = [this.profile.signposts.beginOf(span), this.profile.signposts.endOf(span)];
    this.set({ span, range: null, threads: [] });
    this.lookAround(begin, end, 0.5);
  }

  clearSelection() {
    this.set({ range: null, threads: [], span: -1, within: -1, slower: -1 });
  }

  /** Undoes the narrowest choice. */
  stepOut() {
    const { tab, zoom, search, focus, func, span, view } = this.state;
    if (tab === "flame" && zoom.length) this.set({ zoom: [] });
    else if (search) this.set({ search: "" });
    else if (focus >= 0 && (tab === "flame" || tab === "tree")) this.focusOn(-1);
    else if (func >= 0) this.set({ func: -1 });
    else if (span >= 0) this.set({ span: -1 });
    else if (this.isFiltered) this.clearSelection();
    else if (view) this.set({ view: null });
  }

  get metric() {
    const { metrics } = this.profile;
    return metrics.find(({ id }) => id === this.state.metric) ?? metrics[0];
  }

  #selection = remember((/** @type {unknown[]} */ ..._keys) => new Selection(this.profile, this.state));
  get selection() {
    const { range, threads, span, within, slower } = this.state;
    return this.#selection(String(range), String(threads), span, within, slower);
  }

  get isFiltered() {
    const { range, threads, span, within } = this.state;
    return Boolean(range) || threads.length > 0 || span >= 0 || within >= 0;
  }

  #weights = remember((/** @type {import("#model/selection.js").Weights} */ weights) => ({
    ...weights,
    tree: this.profile.tree,
  }));
  get weights() {
    return this.#weights(this.selection.weigh(this.metric));
  }

  #calls = remember(allCalls);
  get calls() {
    return this.#calls(this.weights, this.state.inverted, this.state.focus);
  }

  #byFunction = remember(sumByFunction);
  get byFunction() {
    return this.#byFunction(this.weights, this.profile.functions.length);
  }

  #matches = remember((/** @type {string} */ search) => {
    if (!search) return null;
    const functions = Uint8Array.from(this.profile.functions, ({ name }) => +name.toLowerCase().includes(search));
    return { functions, nodes: this.profile.tree.through(functions) };
  });
  /** The functions that the search finds, and the nodes whose stacks have one. */
  get matches() {
    return this.#matches(this.state.search.toLowerCase());
  }

  #matchingWeights = remember(restrict);
  /** @returns {Weighted} */
  get matchingWeights() {
    return this.matches ? this.#matchingWeights(this.weights, this.matches.nodes) : this.weights;
  }

  #inFunction = remember((/** @type {number} */ func) =>
    this.profile.tree.through(Uint8Array.from(this.profile.functions, (_, i) => +(i === func))),
  );
  /** The nodes whose samples stand out in the timeline: the search's, or the chosen function's. */
  get highlighted() {
    return this.matches?.nodes ?? (this.state.func < 0 ? null : this.#inFunction(this.state.func));
  }
}
