/** Light or dark: as the system has it, until the user says otherwise. */

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let onChange = () => {};

export const theme = () => document.documentElement.dataset.theme;

/** @param {boolean} dark */
function apply(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  onChange();
}

export const toggleTheme = () => apply(theme() !== "dark");

/** @param {() => void} listener */
export function followTheme(listener) {
  apply(systemIsDark.matches);
  onChange = listener;
  systemIsDark.addEventListener("change", () => apply(systemIsDark.matches));
}
