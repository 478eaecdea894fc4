/**
 * Weighted call trees, read downwards or upwards, as views of the profile's one tree. A call works
 * out its children when they are first wanted, so only what is shown costs anything.
 */
import { indexesWhere } from "#model/arrays.js";

/** @typedef {import("#model/tree.js").FunctionTree} FunctionTree */
/** @typedef {{tree: FunctionTree, self: Float64Array, total: Float64Array}} Weighted */

export class Call {
  /** @type {Call[] | undefined} */
  #children;

  /** @param {Weighted} source @param {Call | null} parent @param {number} func -1 for the root of everything */
  constructor(source, parent, func) {
    this.source = source;
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = 0;
    this.self = 0;
    /** The tree's nodes that it stands for. @type {number[]} */
    this.nodes = [];
  }

  /** The heaviest first. */
  get children() {
    if (!this.#children) {
      /** @type {Map<number, Call>} */
      const byFunction = new Map();
      this.expand(byFunction);
      this.#children = [...byFunction.values()].sort((a, b) => b.total - a.total || a.func - b.func);
    }
    return this.#children;
  }

  /** The functions that lead here from the root. */
  get path() {
    const path = [];
    for (let call = /** @type {Call} */ (this); call.parent; call = call.parent) path.push(call.func);
    return path.reverse();
  }

  /** Goes down as much of a path as exists. @param {number[]} path */
  follow(path) {
    let call = /** @type {Call} */ (this);
    for (const func of path) {
      const next = call.children.find((child) => child.func === func);
      if (!next) break;
      call = next;
    }
    return call;
  }

  /** @param {number} node */
  add(node) {
    this.nodes.push(node);
    this.total += this.source.total[node];
    this.self += this.source.self[node];
  }

  /** @param {Map<number, Call>} children */
  expand(children) {
    const { tree, total } = this.source;
    for (const parent of this.nodes)
      for (let node = tree.firstChild[parent]; node; node = tree.nextSibling[node]) {
        if (!total[node]) continue;
        const func = tree.func[node];
        const child = children.get(func) ?? new Call(this.source, this, func);
        if (!child.nodes.length) children.set(func, child);
        child.add(node);
      }
  }
}

/** A call whose children are its callers. Each node carries the weight that has come up to it. */
class InvertedCall extends Call {
  /** @type {number[]} */
  weights = [];

  /** @param {number} node @param {number} weight */
  carry(node, weight) {
    const last = this.nodes.length - 1;
    this.total += weight;
    if (last >= 0 && this.nodes[last] === node) {
      this.weights[last] += weight;
    } else {
      this.nodes.push(node);
      this.weights.push(weight);
    }
  }

  /** @param {Map<number, Call>} children */
  expand(children) {
    const { tree, self } = this.source;
    /** @param {number} node @param {number} weight */
    const pass = (node, weight) => {
      const func = tree.func[node];
      const child = /** @type {InvertedCall} */ (children.get(func) ?? new InvertedCall(this.source, this, func));
      if (!child.nodes.length) children.set(func, child);
      child.carry(node, weight);
      if (this.func < 0) child.self = child.total;
    };
    if (this.func < 0) for (let node = 1; node < tree.size; node++) self[node] && pass(node, self[node]);
    else this.nodes.forEach((node, i) => tree.parent[node] && pass(tree.parent[node], this.weights[i]));
  }
}

/** The root above one function, with all its calls merged. */
class FocusRoot extends Call {
  /** @param {Weighted} source @param {number} func @param {boolean} inverted */
  constructor(source, func, inverted) {
    super(source, null, -1);
    /** @type {Call} */
    this.only = (inverted ? callersOf : calleesOf)(source, func, this);
    this.total = this.only.total;
  }

  /** @param {Map<number, Call>} children */
  expand(children) {
    if (this.total) children.set(this.only.func, this.only);
  }
}

/**
 * Stacks from their roots, or else from their innermost functions.
 * @param {Weighted} source @param {boolean} inverted @param {number} focus the function to start from instead, or -1
 * @returns {Call}
 */
export function allCalls(source, inverted, focus) {
  if (focus >= 0) return new FocusRoot(source, focus, inverted);
  const root = new (inverted ? InvertedCall : Call)(source, null, -1);
  root.add(0);
  return root;
}

/** @param {Weighted} source @param {number} func @param {Call} parent */
function calleesOf(source, func, parent) {
  const { tree, total } = source;
  const call = new Call(source, parent, func);
  for (const node of indexesWhere(tree.size, (i) => tree.func[i] === func && tree.outermost[i] && total[i])) call.add(node);
  return call;
}

/** Each stack counts from its innermost call of the function, as in a bottom-up report. @param {Weighted} source @param {number} func @param {Call} parent */
function callersOf(source, func, parent) {
  const { tree, self } = source;
  const call = new InvertedCall(source, parent, func);
  const [innermost, weights] = [new Int32Array(tree.size), new Float64Array(tree.size)];
  for (let node = 1; node < tree.size; node++) {
    innermost[node] = tree.func[node] === func ? node : innermost[tree.parent[node]];
    weights[innermost[node]] += self[node];
  }
  for (let node = 1; node < tree.size; node++) if (weights[node]) call.carry(node, weights[node]);
  return call;
}

/** @typedef {{func: number, total: number, open: number}} Neighbour open is how many of its calls the walk is inside */

/**
 * All that call a function and all that it calls, at any depth of its recursion, the heaviest first.
 * A stack counts once for each of them.
 * @param {Weighted} source @param {number} func
 * @returns {{func: number, total: number}[][]} the callers, then the callees
 */
export function neighboursOf({ tree, total }, func) {
  /** @type {Map<number, Neighbour>[]} */
  const [callers, callees] = [new Map(), new Map()];
  /** @param {Map<number, Neighbour>} sums @param {number} other @param {number} node @param {number} step */
  function pass(sums, other, node, step) {
    const sum = sums.get(other) ?? { func: other, total: 0, open: 0 };
    sums.set(other, sum);
    if (!sum.open) sum.total += total[node];
    sum.open += step;
  }
  /** @param {number} node @param {number} step */
  function visit(node, step) {
    if (!total[node]) return false;
    const caller = tree.func[tree.parent[node]];
    if (tree.func[node] === func && caller >= 0) pass(callers, caller, node, step);
    if (caller === func) pass(callees, tree.func[node], node, step);
    return true;
  }
  tree.walk((node) => visit(node, 1), (node) => visit(node, -1));
  return [callers, callees].map((sums) => [...sums.values()].sort((a, b) => b.total - a.total));
}

/**
 * Marks the nodes whose stacks have a marked function where the focus shows it: from the function in
 * focus down, or inverted, from there up.
 * @param {FunctionTree} tree @param {Uint8Array} functions @param {number} focus or -1 @param {boolean} inverted
 */
export function marksInFocus(tree, functions, focus, inverted) {
  const anywhere = tree.through(functions);
  if (focus < 0) return anywhere;
  const [inFocus, marks] = [new Uint8Array(tree.size), new Uint8Array(tree.size)];
  for (let node = 1; node < tree.size; node++) {
    const [func, parent] = [tree.func[node], tree.parent[node]];
    inFocus[node] = +(func === focus) | inFocus[parent];
    if (inverted) marks[node] = func === focus ? anywhere[node] : marks[parent];
    else marks[node] = inFocus[node] & (functions[func] | marks[parent]);
  }
  return marks;
}

/** @param {Weighted} source @param {number} functionCount */
export function sumByFunction({ tree, self, total }, functionCount) {
  const sums = { self: new Float64Array(functionCount), total: new Float64Array(functionCount) };
  for (let node = 1; node < tree.size; node++) {
    if (!total[node]) continue;
    sums.self[tree.func[node]] += self[node];
    if (tree.outermost[node]) sums.total[tree.func[node]] += total[node];
  }
  return sums;
}

/** Only the weight of the marked nodes. @param {Weighted} source @param {Uint8Array} marks @returns {Weighted} */
export function restrict({ tree, self }, marks) {
  const kept = new Float64Array(self.length);
  for (let node = 0; node < kept.length; node++) kept[node] = marks[node] * self[node];
  return { tree, self: kept, total: tree.totals(kept) };
}
