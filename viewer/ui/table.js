/** A table of any length: only the rows in sight exist. One row is current, and keys move it. */
import { clamp } from "#model/arrays.js";
import { bindKeys, fill, make } from "#ui/dom.js";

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
 * @property {() => void} [sort] makes the title a button
 */

/**
 * @template Row
 * @typedef {object} Actions
 * @property {(row: Row) => void} [select] the user made the row current
 * @property {(row: Row) => void} [open] with Enter or a double click
 * @property {(row: Row) => string} [classOf]
 * @property {(rows: Row[]) => void} [beforeDraw] is told which are in sight
 */

/** @template Row */
export class Table {
  /** @param {string} label @param {Column<Row>[]} columns @param {Actions<Row>} actions */
  constructor(label, columns, actions = {}) {
    this.columns = columns;
    this.actions = actions;
    /** @type {ArrayLike<Row>} */
    this.rows = [];
    this.current = -1;
    this.head = make("div", { className: "row head", role: "row" }, ...columns.map(heading));
    this.body = make("div", "rows");
    this.extent = make("div", "", this.body);
    this.element = make("div", { className: "table", role: "grid", ariaLabel: label, tabIndex: 0 });
    this.element.append(this.head, this.extent);
    this.element.style.setProperty("--columns", columns.map((column) => column.width).join(" "));
    this.element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.element);
    this.listen();
  }

  listen() {
    this.body.addEventListener("mousedown", (event) => {
      const index = this.indexAt(event);
      if (event.button !== 0 || index < 0) return;
      // The rows are about to be replaced, which would lose the focus and any dblclick.
      event.preventDefault();
      this.element.focus();
      if (event.detail === 2) this.open();
      else this.select(index);
    });
    bindKeys(this.element, {
      ArrowDown: () => this.select(this.current + 1),
      ArrowUp: () => this.select(this.current - 1),
      PageDown: () => this.select(this.current + this.pageSize),
      PageUp: () => this.select(this.current - this.pageSize),
      Home: () => this.select(0),
      End: () => this.select(this.rows.length - 1),
      Enter: (event) => event.target === this.element && this.open(),
    });
  }

  /** @param {MouseEvent} event */
  indexAt(event) {
    const row = /** @type {Element} */ (event.target).closest(".row");
    return row ? Number(row.ariaRowIndex) - 1 : -1;
  }

  get pageSize() {
    return Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT) - 1);
  }

  /** Pixels of rows for each pixel scrolled. */
  get gearing() {
    const [height, page] = [this.rows.length * ROW_HEIGHT, this.element.clientHeight - ROW_HEIGHT];
    return height > MAX_HEIGHT ? (height - page) / (MAX_HEIGHT - page) : 1;
  }

  /** @returns {Row | undefined} */
  get row() {
    return this.rows[this.current];
  }

  /** @param {ArrayLike<Row>} rows */
  show(rows, current = -1) {
    const moved = current !== this.current;
    this.load(rows, current);
    if (moved && current >= 0) this.reveal(current);
    this.draw();
  }

  /** Without drawing them. @param {ArrayLike<Row>} rows */
  load(rows, current = -1) {
    this.rows = rows;
    this.current = current;
    this.element.ariaRowCount = String(rows.length);
    this.extent.style.height = `${Math.min(MAX_HEIGHT, rows.length * ROW_HEIGHT)}px`;
  }

  /** @param {number} column @param {"ascending" | "descending"} order */
  markSorted(column, order) {
    [...this.head.children].forEach((cell, i) => (cell.ariaSort = i === column ? order : null));
  }

  /** @param {number} index */
  select(index) {
    if (!this.rows.length) return;
    this.show(this.rows, clamp(index, 0, this.rows.length - 1));
    this.actions.select?.(this.rows[this.current]);
  }

  open() {
    if (this.row !== undefined) this.actions.open?.(this.row);
  }

  /** Scrolls a near row just into sight, and a far one to the middle. @param {number} index */
  reveal(index) {
    const first = (this.element.scrollTop * this.gearing) / ROW_HEIGHT;
    const near = clamp(first, index + 1 - this.pageSize, index);
    const top = Math.abs(near - first) > 2 ? index - (this.pageSize >> 1) : near;
    if (top !== first) this.element.scrollTop = (top * ROW_HEIGHT) / this.gearing;
  }

  draw() {
    const { scrollTop } = this.element;
    const offset = scrollTop * this.gearing;
    const first = Math.floor(offset / ROW_HEIGHT);
    const length = Math.min(this.rows.length - first, this.pageSize + 2);
    this.actions.beforeDraw?.(Array.from({ length }, (_, i) => this.rows[first + i]));
    this.body.style.transform = `translateY(${scrollTop - (offset % ROW_HEIGHT)}px)`;
    fill(this.body, ...Array.from({ length }, (_, i) => this.makeRow(first + i)));
  }

  /** @param {number} index */
  makeRow(index) {
    const row = this.rows[index];
    const cells = this.columns.map(({ className = "", cell }) =>
      make("div", { className, role: "gridcell" }, cell(row)),
    );
    const className = `row ${this.actions.classOf?.(row) ?? (index % 2 ? "odd" : "")}`;
    const ariaSelected = String(index === this.current);
    return make("div", { className, role: "row", ariaSelected, ariaRowIndex: `${index + 1}` }, ...cells);
  }
}

/** @template Row @param {Column<Row>} column */
function heading({ title, className = "", sort }) {
  const content = sort ? make("button", { type: "button", onclick: sort }, title) : title;
  return make("div", { className, role: "columnheader" }, content);
}
