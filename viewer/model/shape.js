/**
 * The tree of functions as the user's transforms leave it. A transform is a letter and a function:
 * M merges it into its callers, R collapses its recursion, L makes one frame of each run in its
 * binary, and D drops the stacks that have it.
 */
import { FunctionTree } from "#model/tree.js";

/** @typedef {import("#model/profile.js").Profile} Profile */
/** @typedef {{tree: FunctionTree, nodeOf: Int32Array}} Shape nodeOf is by node of the profile's tree */
/** @typedef {(tree: FunctionTree, parent: number, func: number) => number} Step gives a call's new node, below its parent's */

export const DROPPED = -1;

/** @param {Profile} profile @param {string} transform @param {number} size of the tree @returns {Step} */
function stepOf(profile, transform, size) {
  const target = Number(transform.slice(1));
  const { binary } = profile.functions[target];
  /** By new node: the call of the target that it lies in, or 0. */
  const outer = new Int32Array(size);
  /** @type {Record<string, Step>} */
  const steps = {
    M: (tree, parent, func) => (func === target ? parent : tree.child(parent, func)),
    D: (tree, parent, func) => (func === target ? DROPPED : tree.child(parent, func)),
    R(tree, parent, func) {
      const node = (func === target && outer[parent]) || tree.child(parent, func);
      outer[node] = func === target ? node : outer[parent];
      return node;
    },
    L(tree, parent, func) {
      if (binary < 0 || profile.functions[func].binary !== binary) return tree.child(parent, func);
      const whole = profile.wholeBinaries[binary];
      return tree.func[parent] === whole ? parent : tree.child(parent, whole);
    },
  };
  return steps[transform[0]];
}

/** @param {Profile} profile @param {string[]} transforms @returns {Shape} */
export function shapeOf(profile, transforms) {
  let { tree } = profile;
  let nodeOf = new Int32Array(tree.size).map((_, node) => node);
  for (const transform of transforms) {
    const [step, next, moved] = [stepOf(profile, transform, tree.size), new FunctionTree(tree.size), new Int32Array(tree.size)];
    for (let node = 1; node < tree.size; node++) {
      const parent = moved[tree.parent[node]];
      moved[node] = parent === DROPPED ? DROPPED : step(next, parent, tree.func[node]);
    }
    next.finish(profile.functions.length);
    nodeOf = nodeOf.map((node) => (node === DROPPED ? DROPPED : moved[node]));
    tree = next;
  }
  return { tree, nodeOf };
}
