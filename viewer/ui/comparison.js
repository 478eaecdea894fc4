/** The page of `waymark diff`: what changed, by function, as a flame graph, and by span. */
import { ChangedFlamePanel, ChangedFunctionsPanel, ChangedSpansPanel, changeText } from "#panels/changes.js";
import { bindKeys, button, facts, make, showDialog } from "#ui/dom.js";
import { duration, plural, weight } from "#ui/format.js";
import { makeBanner } from "#ui/header.js";
import { Tabs } from "#ui/tabs.js";
import { toggleTheme } from "#ui/theme.js";
import { makeSearch } from "#ui/toolbar.js";

/** @param {import("#model/comparison.js").ComparisonData} data */
function summarise(data) {
  const { event, total, elapsed } = data;
  return [
    event && `${event}: ${weight(total.before, data)} → ${weight(total.after, data)}, ${changeText(total, data)}`,
    elapsed.every(Boolean) && `elapsed: ${elapsed.map(duration).join(" → ")}`,
  ].filter(Boolean).join(" · ");
}

export class ComparisonApp {
  /** @param {import("#model/comparison.js").Comparison} comparison */
  constructor(comparison) {
    const { data } = comparison;
    this.comparison = comparison;
    this.tabs = new Tabs(comparison, [
      { id: "functions", label: "Functions", key: "1", makePanel: () => new ChangedFunctionsPanel(comparison) },
      { id: "flame", label: "Flame graph", key: "2", makePanel: () => new ChangedFlamePanel(comparison) },
      { id: "spans", label: "Spans", key: "3", makePanel: () => new ChangedSpansPanel(comparison) },
    ]);
    this.search = makeSearch(comparison, () => this.tabs.focus());
    this.sides = ["before", "after"].map((side) => button(`Widths of ${side}`, "Which recording gives the widths (m)", () => comparison.set({ metric: side })));
    this.widths = make("div", { className: "segments", role: "group", ariaLabel: "Widths" }, ...this.sides);
    const showWarnings = () => showDialog("Warnings", ...data.warnings.map((warning) => make("p", "caveat", warning)));
    this.elements = [
      makeBanner(data.title, summarise(data), [data.warnings.length > 0 && button(plural(data.warnings.length, "warning"), "", showWarnings, "notice")]),
      make("nav", "", this.tabs.list, make("span", "spacer"), this.widths, this.search),
      this.tabs.main,
    ];
    bindKeys(document.documentElement, {
      ...this.tabs.keys,
      "/": () => this.search.select(),
      " ": ({ target }) => !(target instanceof HTMLButtonElement) && this.#showName(),
      m: () => comparison.set({ metric: comparison.side ? "before" : "after" }),
      t: toggleTheme,
      Escape: () => comparison.set(comparison.state.zoom.length ? { zoom: [] } : { search: "", func: -1 }),
    });
  }

  #showName() {
    const func = this.comparison.data.functions[this.tabs.func];
    return Boolean(func) && showDialog("This function", facts([["Name", func.name], ["Binary", func.binary]]));
  }

  update() {
    const { comparison, tabs } = this;
    this.search.value = comparison.state.search;
    this.search.hidden = tabs.tab.id === "spans";
    this.widths.hidden = tabs.tab.id !== "flame";
    this.sides.forEach((element, side) => (element.ariaPressed = String(side === comparison.side)));
    tabs.update();
  }
}
