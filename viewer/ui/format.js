/** Numbers as people read them. */

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const LONGEST_COMMAND = 100;
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export const count = (value) => grouped.format(value);

/** @param {number} value @param {string} noun */
export const plural = (value, noun, nouns = `${noun}s`) => `${count(value)} ${value === 1 ? noun : nouns}`;

/** Without its middle, if it is longer. @param {string} text @param {number} length */
export const shortened = (text, length) =>
  text.length <= length ? text : `${text.slice(0, Math.ceil((length * 2) / 3)).replace(/[\ud800-\udbff]$/, "")}…${text.slice(text.length - Math.floor(length / 3)).replace(/^[\udc00-\udfff]/, "")}`;

/** @param {number} ns */
const unitFor = (ns) => TIME_UNITS.find(([size]) => Math.abs(ns) >= size * 0.9995) ?? TIME_UNITS[3];

/** To three figures. @param {number} ns */
export function duration(ns) {
  const [size, unit] = unitFor(ns);
  const value = ns / size;
  const decimals = size === 1 || Math.abs(value) >= 99.95 ? 0 : Math.abs(value) >= 9.995 ? 1 : 2;
  return ns === 0 ? "0" : `${value.toFixed(decimals)} ${unit}`;
}

/** Without the zeros that a round figure would end in. @param {number} ns */
export const roundDuration = (ns) => duration(ns).replace(/(\.\d*?)0+ /, "$1 ").replace(". ", " ");

/** A time as --time takes it, exact to step. @param {number} ns */
export function instant(ns, step = 1e3, largest = 1e9) {
  const [size, unit] = unitFor(largest);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(ns / size).toFixed(decimals)} ${unit}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (Math.abs(share) >= 0.05) return `${share.toFixed(1)}%`;
  return share > 0 ? "<0.1%" : "0.0%";
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(SIZE_UNITS.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const value = bytes / 1024 ** power;
  return `${value < 100 ? Number(value.toPrecision(3)) : Math.round(value)} ${SIZE_UNITS[power]}`;
}

/** @param {number} value @param {{isTime: boolean, isBytes?: boolean}} metric */
export const weight = (value, metric) => (metric.isTime ? duration : metric.isBytes ? size : count)(value);

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/", path.length - 2) + 1);

/** Of a long command line: the program, and the base names of what look like files. @param {string} command */
export function briefCommand(command) {
  const [program, ...words] = command.split(" ");
  const files = words.filter((word) => !word.startsWith("-")).map(baseName).filter((name) => /.\../.test(name));
  return [baseName(program), ...(command.length > LONGEST_COMMAND ? [...new Set(files), "…"] : words)].join(" ");
}

/** @param {{name: string, tid: number}} thread */
export const threadLabel = ({ name, tid }) => (tid > 0 ? `${name} ${tid}` : name);

/** A signpost's argument: in hexadecimal if it looks like an address. @param {bigint} word */
export function argument(word) {
  const signed = BigInt.asIntN(64, word);
  return signed > -(2n ** 44n) && signed < 2n ** 44n ? String(signed) : `0x${word.toString(16)}`;
}
