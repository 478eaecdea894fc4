/**
 * The data that src/formats/html*.c put in the page: JSON, and its tables' columns of
 * numbers, packed. Times are nanoseconds from the first thing recorded. An index refers
 * to the list or table that it is named after, and is -1 for none.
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
 * @property {number} duration
 * @property {{name: string, isTime: boolean, isBytes: boolean, isFolded: boolean, isAct: boolean, userOnly: boolean}[]} events
 * @property {number} cpuEvent
 * @property {{pid: number, tid: number, name: string}[]} threads
 * @property {Table<"thread" | "time" | "event" | "count" | "weight" | "cpuTime" | "stack" | "cpu">} samples
 *   by thread, then time; count is 1 but for sums, such as the lines of folded stacks
 * @property {Table<"thread" | "begin" | "length" | "state" | "stack" | "wakerThread" | "wakerStack" | "others">} stretches
 *   state is an index of STATES; wakerThread may be INTERRUPT; others is how many more waits its stack stands
 *   for, or -1 if another's stands for it
 * @property {Table<"time" | "count">} losses of records, each shortly before its time
 * @property {string[]} names of signposts
 * @property {{name: number, file: string, line: number, isAct: boolean}[]} sites
 * @property {Table<"site" | "thread" | "endThread" | "begin" | "length" | "high" | "low">} spans
 *   thread is -1 if the beginning is missing, and endThread likewise; high and low halve the argument
 * @property {Instants} marks
 * @property {Instants} counters
 * @property {Tail[]} tails
 * @property {Table<"caller" | "location">} stacks stack 0 is empty, and a caller comes before its callees
 * @property {Table<"firstFrame">} locations with one more entry, at which the last one's frames end
 * @property {Table<"function" | "file" | "line">} frames for each location, the outermost first
 * @property {{name: string, binary: number, kind: string}[]} functions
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
 */

/** @typedef {Table<"site" | "thread" | "time" | "stack" | "high" | "low" | "high2" | "low2">} Instants */

/**
 * What `waymark explain --span NAME --slower-than THRESHOLD` finds.
 * @typedef {object} Tail
 * @property {number} name
 * @property {number} threshold
 * @property {boolean} isDefault whether explain chose the threshold
 * @property {{count: number, mean: number}} slow
 * @property {{count: number, mean: number}} typical
 * @property {Finding[]} findings only the greatest
 * @property {number} unexplained
 * @property {string} notes
 */

/**
 * The causes that have one frame, summed. Times are for each slow span.
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} name
 * @property {string} origin its callers, if another finding has its name
 * @property {number} extra
 * @property {number} margin
 * @property {boolean} shared
 * @property {number} spans how many slow ones have it
 * @property {number} example the one of those that has most of it
 * @property {{stack: NamedStack}[]} causes only the greatest
 * @property {{comm: string, share: number, stack: NamedStack}} [waker]
 */

/** @typedef {[name: string, inKernel: boolean][]} NamedStack root first */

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
export const [RUNNING, BLOCKED, RUNNABLE] = [1, 2, 3];
export const INTERRUPT = -2;

/** @typedef {{rows: number, columns: {name: string, delta: boolean, at: number}[]}} PackedTable */

/** Takes the page's two blocks of base64. @param {string} json @param {string} columns @returns {Promise<Data>} */
export async function unpack(json, columns) {
  const [text, bytes] = await Promise.all([inflate(json), inflate(columns)]);
  const data = JSON.parse(new TextDecoder().decode(text));
  for (const [key, value] of Object.entries(data)) if (value.columns) data[key] = decodeTable(bytes, value);
  data.stretches.begin = closeGaps(data.stretches);
  data.timed = data.duration > 0;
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
