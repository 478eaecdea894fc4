/** What the tests in a browser share. */
import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { VIEWPORT, launch } from "./browser.js";
import { ask, write } from "./commands.js";

export * from "./commands.js";

const browser = await launch();
const trouble = [];

export const page = await browser.newPage({ viewport: VIEWPORT });
page.setDefaultTimeout(60_000);
page.on("pageerror", (error) => trouble.push(String(error)));
page.on("console", (message) => trouble.push(message.text()));
page.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => request.isNavigationRequest() || request.url().startsWith("data:") || trouble.push(request.url()));
afterEach(() => assert.deepEqual(trouble.splice(0), [], "no errors, and no requests"));
after(() => browser.close());

export async function open(...flags) {
  await page.goto(pathToFileURL(write(...flags)).href);
  await page.waitForSelector("main");
}

/** Waits until what has been done is drawn. */
export const settle = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** Goes to a state as a link would. */
export function show(state) {
  return page.evaluate((hash) => new Promise((done) => {
    history.replaceState(null, "", "#elsewhere");
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = hash;
  }), state);
}

export const textOf = (selector) => page.locator(selector).first().textContent();
export const chips = () => page.locator("nav .chip").allTextContents();
/** The lines of origins or of a lock's parties: each one's label and its time. */
export const portions = (selector) =>
  page.locator(`${selector} .portion`).evaluateAll((lines) =>
    lines.map((line) => [line.lastChild.textContent.replace(line.querySelector("small")?.textContent, ""), Number(line.querySelector("data").value)]));
export const press = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};

/** All of a table's rows, scrolling as needed. A cell is its exact figure if it has one, or else its text. */
export function rowsOf(label) {
  return page.getByRole("grid", { name: label, exact: true }).evaluate((table) => {
    const [rows, start] = [[], table.scrollTop];
    const scrollTo = (top) => {
      table.scrollTop = top;
      table.dispatchEvent(new Event("scroll"));
    };
    const read = (cell) => (cell.querySelector("data") ? Number(cell.querySelector("data").value) : cell.textContent);
    for (let top = 0; top < table.scrollHeight; top += table.clientHeight / 2) {
      scrollTo(top);
      for (const row of table.querySelectorAll(".rows .row")) rows[row.ariaRowIndex - 1] = [...row.children].map(read);
    }
    scrollTo(start);
    return rows;
  });
}

/** Checks the open list of functions against a report with these flags. */
export async function assertFunctionsEqualReport(...flags) {
  const [event] = ask("report", ...flags).events;
  const rows = await rowsOf("Functions");
  const shown = rows.map(([self, , total, , , name]) => [name, self || 0, total]);
  assert.ok(shown.length > 0);
  assert.deepEqual(shown.sort(), event.rows.map((row) => [row.symbol, row.period, row.total_period]).sort());
  return { event, rows };
}

/** The place of a moment in a thread's track: share is of the view's width, and up is from the track's bottom. */
export async function inTrack(name, share, up) {
  const label = await page.locator(".label.thread", { hasText: name }).boundingBox();
  const canvas = await page.locator(".tracks canvas").boundingBox();
  return [canvas.x + canvas.width * share, label.y + label.height - up];
}

/** The place of a frame in the flame graph. */
export async function inFlame(share, row) {
  const { x, y, width } = await page.locator(".flame canvas").boundingBox();
  return [x + width * share, y + 19 * row + 9];
}
