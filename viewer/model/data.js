/**
 * The data that src/formats/html puts in the page: JSON, and its tables' columns of
 * numbers, packed. Times are nanoseconds from where --time counts them, so a few are negative.
 * An index refers to the list or table that it is named after, and is -1 for none.
 */

/** @typedef {Float64Array} Column */
/** @template {string} Name @typedef {Record<Name, Column>} Table */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {[string, string][]} facts about the machine and the recording
 * @property {string[]} warnings
 * @property {number} lost records
 * @property {number} dropped signposts
 * @property {number} cpuUsed by the recorded command in all, or 0
 * @property {boolean} filtered by the command line
 * @property {Scope} scope
 * @property {boolean} waitsThinned
 * @property {boolean} timed whether samples have times
 * @property {boolean} holdsSums whether it is folded stacks or the like, with made-up ids and no code
 * @property {boolean} hasSwitches
 * @property {boolean} hasWakers
 * @property {boolean} hadClockOfCpus
 * @property {boolean} isJob whether the command ran to its end, and did not wait for work
 * @property {number} begin
 * @property {number} end
 * @property {{name: string, isTime: boolean, isBytes: boolean, isFolded: boolean, isAct: boolean, userOnly: boolean}[]} events
 * @property {number} cpuEvent
 * @property {{pid: number, tid: number, name: string, process: number}[]} threads
 * @property {{pid: number, name: string, command: string | null, born?: number, ended?: number}[]} processes
 * @property {string[]} wakers that are no threads, in words
 * @property {Table<"thread" | "time" | "event" | "count" | "weight" | "cpuTime" | "stack" | "cpu">} samples
 *   by thread, then time; count is 1 but for sums, such as the lines of folded stacks
 * @property {Table<"thread" | "begin" | "length" | "state" | "stack" | "wakerThread" | "wakerStack" | "others" | "throttled" | "lock">} stretches
 *   state is an index of STATES; a wakerThread of -2 is the first of wakers, and so on down; others is how many
 *   more waits its stack stands for, or -1 if another's stands for it
 * @property {Table<"thread" | "begin" | "length">} unknowns when a thread's state was not recorded
 * @property {{name: string, pid: number}[]} locks
 * @property {Table<"lock" | "time" | "thread">} releases of locks to their waiters
 * @property {{recorded: boolean, dropped: number}} heap
 * @property {Table<"thread" | "time" | "life" | "weight" | "size" | "leaked" | "stack">} blocks
 *   by allocation; life is -1 if it outlasts the recording; weight is the bytes that it stands for
 * @property {Table<"time" | "count">} losses of records, each shortly before its time
 * @property {string[]} names of signposts
 * @property {{name: number, file: string, line: number, home: string, kind: "own" | "act" | "busy" | "elapsed"}[]} sites
 *   home is the function that it is in; an act is the kernel's; the last two kinds are made up, as by explain
 * @property {[number, string][]} errors of system calls, with their names
 * @property {Table<"site" | "thread" | "endThread" | "begin" | "length" | "high" | "low" | "label" | "legs">} spans
 *   thread is -1 if the beginning is missing, and endThread likewise; high and low halve the argument;
 *   legs is how many it has, 0 if it stays on the thread that ends it, or -1 if it was not traced
 * @property {string[]} labels of spans
 * @property {number} firstMadeSpan
 * @property {Table<"length" | "thread" | "hop" | "kind" | "stack" | "others">} legs each span's in turn, end to end;
 *   hop is the last wait on the way there; kind is 0 if the thread's stretches tell it; a pending one has the rest
 * @property {Table<"before" | "thread" | "stack">} hops
 * @property {Instants} marks
 * @property {Instants} counters
 * @property {Table<"caller" | "location">} stacks stack 0 is empty, and a caller comes before its callees
 * @property {Table<"firstFrame">} locations with one more entry, at which the last one's frames end
 * @property {Table<"function" | "file" | "line">} frames for each location, the outermost first
 * @property {{name: string, binary: number, kind: string, inLibrary?: boolean}[]} functions
 * @property {string[]} binaries
 * @property {string[]} files
 * @property {Listing[]} listings
 * @property {boolean} hasSource whether --source was given
 */

/**
 * The recording, and the filters that the page was written with. Its times are the recording's own,
 * in decimal.
 * @typedef {object} Scope
 * @property {string | null} path null for standard input
 * @property {string} origin the page's time 0
 * @property {string | null} start
 * @property {string | null} end
 * @property {number[]} pids
 * @property {number[]} tids
 * @property {string[]} comms
 * @property {string[]} events
 * @property {boolean} hasGaps whether --span or --dso took parts of threads' time away
 */

/** @typedef {Table<"site" | "thread" | "time" | "stack" | "high" | "low" | "high2" | "low2">} Instants */

/**
 * A function's code. Only the functions that matter most have one.
 * @typedef {object} Listing
 * @property {number} func
 * @property {Body[]} bodies
 * @property {{file: number, problem: string, changed: boolean, lines: [number, string][]}[]} sources
 */

/**
 * One stretch of machine code: the function, a clone of it, or another into which it is inlined.
 * @typedef {object} Body
 * @property {string} symbol
 * @property {boolean} inlined
 * @property {number} address 0 if it is not known
 * @property {string} problem why the instructions have no text
 * @property {[offset: number, text: string, target: string, inlined: string, file: number, line: number][]} instructions
 * @property {[location: number, instruction: number][]} sites
 */

export const STATES = ["unknown", "running", "blocked", "runnable"];
/** Of origins. The first are the states. */
export const KINDS = ["unknown", "cpu", "blocked", "runnable", "throttled", "pending"];
export const [UNKNOWN, RUNNING, BLOCKED, RUNNABLE, THROTTLED, PENDING] = KINDS.keys();

/** A thread loses its CPU wherever it happens to be, so the stacks of other kinds say nothing. @param {number} kind */
export const hasPlace = (kind) => kind === RUNNING || kind === BLOCKED;

/** @typedef {{rows: number, columns: {name: string, delta: boolean, at: number}[]}} PackedTable */

/**
 * Takes the page's two blocks of base64.
 * @param {string} json @param {string} columns @returns {Promise<Data | import("#model/comparison.js").ComparisonData>}
 */
export async function unpack(json, columns) {
  const [text, bytes] = await Promise.all([inflate(json), inflate(columns)]);
  const data = JSON.parse(new TextDecoder().decode(text));
  for (const [key, value] of Object.entries(data)) if (value?.columns) data[key] = decodeTable(bytes, value);
  if (data.stretches) data.stretches.begin = closeGaps(data.stretches);
  data.timed = data.end > data.begin;
  return data;
}

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes @param {PackedTable} table */
const decodeTable = (bytes, { rows, columns }) =>
  Object.fromEntries(columns.map(({ name, delta, at }) => [name, decodeColumn(bytes, at, rows, delta)]));

/**
 * The arithmetic is in doubles, as times need more than 32 bits.
 * @param {Uint8Array} bytes @param {number} at @param {number} count @param {boolean} delta
 */
function decodeColumn(bytes, at, count, delta) {
  const values = new Float64Array(count);
  for (let i = 0, value = 0; i < count; i++) {
    const negative = bytes[at] & 1;
    let size = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at++] & 128; scale *= 128) size += (bytes[at] & 127) * scale;
    value = (delta ? value : 0) + (negative ? -size - 1 : size);
    values[i] = value;
  }
  return values;
}

/** A stretch's beginning is stored as the gap since its thread's last. @param {Table<"thread" | "gap" | "length">} stretches */
function closeGaps({ thread, gap, length }) {
  for (let i = 1; i < gap.length; i++) if (thread[i] === thread[i - 1]) gap[i] += gap[i - 1] + length[i - 1];
  return gap;
}

/** @param {number} high @param {number} low */
export const joinHalves = (high, low) => (BigInt(high) << 32n) | BigInt(low);
/** @param {bigint} word */
export const halvesOf = (word) => [Number(word >> 32n), Number(word & 0xffffffffn)];
