/**
 * A table of any length: only the rows in sight exist. One row is current, and keys move it. Its
 * order and its place are kept in the state, so they outlast a change of tab and go into links.
 */
import { clamp } from "#model/arrays.js";
import { bindKeys, facts, fill, make, showDialog } from "#ui/dom.js";

const ROW_HEIGHT = 22;
/** Browsers limit an element's height, so a longer table scrolls by more than a pixel per pixel. */
const MAX_HEIGHT = 8e6;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width a CSS grid track
 * @property {string} [className]
 * @property {(row: Row) => import("#ui/dom.js").Child} cell
 * @property {"ascending" | "descending"} [sort] makes the title a button; the first such column is the default
 */

/**
 * @template Row
 * @typedef {object} Actions
 * @property {(row: Row) => void} [select] the user made the row current
 * @property {(row: Row) => void} [open] with Enter or a double click
 * @property {(row: Row) => string} [classOf]
 * @property {(rows: Row[]) => void} [beforeDraw] is told which are in sight
 */

/** A column's width for figures as long as this one, in the widest of the fonts. @param {string} figure */
export const widthFor = (figure) => `calc(${Math.max(8, figure.length) * 0.65}em + 16px)`;

/** @template Row */
export class Table {
  /** What the rows are of, where that changes. A place in other rows is forgotten. */
  subject = "";

  /** @param {import("#model/state.js").Store} store @param {string} label @param {Column<Row>[]} columns @param {Actions<Row>} actions */
  constructor(store, label, columns, actions = {}) {
    this.store = store;
    this.id = label.toLowerCase().replaceAll(" ", "-");
    this.columns = columns;
    this.actions = actions;
    /** @type {ArrayLike<Row>} */
    this.rows = [];
    this.current = -1;
    this.head = make("div", { className: "row head", role: "row" }, ...columns.map((column) => this.#makeHeading(column)));
    this.body = make("div", "rows");
    this.extent = make("div", "", this.body);
    this.element = make("div", { className: "table", role: "grid", ariaLabel: label, tabIndex: 0 }, this.head, this.extent);
    this.element.style.setProperty("--columns", columns.map((column) => column.width).join(" "));
    this.element.addEventListener("scroll", () => {
      this.draw();
      this.#keepPlace();
    });
    new ResizeObserver(() => this.draw()).observe(this.element);
    this.#listen();
  }

  #listen() {
    this.body.addEventListener("mousedown", (event) => {
      const row = /** @type {Element} */ (event.target).closest(".row");
      if (event.button !== 0 || !row) return;
      // The rows are about to be replaced, which would lose the focus and any dblclick.
      event.preventDefault();
      this.element.focus();
      if (event.detail === 2) this.#open();
      else this.select(Number(row.ariaRowIndex) - 1);
    });
    bindKeys(this.element, {
      ArrowDown: () => this.select(this.current + 1),
      ArrowUp: () => this.select(this.current - 1),
      PageDown: () => this.select(this.current + this.#pageSize),
      PageUp: () => this.select(this.current - this.#pageSize),
      Home: () => this.select(0),
      End: () => this.select(this.rows.length - 1),
      Enter: (event) => event.target === this.element && this.#open(),
      " ": (event) => event.target === this.element && this.#showWhole(),
    });
  }

  get #pageSize() {
    return Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1);
  }

  /** Pixels of rows for each pixel scrolled. */
  get #gearing() {
    const [height, page] = [this.rows.length * ROW_HEIGHT, this.element.clientHeight - ROW_HEIGHT];
    return height > MAX_HEIGHT ? (height - page) / (MAX_HEIGHT - page) : 1;
  }

  /** The row at the top, with the share of it that is out of sight. */
  get #first() {
    return (this.element.scrollTop * this.#gearing) / ROW_HEIGHT;
  }

  set #first(row) {
    this.element.scrollTop = (row * ROW_HEIGHT) / this.#gearing;
  }

  /** @returns {Row | undefined} */
  get row() {
    return this.rows[this.current];
  }

  /** The title of the column that it is sorted by. */
  get order() {
    const sortable = this.columns.filter(({ sort }) => sort).map(({ title }) => title);
    return sortable.find((title) => title === this.store.state.order[this.id]) ?? sortable[0];
  }

  /** As the state has it; null if it has none. */
  get place() {
    const [, current, first, subject = ""] = /^(-?\d+)_(\d+)(?:_(.*))?$/.exec(this.store.state.place[this.id] ?? "") ?? [];
    return current && subject === this.subject ? { current: Number(current), first: Number(first) } : null;
  }

  #keepPlace() {
    if (!this.element.isConnected) return;
    const { place } = this.store.state;
    const first = Math.round(this.#first);
    const text = first || this.current > 0 ? `${this.current}_${first}${this.subject && `_${this.subject}`}` : "";
    if (text !== (place[this.id] ?? "")) this.store.note({ place: { ...place, [this.id]: text } });
  }

  /** Where the current row is among new rows, or else the first. @param {ArrayLike<Row> & {indexOf: (row: Row) => number}} rows */
  find(rows) {
    const current = this.place?.current ?? 0;
    const hasMoved = current > 0 && current === this.current && rows[current] !== this.rows[current];
    return clamp(hasMoved ? rows.indexOf(this.rows[current]) : current, 0, rows.length - 1);
  }

  /** @param {ArrayLike<Row>} rows */
  show(rows, current = -1) {
    const { current: was = -1, first = 0 } = this.place ?? {};
    this.rows = rows;
    this.current = current;
    this.element.ariaRowCount = String(rows.length);
    this.extent.style.height = `${Math.min(MAX_HEIGHT, rows.length * ROW_HEIGHT)}px`;
    this.columns.forEach(({ title, sort }, i) => (this.head.children[i].ariaSort = sort && title === this.order ? sort : null));
    if (Math.round(this.#first) !== first) this.#first = first;
    if (current !== was && current >= 0) this.#reveal(current);
    this.draw();
    this.#keepPlace();
  }

  /** @param {number} index */
  select(index) {
    if (!this.rows.length) return;
    this.show(this.rows, clamp(index, 0, this.rows.length - 1));
    this.actions.select?.(this.rows[this.current]);
  }

  #open() {
    if (this.row !== undefined) this.actions.open?.(this.row);
  }

  /** A cell has only so much room. */
  #showWhole() {
    if (this.row === undefined) return false;
    const { row } = this;
    const textOf = (/** @type {Element} */ cell) => cell.querySelector(".text")?.getAttribute("title") ?? cell.textContent;
    return showDialog("This row", facts(this.columns.map(({ title, cell }) => [title, textOf(make("div", "", cell(row)))])));
  }

  /** Scrolls a near row just into sight, and a far one to the middle. @param {number} index */
  #reveal(index) {
    const first = this.#first;
    const near = clamp(first, index + 1 - this.#pageSize, index);
    const top = Math.abs(near - first) > 2 ? index - (this.#pageSize >> 1) : near;
    if (top !== first) this.#first = top;
  }

  draw() {
    const first = Math.floor(this.#first);
    const length = Math.min(this.rows.length - first, this.#pageSize + 2);
    this.actions.beforeDraw?.(Array.from({ length }, (_, i) => this.rows[first + i]));
    this.body.style.transform = `translateY(${this.element.scrollTop - (this.#first - first) * ROW_HEIGHT}px)`;
    fill(this.body, ...Array.from({ length }, (_, i) => this.#makeRow(first + i)));
  }

  /** @param {number} index */
  #makeRow(index) {
    const row = this.rows[index];
    const cells = this.columns.map(({ className = "", cell }) => make("div", { className, role: "gridcell" }, cell(row)));
    const className = `row ${this.actions.classOf?.(row) ?? (index % 2 ? "odd" : "")}`;
    const ariaSelected = String(index === this.current);
    return make("div", { className, role: "row", ariaSelected, ariaRowIndex: `${index + 1}` }, ...cells);
  }

  /** @param {Column<Row>} column */
  #makeHeading({ title, className = "", sort }) {
    const onclick = () => {
      this.store.set({ order: { ...this.store.state.order, [this.id]: title } });
      this.select(0);
    };
    return make("div", { className, role: "columnheader" }, sort ? make("button", { type: "button", onclick }, title) : title);
  }
}
