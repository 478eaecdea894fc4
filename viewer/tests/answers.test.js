/** Origins, locks, the heap, processes and comparisons, in a small window. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { ask, assertFunctionsEqualReport, chips, open, page, portions, press, rowsOf, settle, show, textOf, waymark } from "./support.js";

const LONG = `space::${"Nested<".repeat(30)}int${">".repeat(30)}::the_end`;

await page.setViewportSize({ width: 900, height: 600 });
await open();

const labels = () => page.locator(".label.thread .name > span").allTextContents();

test("a span's origins lie in other threads, and its path brings them into sight", async () => {
  await show("tab=signposts&search=0xfedcba9876543210");
  await page.getByRole("button", { name: "Explain it" }).click();
  assert.deepEqual(await portions(".origins"), [["cpu compact, on holder", 3e6], ["cpu work", 1e6]]);
  assert.match(await textOf(".origins details"), /keptworker waiting in main › get › pthread_mutex_lock/);
  assert.deepEqual((await labels()).slice(0, 2), ["sender", "holder"]);
  await page.locator(".step button").first().click();
  assert.match(page.url(), /spot=1_950000_3950000/);
});

test("a span that is handed over belongs to both threads", async () => {
  await show("threads=2");
  assert.deepEqual(await chips(), ["worker 4002"]);
  await press("7");
  assert.equal((await rowsOf("Signposts")).length, 1);
  await press("Enter", "5");
  assert.match(await textOf(".caption b"), /^worker/);
});

test("an argument is found as commands print it", async () => {
  for (const query of ["18364758544493064720", "0xFEDCBA9876543210 ", "-81985529216486896"]) {
    await show(`tab=signposts&search=${encodeURIComponent(query)}`);
    assert.equal((await rowsOf("Signposts")).length, 1, query);
  }
  await page.getByRole("button", { name: "Select all with its argument" }).click();
  assert.deepEqual(await chips(), ["request spans with 0xfedcba9876543210"]);
});

test("a label is found, and selects its spans for origins", async () => {
  await show("tab=signposts&search=checkout");
  await page.getByRole("button", { name: "Select all with its label" }).click();
  await press("8");
  assert.deepEqual(await chips(), ["request spans with GET /checkout"]);
  assert.match(await textOf(".command code"), / --label 'GET \/checkout'$/);
  assert.equal((await portions(".origins"))[0][0], "cpu compact, on holder");
});

test("a lock has its holders, and its longest wait is shown", async () => {
  await show("tab=locks");
  assert.deepEqual(await rowsOf("Locks"), [["0x40", 3e6, "1", 3e6]]);
  assert.deepEqual(await portions(".holders"), [["cpu holder in main › compact", 3e6]]);
  await page.locator(".tracks").evaluate((tracks) => (tracks.scrollTop = 1e4));
  await page.getByRole("button", { name: "Show the longest wait" }).click();
  assert.ok((await labels()).includes("worker"));
  await page.reload();
  await page.locator(".label.thread", { hasText: "worker" }).waitFor();
});

test("tracks go by the measure, and a link scrolls to its thread", async () => {
  await show("metric=leaked");
  await page.locator(".tracks").evaluate((tracks) => (tracks.scrollTop = 0));
  await settle();
  assert.equal((await labels())[0], "sender");
  await show("metric=event0");
  assert.equal((await labels())[0], "holder");
  await show("threads=11");
  assert.equal(await page.locator(".label.chosen").count(), 1);
});

test("the heap has measures, blocks and a track", async () => {
  await show("tab=functions&metric=peak");
  await assertFunctionsEqualReport("--measure", "peak");
  assert.equal(await textOf(".total"), "3 KiB at 0.000150 s");
  await show("tab=samples&metric=leaked");
  assert.deepEqual((await rowsOf("Blocks")).map((row) => row.slice(2, 4)), [["1 KiB", "never freed"]]);
  await page.locator(".tracks").evaluate((tracks) => (tracks.scrollTop = 0));
  await page.locator(".label.counter", { hasText: "Live heap0 B to 3 KiB" }).waitFor();
});

test("under wall time, waiting is not a line's own", async () => {
  await show("tab=functions&metric=wall&search=mutex");
  await page.getByRole("grid", { name: "Functions" }).focus();
  await press("4");
  assert.equal(await textOf(".bar .function"), "pthread_mutex_lock");
  assert.deepEqual((await rowsOf("Source"))[0].slice(0, 2), [3e6, ""]);
});

test("a long name is cut in the middle, keys show it whole, and no control leaves the window", async () => {
  await show("tab=functions&search=Nested&threads=0_1_2&range=0_9000000&transforms=R0_R1");
  await settle();
  // In one step, since a row may be drawn again between two.
  const [head, tail] = await page.locator(".rows .fitted").evaluateAll(([{ children }]) => [...children].map((part) => part.scrollWidth > part.clientWidth));
  assert.deepEqual([head, tail], [true, false]);
  await page.getByRole("grid", { name: "Functions" }).focus();
  await press(" ");
  assert.ok((await textOf("dialog")).includes(LONG));
  await press("Escape", "f");
  assert.equal(await textOf(".toolbar .chip"), `Calls from ${LONG}`);
  const outside = await page.locator("header button, nav button, .toolbar > *, .bar button").evaluateAll((controls) =>
    controls.filter((control) => control.getBoundingClientRect().right > innerWidth || control.getBoundingClientRect().bottom > innerHeight).map((control) => control.textContent));
  assert.deepEqual(outside, []);
});

test("a deep call tree keeps its indentation", async () => {
  await show("tab=tree&search=deep");
  await page.getByRole("grid").focus();
  await press("Home", "*", "End");
  const indents = await page.locator(".indented").evaluateAll((cells) => cells.map((cell) => parseFloat(cell.style.paddingLeft)));
  assert.ok(indents.length > 4 && indents.every((indent, i) => indent < 300 && (!i || indent > indents[i - 1])), String(indents));
});

test("large counts are shown whole", async () => {
  await open("large.txt");
  await press("3");
  const cells = await page.locator(".rows .number").evaluateAll((all) => all.map((cell) => [cell.textContent, cell.scrollWidth <= cell.clientWidth]));
  assert.deepEqual(cells[0], ["1,192,192,191,000", true]);
  assert.ok(cells.every(([, fits]) => fits));
  await press("4");
  assert.match(await textOf(".empty"), /no lines or instructionsIt holds only sums/);
});

test("a comparison has diff's figures, and judges a function by all its calls", async () => {
  waymark("diff", "before.txt", "after.txt", "-o", "diff.html");
  await page.goto(pathToFileURL("diff.html").href);
  const rows = await rowsOf("Functions");
  const { functions } = ask("diff", "before.txt", "after.txt");
  assert.deepEqual(rows.map(([change, , verdict, , , name]) => [name, change, verdict !== "within error"]), functions.map((each) => [each.symbol, each.change, each.significant]));
  await press("2", "ArrowDown", "ArrowDown", "ArrowDown");
  assert.match(await textOf(".bar"), /^spreadBefore 100After 120With its other calls \+400 ± \d+ \(20.0% more\)/);
  await page.goBack();
  assert.equal((await rowsOf("Functions")).length, rows.length);
});
