/** All that the user has chosen, and its form in the URL. A URL may be stale or mistyped. */

/** @typedef {[number, number]} Range both ends are in it */

/**
 * @typedef {object} State
 * @property {string} tab
 * @property {string} metric
 * @property {boolean} inverted
 * @property {string} search
 * @property {Range | null} view what the timeline shows
 * @property {Range | null} range
 * @property {number[]} threads none means all
 * @property {number} span
 * @property {number} within the name of the spans that are selected, unless one span is
 * @property {number} slower only those that took longer than this
 * @property {string} argument or only those that have this one, in decimal
 * @property {number} label or only those that have this one
 * @property {number} latency the name of the spans whose histogram is shown
 * @property {number[]} spot a thread and a range that are marked in the timeline, or nothing
 * @property {number} func
 * @property {number} focus the function from which the flame graph and the call tree start
 * @property {number[]} zoom the functions that lead to the flame graph's widest frame
 * @property {number[]} cursor and those that lead to its current one, and the call tree's
 * @property {string[]} transforms see model/shape.js
 * @property {Record<string, string>} order by table: the column that it is sorted by
 * @property {Record<string, string>} place by table: its current row, and the first in sight
 */

/**
 * How many there are of each thing that a state can refer to, and the times that it can have.
 * @typedef {{functions: number, threads: number, spans: number, names: number, labels: number, times: Range}} Limits
 */

/** @type {State} */
export const DEFAULTS = {
  tab: "",
  metric: "",
  inverted: false,
  search: "",
  view: null,
  range: null,
  threads: [],
  span: -1,
  within: -1,
  slower: -1,
  argument: "",
  label: -1,
  latency: -1,
  spot: [],
  func: -1,
  focus: -1,
  zoom: [],
  cursor: [],
  transforms: [],
  order: {},
  place: {},
};

export class Store {
  state = DEFAULTS;
  /** Back undoes a step. A note needs nothing to be drawn again. @type {(kind: "step" | "adjustment" | "note") => void} */
  onChange = () => {};

  /** @param {Limits} limits */
  constructor(limits) {
    this.limits = limits;
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.onChange("step");
  }

  /** For changes that come in streams, as from typing or dragging. @param {Partial<State>} changes */
  adjust(changes) {
    this.state = { ...this.state, ...changes };
    this.onChange("adjustment");
  }

  /** For what is on the screen already. @param {Partial<State>} changes */
  note(changes) {
    this.state = { ...this.state, ...changes };
    this.onChange("note");
  }
}

/** @param {State} state */
export function encodeState({ order, place, ...rest }) {
  const changed = Object.entries(rest).filter(
    ([key, value]) => String(value) !== String(DEFAULTS[/** @type {keyof State} */ (key)]),
  );
  const text = (/** @type {unknown} */ value) => (Array.isArray(value) ? value.join("_") : String(value));
  const ofTables = Object.entries({ order, place }).flatMap(([key, tables]) =>
    Object.entries(tables).flatMap(([table, value]) => (value ? [[`${key}.${table}`, value]] : [])),
  );
  return new URLSearchParams([...changed.map(([key, value]) => [key, text(value)]), ...ofTables]).toString();
}

/** @param {string} text @param {Limits} limits @returns {State} */
export function decodeState(text, { functions, threads, spans, names, labels, times }) {
  const fields = new URLSearchParams(text);
  /** @param {string} key @param {RegExp} form */
  const words = (key, form) => (fields.get(key) ?? "").split("_").filter((word) => form.test(word));
  /** @param {string} key @param {number} limit */
  const numbers = (key, limit) => words(key, /^\d{1,18}$/).map(Number).filter((number) => number < limit);
  const integers = (/** @type {string} */ key) => words(key, /^-?\d{1,18}$/).map(Number);
  /** @param {string} key @returns {Range | null} */
  const range = (key) => {
    const [begin, end] = integers(key);
    return begin < end && begin < times[1] && end > times[0] ? [begin, end] : null;
  };
  /** @param {string} prefix */
  const byTable = (prefix) =>
    Object.fromEntries([...fields].flatMap(([key, value]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [])));
  const spot = integers("spot");
  return {
    tab: fields.get("tab") ?? "",
    metric: fields.get("metric") ?? "",
    inverted: fields.get("inverted") === "true",
    search: fields.get("search") ?? "",
    view: range("view"),
    range: range("range"),
    threads: numbers("threads", threads),
    span: numbers("span", spans)[0] ?? -1,
    within: numbers("within", names)[0] ?? -1,
    slower: numbers("slower", Infinity)[0] ?? -1,
    argument: words("argument", /^\d{1,20}$/)[0] ?? "",
    label: numbers("label", labels)[0] ?? -1,
    latency: numbers("latency", names)[0] ?? -1,
    spot: spot.length === 3 && spot[0] >= 0 && spot[0] < threads ? spot : [],
    func: numbers("func", functions)[0] ?? -1,
    focus: numbers("focus", functions)[0] ?? -1,
    zoom: numbers("zoom", functions),
    cursor: numbers("cursor", functions),
    transforms: words("transforms", /^[MRLD]\d+$/).filter((word) => +word.slice(1) < functions),
    order: byTable("order."),
    place: byTable("place."),
  };
}
