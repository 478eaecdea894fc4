/** Searching and grouping columns of numbers. */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {Float64Array} column */
export function sumOf(column, first = 0, end = column.length) {
  let sum = 0;
  for (let i = first; i < end; i++) sum += column[i];
  return sum;
}

/** The index of the greatest. @param {ArrayLike<number>} values */
export function greatest(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

/**
 * The first position in indexes whose entry in column is at least value.
 * @param {ArrayLike<number>} indexes sorted by column
 * @param {ArrayLike<number>} column
 * @param {number} value
 */
export function firstFrom(indexes, column, value) {
  let low = 0;
  for (let high = indexes.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (column[indexes[middle]] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The first position from at whose entry is at least value, or limit. It is quick if that is near.
 * @param {Float64Array} sorted @param {number} value @param {number} at @param {number} limit
 */
export function skipBelow(sorted, value, at, limit) {
  for (let step = 1; step > 0; ) {
    if (at + step <= limit && sorted[at + step - 1] < value) {
      at += step;
      step *= 2;
    } else {
      step >>= 1;
    }
  }
  return at;
}

/**
 * For each key, the indexes at which it occurs, in order. Negative keys are left out.
 * @param {ArrayLike<number>} keys @param {number} keyCount
 */
export function groupBy(keys, keyCount) {
  const sizes = new Uint32Array(keyCount);
  for (let i = 0; i < keys.length; i++) if (keys[i] >= 0) sizes[keys[i]]++;
  const groups = Array.from(sizes, (size) => new Uint32Array(size));
  for (let i = keys.length; i-- > 0; ) if (keys[i] >= 0) groups[keys[i]][--sizes[keys[i]]] = i;
  return groups;
}

/** @param {number} length @param {(index: number) => unknown} test */
export function indexesWhere(length, test) {
  const found = new Uint32Array(length);
  let count = 0;
  for (let i = 0; i < length; i++) if (test(i)) found[count++] = i;
  return found.subarray(0, count);
}

/** @param {Float64Array} column @param {number} value @param {number} first @param {number} end @param {Uint8Array} marks */
export function markEqual(column, value, first, end, marks) {
  for (let i = first; i < end; i++) marks[i] = +(column[i] === value);
}

/** @param {Uint32Array} indexes @param {Uint8Array} marks */
export function keepMarked(indexes, marks) {
  const kept = new Uint32Array(indexes.length);
  let count = 0;
  for (let i = 0; i < indexes.length; i++) if (marks[indexes[i]]) kept[count++] = indexes[i];
  return kept.subarray(0, count);
}

/**
 * The indexes of a column of whole numbers, in the order of their values. A radix sort, since
 * comparing takes a second for a million.
 * @param {Float64Array} column
 */
export function sortedBy(column) {
  const RADIX = 1 << 16;
  const lowest = column.reduce((a, b) => Math.min(a, b), 0);
  const highest = column.reduce((a, b) => Math.max(a, b), 0) - lowest;
  const digits = new Uint16Array(column.length);
  let [order, next] = [new Uint32Array(column.length).map((_, i) => i), new Uint32Array(column.length)];
  for (let unit = 1; unit <= highest; unit *= RADIX) {
    const starts = new Uint32Array(RADIX + 1);
    for (let i = 0; i < column.length; i++) digits[i] = (column[i] - lowest) / unit;
    for (let i = 0; i < column.length; i++) starts[digits[i] + 1]++;
    for (let digit = 1; digit < RADIX; digit++) starts[digit] += starts[digit - 1];
    for (let i = 0; i < column.length; i++) next[starts[digits[order[i]]]++] = order[i];
    [order, next] = [next, order];
  }
  return order;
}

/**
 * Keeps the last result for as long as the arguments stay the same.
 * @template {unknown[]} Args @template Result
 * @param {(...args: Args) => Result} compute
 * @returns {(...args: Args) => Result}
 */
export function remember(compute) {
  /** @type {{args: Args, result: Result} | undefined} */
  let last;
  return (...args) => {
    if (!last?.args.every((arg, i) => arg === args[i])) last = { args, result: compute(...args) };
    return last.result;
  };
}
