/** For each span name: its latencies in the selection, and the origins of the slow ones' time. */
import { remember, sumOf } from "#model/arrays.js";
import { askAbout, durationBelow, spansIn } from "#model/question.js";
import { NO_SPANS } from "#model/session.js";
import { percentile } from "#model/signposts.js";
import { noSignposts, nothingSelected } from "#panels/common.js";
import { Histogram } from "#panels/histogram.js";
import { describeOrigins } from "#panels/origins.js";
import { amount, signpostName } from "#ui/describe.js";
import { button, fill, make } from "#ui/dom.js";
import { count, duration } from "#ui/format.js";
import { Table } from "#ui/table.js";

/** @typedef {import("#model/session.js").Session} Session */
/** @typedef {import("#model/question.js").Spans} Spans */

/** With more spans than this, origins wait until a drag pauses. */
const [MANY_SPANS, PAUSE_MS] = [2000, 150];
/** Percentages of the spans. */
const TAILS = [50, 10, 1, 0.1];
const MEANINGS = { own: "", act: "", busy: "Each time from a thread's waking until it next slept.", elapsed: "" };

/** The program's own come first, then what explain takes without any; of each kind, the most time. @param {Session} session */
function listNames({ profile, data, state }) {
  const kinds = ["own", ...(data.isJob ? ["elapsed", "act", "busy"] : ["busy", "act", "elapsed"])];
  return data.names
    .map((_, name) => spansIn(profile, state, name))
    .filter(({ all }) => all.length)
    .map((spans) => ({ ...spans, total: sumOf(spans.durations) }))
    .sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || b.total - a.total);
}

/** @param {Session} session @returns {import("#ui/table.js").Column<Spans>[]} */
function columns({ profile }) {
  /** @param {string} title @param {number} thousandths */
  const quantile = (title, thousandths) => ({
    title, width: "70px", className: "number",
    cell: (/** @type {Spans} */ { durations }) => amount(percentile(durations, thousandths), { isTime: true }),
  });
  return [
    { title: "Span", width: "minmax(70px, 1fr)", cell: ({ name }) => signpostName(profile, name) },
    { title: "Count", width: "68px", className: "number", cell: ({ durations }) => count(durations.length) },
    quantile("Median", 500),
    quantile("p99", 990),
    quantile("Max", 1000),
  ];
}

export class LatencyPanel {
  #timer = 0;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.table = new Table(session, "Span names", columns(session), {
      select: ({ name }) => name !== this.current.name && session.adjust({ ...NO_SPANS, latency: name }),
      open: () => this.#chooseTail(this.question.threshold),
    });
    this.histogram = new Histogram((ns) => this.#chooseTail(Math.min(ns, this.current.sorted[this.current.sorted.length - 1] - 1)));
    this.choices = make("div", "choices");
    this.spread = make("div", "", this.histogram.element, this.choices);
    this.origins = make("div", "origins");
    this.pane = make("div", { className: "pane", tabIndex: 0 }, this.spread, this.origins);
    this.element = make("div", "panel", make("aside", "column names", this.table.element), this.pane);
    new ResizeObserver(() => this.element.isConnected && this.update()).observe(this.pane);
  }

  #rows = remember((/** @type {unknown[]} */ ..._keys) => listNames(this.session));
  get rows() {
    const { range, threads, span } = this.session.state;
    return this.#rows(String(range), String(threads), span);
  }

  get current() {
    const { span, within, latency } = this.session.state;
    const wanted = span >= 0 ? this.session.profile.signposts.spanName[span] : within >= 0 ? within : latency;
    return this.rows.find(({ name }) => name === wanted) ?? this.rows[0];
  }

  #question = remember((/** @type {Spans} */ spans, /** @type {Session["selection"]} */ { choice }) => askAbout(this.session.profile, choice, spans));
  get question() {
    return this.#question(this.current, this.session.selection);
  }

  /** @param {number} slower */
  #chooseTail(slower) {
    const { name } = this.current;
    this.session.set({ ...NO_SPANS, latency: name, within: name, slower });
  }

  whyEmpty() {
    const { session } = this;
    if (this.rows.length) return null;
    if (!session.data.spans.begin.length) return noSignposts(session, "spans");
    return session.isFiltered ? nothingSelected(session, "whole spans") : noSignposts(session, "spans with both ends");
  }

  #makeChoices() {
    const { name, sorted, kind } = this.current;
    const { within, slower, span } = this.session.state;
    /** @param {string} label @param {number} threshold */
    const choice = (label, threshold) =>
      Object.assign(button(label, threshold ? `Over ${duration(threshold)}` : "", () => this.#chooseTail(threshold), "toggle"), {
        ariaPressed: String(within === name && slower === threshold && span < 0),
      });
    const tails = TAILS.filter((share) => share === 1 || (share * sorted.length) / 100 >= 1);
    return [
      make("span", "muted", "Select spans:"),
      choice("all", 0),
      ...tails.map((share) => choice(`slowest ${share}%`, durationBelow(sorted, Math.ceil((share * sorted.length) / 100)))),
      make("span", "muted", MEANINGS[kind]),
    ];
  }

  update() {
    const { rows, current, question, choices } = this;
    const focused = [...choices.children].findIndex((child) => child === document.activeElement);
    this.table.show(rows, rows.indexOf(current));
    this.spread.hidden = current.isCut || current.all.length < 2 || this.session.state.span >= 0;
    if (!this.spread.hidden) this.histogram.draw(current.durations, question.threshold < 0 ? Infinity : question.threshold, choices.clientWidth);
    fill(choices, ...this.#makeChoices());
    /** @type {HTMLElement | undefined} */ (choices.children[focused])?.focus();
    this.#showOrigins(question);
  }

  /** Only when they change, so that what is unfolded stays so. */
  #showOrigins = remember((/** @type {import("#model/question.js").Question} */ question) => {
    const { session, origins } = this;
    const show = () => {
      origins.ariaBusy = null;
      if (this.rows.length && question === this.question) fill(origins, ...describeOrigins(session, question));
    };
    clearTimeout(this.#timer);
    if (question.all.length <= MANY_SPANS) return show();
    origins.ariaBusy = "true";
    this.#timer = setTimeout(show, PAUSE_MS);
  });
}
