/** All that the user has chosen, and its form in the URL. A URL may be stale or mistyped. */

/** @typedef {[number, number]} Range */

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
 * @property {number} latency the name of the spans whose histogram is shown
 * @property {number} func
 * @property {number} focus the function from which the flame graph and the call tree start
 * @property {number[]} zoom the functions that lead to the flame graph's widest frame
 */

/** @type {State} */
export const DEFAULTS = {
  tab: "flame",
  metric: "",
  inverted: false,
  search: "",
  view: null,
  range: null,
  threads: [],
  span: -1,
  within: -1,
  slower: -1,
  latency: -1,
  func: -1,
  focus: -1,
  zoom: [],
};

/** @param {State} state */
export function encodeState(state) {
  const changed = Object.entries(state).filter(
    ([key, value]) => String(value) !== String(DEFAULTS[/** @type {keyof State} */ (key)]),
  );
  const text = (/** @type {unknown} */ value) => (Array.isArray(value) ? value.join("_") : String(value));
  return new URLSearchParams(changed.map(([key, value]) => [key, text(value)])).toString();
}

/** @param {string} text @param {import("#model/profile.js").Profile} profile @returns {State} */
export function decodeState(text, { data, functions }) {
  const fields = new URLSearchParams(text);
  /** @param {string} key @param {number} limit */
  const numbers = (key, limit) =>
    (fields.get(key) ?? "").split("_").filter((word) => /^\d+$/.test(word) && +word < limit).map(Number);
  /** @param {string} key @returns {Range | null} */
  const range = (key) => {
    const [begin, end] = numbers(key, data.duration + 2);
    return data.timed && begin < end ? [begin, end] : null;
  };
  return {
    tab: fields.get("tab") ?? DEFAULTS.tab,
    metric: fields.get("metric") ?? "",
    inverted: fields.get("inverted") === "true",
    search: fields.get("search") ?? "",
    view: range("view"),
    range: range("range"),
    threads: numbers("threads", data.threads.length),
    span: numbers("span", data.spans.begin.length)[0] ?? -1,
    within: numbers("within", data.names.length)[0] ?? -1,
    slower: numbers("slower", Infinity)[0] ?? -1,
    latency: numbers("latency", data.names.length)[0] ?? -1,
    func: numbers("func", functions.length)[0] ?? -1,
    focus: numbers("focus", functions.length)[0] ?? -1,
    zoom: numbers("zoom", functions.length),
  };
}
