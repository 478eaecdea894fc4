/** The tabs, and the one panel that is open. */
import { button, fill, make } from "#ui/dom.js";
import { hideTooltip } from "#ui/tooltip.js";

/**
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {() => HTMLElement | null} whyEmpty what to show in its place, if anything
 * @property {() => void} update
 * @property {number} [func] the function that it highlights, if that may not be the chosen one
 */

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} label
 * @property {string} key that opens it
 * @property {() => Panel} makePanel
 */

/** @template {Tab} Kind */
export class Tabs {
  /** Each is made when it is first opened. @type {Map<Tab, Panel>} */
  #panels = new Map();

  /** @param {import("#model/state.js").Store} store @param {Kind[]} tabs the first is the default */
  constructor(store, tabs) {
    this.store = store;
    this.tabs = tabs;
    this.buttons = tabs.map((tab) => Object.assign(button(tab.label, `${tab.label} (${tab.key})`, () => this.#open(tab)), { role: "tab" }));
    this.list = make("div", { className: "tabs", role: "tablist" }, ...this.buttons);
    this.main = make("main", { role: "tabpanel" });
    this.keys = Object.fromEntries(tabs.map((tab) => [tab.key, () => this.#open(tab)]));
  }

  get tab() {
    return this.tabs.find(({ id }) => id === this.store.state.tab) ?? this.tabs[0];
  }

  /** The function that keys act on, or -1. */
  get func() {
    return this.#panels.get(this.tab)?.func ?? this.store.state.func;
  }

  /** @param {Tab} tab */
  #open({ id }) {
    this.store.set({ tab: id, func: id === "source" ? this.func : this.store.state.func });
    this.focus();
  }

  focus() {
    /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
    /** @type {HTMLElement | null} */ (this.main.querySelector("[tabindex]"))?.focus();
  }

  update() {
    const { tab, main } = this;
    const panel = this.#panels.get(tab) ?? tab.makePanel();
    const shown = panel.whyEmpty() ?? panel.element;
    this.#panels.set(tab, panel);
    hideTooltip();
    this.buttons.forEach((element, i) => (element.ariaSelected = String(this.tabs[i] === tab)));
    const hadFocus = main.contains(document.activeElement);
    if (main.firstChild !== shown) fill(main, shown);
    if (shown === panel.element) panel.update();
    if (hadFocus && !main.contains(document.activeElement)) this.focus();
  }
}
