/** Hostile names, and recordings that lack things. */
import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { askShell, assertFunctionsEqualReport, inFlame, inTrack, open, page, press, show, textOf, write } from "./support.js";

const HOSTILE = readFileSync("hostile.txt", "utf8");

async function assertStaysText(selector) {
  await page.locator(selector, { hasText: HOSTILE }).first().waitFor();
  assert.equal(await page.locator("img").count(), 0);
}

test("a hostile name stays text everywhere", async () => {
  const name = "<img src=x onerror=alert(2)>&lt;";
  symlinkSync("perf.data", name);
  await open(name);
  assert.deepEqual([await page.title(), await textOf("h1")], [`${name} - waymark`, name]);
  await page.mouse.click(...(await inFlame(0.5, 2)));
  await page.mouse.move(...(await inFlame(0.6, 2)));
  for (const selector of [".label", ".bar", ".tooltip"]) await assertStaysText(selector);
  await page.mouse.click(...(await inTrack("4000", 0.5, 10)));
  await assertStaysText("nav .chip");
  for (const tab of ["tree", "functions", "source", "chart", "samples", "signposts", "processes", "latency"]) {
    await show(`tab=${tab}`);
    await assertStaysText("main");
  }
  await assertStaysText(".origins");
  await show("tab=latency&threads=0");
  assert.equal(askShell(await textOf(".command code")).span, HOSTILE);
  await show(`tab=tree&search=${encodeURIComponent(`${HOSTILE}?`)}`);
  await assertStaysText(".empty");
});

test("lost records are announced, and marked where they were lost", async () => {
  assert.equal(await textOf(".notice"), "5 lost records");
  const axis = page.getByRole("img", { name: "Time axis" });
  await show("view=6000000_8000000");
  await axis.hover();
  assert.match(await textOf(".tooltip"), /^5 lost records/);
  await axis.hover({ position: { x: 100, y: 10 } });
  assert.ok(await page.locator(".tooltip").isHidden());
});

test("a selection in which threads only wait leads to wall time", async () => {
  await show("span=1");
  assert.equal(await textOf(".empty h2"), "No samples in this selection");
  await page.getByRole("button", { name: "Show wall time" }).click();
  assert.equal(await textOf(".total"), "5.00 ms, summed over threads");
});

test("folded stacks have no timeline, but all else", async () => {
  await open("stacks.txt");
  assert.deepEqual([await page.locator(".timeline").count(), await textOf(".total")], [0, "100 samples"]);
  await press("3");
  await assertFunctionsEqualReport("stacks.txt");
  await page.getByRole("combobox").selectOption({ index: 2 });
  await assertFunctionsEqualReport("stacks.txt", "--comm", "worker");
  await show("tab=latency");
  assert.equal(await textOf(".empty h2"), "This file has no spans");
});

for (const name of ["cycles", "periodless"])
  test(`the stack chart of ${name} text has its samples, and the sleep between them`, async () => {
    await open(`${name}.txt`);
    await press("5");
    const { x, y, width } = await page.locator(".chart canvas").boundingBox();
    const found = [];
    for (const share of [0.2, 0.5, 0.8]) {
      await page.mouse.move(x + share * width, y + 9);
      found.push((await page.locator(".tooltip").isVisible()) && (await textOf(".tooltip h3")).replace(/\.\d ms$/, ""));
    }
    assert.match(found.join(), /^earlyabout (39|40),false,lateabout (39|40)$/);
  });

test("the stack chart says why it has nothing for other events", async () => {
  await open("faults.txt");
  await press("5");
  assert.equal(await textOf(".empty h2"), "No samples of CPU time");
});

test("every tab explains a page with nothing in it", async () => {
  await open("--comm", "nobody");
  assert.ok((await page.locator(".notice").allTextContents()).includes("Filtered"));
  for (const key of "123456789p") {
    await press(key);
    assert.match(await textOf(".empty h2"), /^(No |This (recording|page) has no)/);
  }
});

test("a page whose data is damaged says so", async () => {
  const whole = readFileSync(write(), "utf8");
  writeFileSync("damaged.html", whole.replace(/(id="json">.{40}).{40}/, "$1"));
  await page.goto(pathToFileURL("damaged.html").href);
  assert.equal(await textOf(".empty h2"), "This page cannot be shown");
});

test("wall time has the samples of both kinds of a hybrid CPU's cores", async () => {
  await open("hybrid.data");
  await show("tab=functions&metric=wall");
  const { event } = await assertFunctionsEqualReport("hybrid.data", "--measure", "wall");
  assert.equal(event.period, 3_500_000);
});
