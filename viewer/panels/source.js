/** One function's source lines and instructions, side by side, with the selection's weight on each. */
import { greatest, remember } from "#model/arrays.js";
import { countCode, lineKey } from "#model/code.js";
import { functionBar, noTimes, whyNoStacks } from "#panels/common.js";
import { amount } from "#ui/describe.js";
import { fill, make } from "#ui/dom.js";
import { baseName } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/data.js").Listing} Listing */
/** @typedef {ReturnType<typeof countCode>} CodeCounts */

/**
 * @typedef {object} Row
 * @property {string} place a line's number or an instruction's address
 * @property {string} text
 * @property {string} note
 * @property {string} [why] it has no text
 * @property {string} line the key that joins the two sides; "" for a heading
 * @property {number} self
 * @property {number} total
 */

/** @param {string} text @returns {Row} */
const headingRow = (text, note = "") => ({ place: "", text, note, line: "", self: 0, total: 0 });

/** Half the window is narrow for code whose tabs took eight columns. @param {string} text */
const narrowIndent = (text) => text.replace(/^ +/, (indent) => indent.slice(indent.length >> 1));

/** @param {import("#model/data.js").Data} data @param {Listing | undefined} listing @param {Listing["sources"][number] | undefined} source */
function whyNoText(data, listing, source) {
  if (!data.hasSource) return "for its text, run waymark view --source";
  if (!listing) return "only the heaviest functions have their text in the page";
  if (source?.problem) return `no text: ${source.problem}`;
  return source?.changed ? "changed since the build, so these lines may not fit the counts" : "";
}

/** @param {Session["profile"]} profile @param {number} func @param {Listing | undefined} listing */
function whyNoLines(profile, func, listing) {
  if (profile.functions[func].kind === "unknown") return whyNoListing(profile, func);
  return listing?.bodies[0]?.problem || "the code was built without -g, or its debug file was not found";
}

/** @param {Session["profile"]} profile @param {number} func @param {Listing | undefined} listing @param {CodeCounts} counts @returns {Row[]} */
function sourceRows(profile, func, listing, { lines }) {
  const { data } = profile;
  const sampled = [...lines.values()].filter(({ total }) => total > 0).sort((a, b) => b.total - a.total);
  const files = new Set([...sampled, ...(listing?.sources ?? [])].map(({ file }) => file));
  return [...files].flatMap((file) => {
    if (file < 0) return { ...headingRow("No line information", whyNoLines(profile, func, listing)), ...lines.get(lineKey(-1, 0)), line: "" };
    const source = listing?.sources.find((each) => each.file === file);
    const texts = new Map(source?.lines.map(([number, text]) => [number, narrowIndent(text)]));
    const numbers = new Set([...texts.keys(), ...sampled.filter((each) => each.file === file).map(({ line }) => line)]);
    const why = whyNoText(data, listing, source);
    const rows = [...numbers].sort((a, b) => a - b).map((number) => {
      const line = lineKey(file, number);
      const { self = 0, total = 0 } = lines.get(line) ?? {};
      return { place: String(number), text: texts.get(number) ?? "", note: "", why, line, self, total };
    });
    return [headingRow(baseName(data.files[file]), why || data.files[file]), ...rows];
  });
}

/** @param {Session["profile"]} profile @param {number} func */
function whyNoListing(profile, func) {
  const [{ kind }, binary] = [profile.functions[func], profile.binaryOf(func)];
  if (kind === "user" || kind === "kernel") return "only the heaviest functions have them in the page";
  if (kind !== "unknown" || !binary || binary.startsWith("[")) return "this frame stands for no code that is known";
  return profile.data.warnings.find((warning) => warning.includes(baseName(binary))) ?? `${binary} has no name for this code`;
}

/** @param {Listing} listing @param {CodeCounts} counts @returns {Row[]} */
function assemblyRows(listing, { sites }) {
  return listing.bodies.flatMap((body) => {
    const rows = body.instructions.map(([offset, text, target, inlined, file, line]) => ({
      place: body.address ? (body.address + offset).toString(16) : `+${offset.toString(16)}`,
      text: target ? `${text} <${target}>` : text,
      note: [line > 0 && `line ${line}`, inlined].filter(Boolean).join(", "),
      why: text ? "" : body.problem,
      line: lineKey(file, line),
      self: 0,
      total: 0,
    }));
    for (const [location, index] of body.sites) {
      rows[index].self += sites.get(location)?.self ?? 0;
      rows[index].total += sites.get(location)?.total ?? 0;
    }
    return [headingRow(body.inlined ? `inlined in ${body.symbol}` : body.symbol, body.problem), ...rows];
  });
}

export class SourcePanel {
  /** The line that stands out on both sides. */
  line = "";

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.source = this.makeTable("Source", "Line", "52px", () => this.assembly);
    this.assembly = this.makeTable("Assembly", "Address", "76px", () => this.source);
    this.bar = make("div", "bar");
    this.whole = make("div", "whole mono");
    this.element = make("div", "panel column", make("div", "panel code", this.source.element, this.assembly.element), this.whole, this.bar);
  }

  /** @param {string} title @param {string} place @param {string} width @param {() => Table<Row>} other @returns {Table<Row>} */
  makeTable(title, place, width, other) {
    /** @type {import("#ui/table.js").Column<Row>[]} */
    const columns = [
      { title: "Total", width: "var(--figure)", className: "number", cell: (row) => this.heatCell(row.total) },
      { title: "Self", width: "var(--figure)", className: "number", cell: (row) => this.heatCell(row.self) },
      { title: place, width, className: "number muted mono", cell: (row) => row.place },
      { title, width: "minmax(0, 1fr)", className: "mono", cell: ({ text, note }) => make("span", { className: "text", title: `${text}\n${note}`.trim() }, make("span", "", text), make("small", "", note)) },
    ];
    return new Table(this.session, title, columns, {
      select: (row) => this.follow(row, other()),
      classOf: ({ line }) => (line ? (line === this.line ? "linked" : "") : "heading"),
    });
  }

  /** @param {number} value */
  heatCell(value) {
    const cell = make("span", "heat", amount(value, this.session.metric));
    cell.style.setProperty("--heat", String(Math.sqrt(value / this.session.byFunction.total[this.func]) || 0));
    return cell;
  }

  /** Goes to the hottest row of the same line on the other side. @param {Row} row @param {Table<Row>} other */
  follow({ line, text, note, why }, other) {
    const index = greatest(Array.from(other.rows, (row) => (line && row.line === line ? 1 + row.total : 0)));
    this.line = line;
    fill(this.whole, text.trim(), " ", make("small", "", why || note));
    other.show(other.rows, index || other.current);
    this.source.draw();
    this.assembly.draw();
  }

  /** The chosen function, or else the hottest that has code. */
  get func() {
    const { state, byFunction } = this.session;
    return state.func < 0 ? this.#hottest(byFunction) : state.func;
  }
  #hottest = remember((/** @type {Session["byFunction"]} */ { self, total }) =>
    greatest(this.session.profile.functions.map(({ binary }, func) => (binary < 0 ? 0 : self[func] || total[func] / (1 + total[func])))),
  );

  whyEmpty() {
    return this.session.data.holdsSums ? noTimes("lines or instructions") : whyNoStacks(this.session);
  }

  #rows = remember((/** @type {Session["weights"]} */ weights, /** @type {number} */ func) => {
    const { data, profile } = this.session;
    const counts = countCode(data, weights, func);
    const listing = data.listings.find((each) => each.func === func);
    const lines = sourceRows(profile, func, listing, counts);
    return [
      lines.length ? lines : [headingRow(counts.sites.size ? "No samples in this selection" : "No lines")],
      listing ? assemblyRows(listing, counts) : [headingRow("No instructions", whyNoListing(profile, func))],
    ];
  });

  update() {
    const { session, func, source, assembly } = this;
    const sides = this.#rows(session.weights, func);
    fill(this.bar, ...functionBar(session, "", func));
    [source, assembly].forEach((table, side) => {
      table.subject = String(func);
      table.show(sides[side], Math.min(sides[side].length - 1, table.place?.current ?? greatest(sides[side].map(({ total }) => total))));
    });
    if (source.row && sides !== this.#shown) this.follow(source.row, assembly);
    this.#shown = sides;
  }

  /** @type {Row[][] | undefined} */
  #shown;
}
