/** Light or dark: as the system has it, until the user says otherwise. */

const STORED_AS = "waymark-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let onChange = () => {};

export const theme = () => document.documentElement.dataset.theme;

/** @param {boolean} dark */
function apply(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  onChange();
}

/** A sandboxed frame, as in a mail client's preview, has no storage. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

/** The choice outlasts a reload, but is not in the URL: a colleague keeps their own. */
export function toggleTheme() {
  apply(theme() !== "dark");
  storage()?.setItem(STORED_AS, String(theme()));
}

/** @param {() => void} listener */
export function followTheme(listener) {
  const chosen = storage()?.getItem(STORED_AS);
  apply(chosen ? chosen === "dark" : systemIsDark.matches);
  onChange = listener;
  systemIsDark.addEventListener("change", () => apply(systemIsDark.matches));
}
