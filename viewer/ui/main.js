/** Where the page starts: unpacks the data, and keeps the state and the URL in step. */
import { Comparison } from "#model/comparison.js";
import { unpack } from "#model/data.js";
import { Profile } from "#model/profile.js";
import { Session } from "#model/session.js";
import { decodeState, encodeState } from "#model/state.js";
import { App } from "#ui/app.js";
import { ComparisonApp } from "#ui/comparison.js";
import { emptyState, fill } from "#ui/dom.js";
import { followTheme } from "#ui/theme.js";

/** Browsers refuse changes of the URL that come too fast, as they would while dragging. */
const URL_DELAY_MS = 150;

/** Takes the element out, to free its text. @param {string} id */
function takeBlock(id) {
  const element = document.getElementById(id);
  element?.remove();
  return element?.textContent ?? "";
}

/** @param {"pushState" | "replaceState"} how @param {string} hash */
function writeUrl(how, hash) {
  try {
    if (hash !== location.hash.slice(1)) history[how](null, "", `#${hash}`);
  } catch {
    // A sandboxed frame, as in a mail client's preview, may not change its URL.
  }
}

/** @param {import("#model/state.js").Store} store @param {() => void} redraw */
function linkToUrl(store, redraw) {
  let [timer, hash] = [0, ""];
  const catchUp = () => writeUrl("replaceState", hash);
  const read = () => {
    clearTimeout(timer);
    hash = location.hash.slice(1);
    store.state = decodeState(hash, store.limits);
    redraw();
  };
  store.onChange = (kind) => {
    clearTimeout(timer);
    if (kind === "step") catchUp();
    hash = encodeState(store.state);
    if (kind === "step") writeUrl("pushState", hash);
    else timer = setTimeout(catchUp, URL_DELAY_MS);
    if (kind !== "note") redraw();
  };
  for (const type of ["pointerup", "keyup"]) addEventListener(type, catchUp);
  addEventListener("popstate", read);
  read();
}

async function start() {
  let redraw = () => {};
  followTheme(() => redraw());
  const data = await unpack(takeBlock("json"), takeBlock("columns"));
  const store = "changes" in data ? new Comparison(data) : new Session(new Profile(data));
  const app = store instanceof Comparison ? new ComparisonApp(store) : new App(store);
  redraw = () => app.update();
  fill(document.body, ...app.elements);
  linkToUrl(store, redraw);
}

start().catch((error) => {
  fill(document.body, emptyState("This page cannot be shown", `It may have been cut short or changed. ${error}`));
});
