/** Where the page starts: unpacks the data, and keeps the state and the URL in step. */
import { unpack } from "#model/data.js";
import { Profile } from "#model/profile.js";
import { Session } from "#model/session.js";
import { decodeState, encodeState } from "#model/state.js";
import { App } from "#ui/app.js";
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

/** @param {Session} session @param {() => void} redraw */
function linkToUrl(session, redraw) {
  let [timer, hash] = [0, location.hash.slice(1)];
  const catchUp = () => writeUrl("replaceState", hash);
  session.onChange = (isStep) => {
    clearTimeout(timer);
    if (isStep) catchUp();
    hash = encodeState(session.state);
    if (isStep) writeUrl("pushState", hash);
    else timer = setTimeout(catchUp, URL_DELAY_MS);
    redraw();
  };
  addEventListener("pointerup", catchUp);
  addEventListener("popstate", () => {
    clearTimeout(timer);
    hash = location.hash.slice(1);
    session.state = decodeState(hash, session.profile);
    redraw();
  });
}

async function start() {
  let redraw = () => {};
  followTheme(() => redraw());
  const profile = new Profile(await unpack(takeBlock("json"), takeBlock("columns")));
  const session = new Session(profile, decodeState(location.hash.slice(1), profile));
  const app = new App(session);
  redraw = () => app.update();
  linkToUrl(session, redraw);
  fill(document.body, ...app.elements);
  app.update();
}

start().catch((error) => {
  fill(document.body, emptyState("This page cannot be shown", `It may have been cut short or changed. ${error}`));
});
