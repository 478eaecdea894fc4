/**
 * Every stack of the profile as one tree of functions. It has no weights, so it is built once, and
 * a selection only has to add up numbers. Node 0 is the root; a parent comes before its children.
 */

export class FunctionTree {
  /** @param {number} capacity the most nodes that there can be */
  constructor(capacity) {
    this.size = 1;
    this.parent = new Int32Array(capacity).fill(-1, 0, 1);
    this.func = new Int32Array(capacity).fill(-1, 0, 1);
    /** In both, 0 ends the list. */
    this.firstChild = new Int32Array(capacity);
    this.nextSibling = new Int32Array(capacity);
    /** Set where no caller is the same function, so that recursion is counted once. */
    this.outermost = new Uint8Array(capacity);
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(capacity * 1.5)));
  }

  /** Finds or adds a node. @param {number} parent @param {number} func */
  child(parent, func) {
    const mask = this.slots.length - 1;
    // Near parents get near slots, which is kind to the cache.
    let slot = (parent * 3 + (Math.imul(func, 0x9e3779b1) >>> 8)) & mask;
    for (let node, step = 1; (node = this.slots[slot]); slot = (slot + step++) & mask)
      if (this.parent[node] === parent && this.func[node] === func) return node;
    const node = (this.slots[slot] = this.size++);
    this.parent[node] = parent;
    this.func[node] = func;
    this.nextSibling[node] = this.firstChild[parent];
    this.firstChild[parent] = node;
    return node;
  }

  /** Once all nodes are there. @param {number} functionCount */
  finish(functionCount) {
    const onPath = new Int32Array(functionCount);
    const enter = (/** @type {number} */ node) => {
      this.outermost[node] = Number(onPath[this.func[node]]++ === 0);
      return true;
    };
    this.walk(enter, (node) => onPath[this.func[node]]--);
    this.slots = new Int32Array(0);
  }

  /**
   * Visits all nodes but the root, depth first.
   * @param {(node: number) => boolean} enter false passes over its children @param {(node: number) => unknown} leave
   */
  walk(enter, leave) {
    const { parent, firstChild, nextSibling } = this;
    for (let node = firstChild[0]; node; ) {
      let next = enter(node) ? firstChild[node] : 0;
      for (; !next && node; node = parent[node]) {
        leave(node);
        next = nextSibling[node];
      }
      node = next;
    }
  }

  /** Each node's weight with its descendants'. @param {Float64Array} self */
  totals(self) {
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[this.parent[node]] += total[node];
    return total;
  }

  /** Marks the nodes whose stack has one of the marked functions. @param {Uint8Array} functions */
  through(functions) {
    const marks = new Uint8Array(this.size);
    for (let node = 1; node < this.size; node++)
      marks[node] = functions[this.func[node]] | marks[this.parent[node]];
    return marks;
  }
}

/** The most nodes that the stacks can need. @param {import("#model/data.js").Data} data */
export function countFrames({ stacks, locations: { firstFrame } }) {
  let frames = 0;
  for (let stack = 1; stack < stacks.location.length; stack++)
    frames += firstFrame[stacks.location[stack] + 1] - firstFrame[stacks.location[stack]];
  return frames;
}

/** Adds the stacks, and gives each one's node. @param {FunctionTree} tree @param {import("#model/data.js").Data} data */
export function addStacks(tree, { stacks, locations: { firstFrame }, frames }) {
  const nodes = new Int32Array(stacks.caller.length);
  for (let stack = 1; stack < nodes.length; stack++) {
    const location = stacks.location[stack];
    let node = nodes[stacks.caller[stack]];
    for (let frame = firstFrame[location]; frame < firstFrame[location + 1]; frame++)
      node = tree.child(node, frames.function[frame]);
    nodes[stack] = node;
  }
  return nodes;
}
