/** Two recordings, as `waymark diff` compared them. src/formats/html/comparison.c writes this data, with every judgement. */
import { remember } from "#model/arrays.js";
import { allCalls } from "#model/calls.js";
import { search } from "#model/search.js";
import { Store } from "#model/state.js";
import { FunctionTree } from "#model/tree.js";

/** @typedef {{before: number, after: number, margin: number | null, isReal: boolean}} Change no margin is an infinite one */

/**
 * @typedef {object} ComparisonData
 * @property {string} title
 * @property {string | null} event null without samples
 * @property {boolean} isTime
 * @property {boolean} isBytes
 * @property {boolean} byTotal whether functions are compared with their callees
 * @property {number[]} elapsed before and after; 0 if it is not known
 * @property {Change} total
 * @property {{name: string, binary: string}[]} functions
 * @property {(Change & {func: number, caller: string | null})[]} changes
 * @property {(Change & {name: string, p99: number[], count: number[]})[]} spanChanges of their means
 * @property {import("#model/data.js").Table<"caller" | "func" | "selfBefore" | "selfAfter" | "before" | "after" | "margin" | "isReal" | "evidence">} calls
 *   the first is the root; the rest of a row is its change, which with evidence above 0 is pooled with others of its function
 * @property {string[]} warnings
 */

export class Comparison extends Store {
  /** @param {ComparisonData} data */
  constructor(data) {
    const { calls, functions } = data;
    super({ functions: functions.length, threads: 0, spans: 0, names: 0, labels: 0, times: [Infinity, -Infinity] });
    const tree = new FunctionTree(calls.func.length);
    for (let node = 1; node < calls.func.length; node++) tree.child(calls.caller[node], calls.func[node]);
    tree.finish(functions.length);
    this.data = data;
    /** Before and after. */
    this.sides = [calls.selfBefore, calls.selfAfter].map((self) => ({ tree, self, total: tree.totals(self) }));
  }

  /** The side that gives the flame graph its widths. */
  get side() {
    return this.state.metric === "before" ? 0 : 1;
  }

  #calls = remember(allCalls);
  get calls() {
    return this.#calls(this.sides[this.side], false, -1);
  }

  #found = remember((/** @type {string} */ query) => (query ? search(query, this.data.functions.map(({ name }) => name)) : null));
  get matches() {
    return this.#found(this.state.search.trim());
  }

  /** @param {number} node @returns {Change} */
  changeOf(node) {
    const { before, after, margin, isReal } = this.data.calls;
    return node ? { before: before[node], after: after[node], margin: margin[node], isReal: isReal[node] > 0 } : this.data.total;
  }
}
