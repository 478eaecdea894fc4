/** Loading, the URL and Back in a second browser. */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchFirefox } from "./browser.js";
import { write } from "./commands.js";

const browser = await launchFirefox();
after(() => browser.close());

test("a link opens its state, every tab draws, and Back undoes each step", async () => {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  const until = (selector, text) => page.waitForFunction(([where, wanted]) => document.querySelector(where)?.textContent.includes(wanted), [selector, text]);
  const tab = "[role=tab][aria-selected=true]";

  await page.goto(`${pathToFileURL(write()).href}#tab=latency&threads=0`);
  await until(".verdict", "1 span over");
  await until("nav .chip", "server 4000");
  for (const key of "12345679p") await page.keyboard.press(key);
  await until(tab, "Processes");
  await page.keyboard.press("w");
  await page.waitForFunction(() => location.hash.includes("view="));
  await page.evaluate(() => history.back());
  await page.waitForFunction(() => !location.hash.includes("view="));
  await page.evaluate(() => history.back());
  await until(tab, "Locks");
  await page.reload();
  await until(tab, "Locks");
  await until("nav .chip", "server 4000");
  assert.deepEqual(errors, []);
});
