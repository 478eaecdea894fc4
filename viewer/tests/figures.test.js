/** The page's figures are the commands', to the nanosecond. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, askShell, assertFunctionsEqualReport, chips, inTrack, open, page, portions, press, rowsOf, show, textOf } from "./support.js";

await open();

test("functions, by each measure", async () => {
  await show("tab=functions");
  const { event, rows } = await assertFunctionsEqualReport();
  assert.deepEqual(rows.map((row) => Number(row[4])), rows.map((row) => event.rows.find(({ symbol }) => symbol === row[5]).samples));
  assert.match(await textOf(".total"), new RegExp(` in ${event.samples} samples`));
  await page.getByRole("button", { name: "Off-CPU" }).click();
  await assertFunctionsEqualReport("--measure", "off-cpu");
  await page.getByRole("button", { name: "Wall time" }).click();
  await assertFunctionsEqualReport("--measure", "wall");
});

test("a thread selects as --tid does", async () => {
  await show("tab=functions");
  await page.locator(".label.thread", { hasText: "worker" }).click();
  await assertFunctionsEqualReport("--tid", "4002");
  await page.locator(".label.thread", { hasText: "server" }).click({ modifiers: ["Control"] });
  await assertFunctionsEqualReport("--tid", "4000,4002");
});

test("a dragged range selects as --time does", async () => {
  await show("tab=functions&metric=off-cpu");
  await page.mouse.move(...(await inTrack("server", 0.1, 50)));
  await page.mouse.down();
  await page.mouse.move(...(await inTrack("server", 0.55, 50)), { steps: 2 });
  await page.mouse.up();
  const hash = await page.evaluate(() => location.hash);
  const range = /range=(\d+)_(\d+)/.exec(hash).slice(1).map((ns) => `${ns}ns`);
  await assertFunctionsEqualReport("--measure", "off-cpu", "--time", range.join());
  await page.getByRole("button", { name: "CPU time" }).click();
  await assertFunctionsEqualReport("--time", range.join());
});

test("callers and callees are those of every call, and count a stack once", async () => {
  await show("tab=functions");
  await page.getByRole("grid", { name: "Functions" }).getByText("walk").click();
  assert.deepEqual(await rowsOf("Called by"), [["work", 20e6, "95.2%"], ["walk", 20e6, "95.2%"], ["[truncated]", 1e6, "4.8%"]]);
  assert.deepEqual(await rowsOf("Calls"), [["walk", 20e6, "95.2%"], ["parse", 20e6, "95.2%"]]);
});

test("the call tree, both ways up", async () => {
  const tree = async () => (await rowsOf("Call tree")).map(([total, , self, , name]) => `${name} ${total / 1e5} ${self / 1e5}`);
  await show("tab=tree&threads=0");
  assert.deepEqual(await tree(), ["main 599 0", "handle 599 0", "parse 200 200", "sort 200 200", "render 199 199", "[running, not sampled] 9.5 9.5"]);
  await show("tab=tree&inverted=true&search=parse");
  await page.getByRole("grid").focus();
  await press("Home", "*");
  assert.deepEqual(await tree(), ["parse 400 400", "handle 200 0", "main 200 0", "walk 200 0", "walk 200 0", "walk 200 0", "work 200 0"]);
});

test("latencies are those of spans", async () => {
  await show("tab=latency");
  const shown = (await rowsOf("Span names")).slice(0, -1).map(([name, count, ...times]) => [name, Number(count), ...times]);
  assert.deepEqual(shown, ask("spans").spans.map((span) => [span.name, span.count, span.p50_ns, span.p99_ns, span.max_ns]));
});

/** With the command that the page gives. */
async function assertOriginsEqualExplain() {
  const { slow, origins } = askShell(await textOf(".command code"));
  const sums = new Map();
  for (const { kind, frame, comm, path, extra_ns } of origins) {
    const key = `${kind} ${kind === "runnable" ? "waiting for a CPU" : `${frame}${path.length ? `, on ${comm}` : ""}`}`;
    sums.set(key, (sums.get(key) ?? 0) + extra_ns);
  }
  assert.match(await textOf(".verdict"), new RegExp(`^${slow.count} span`));
  const named = (await portions(".origins")).filter(([label]) => !label.startsWith("all other"));
  assert.deepEqual(named, [...sums].sort((a, b) => b[1] - a[1]).slice(0, named.length));
  return named.map(([label]) => label);
}

test("the slow tail has explain's origins, and selects as --slower-than does", async () => {
  await show("tab=latency");
  assert.equal(await textOf(".command code"), "waymark explain -i perf.data --span request");
  assert.match((await assertOriginsEqualExplain())[0], /on flusher$/);

  // Between the typical spans and the slow ones.
  const { width } = await page.locator(".histogram").boundingBox();
  await page.locator(".histogram").click({ position: { x: width / 2, y: 60 } });
  assert.match((await chips())[0], /^request spans over 1\.\d+ ms$/);
  assert.equal((await assertOriginsEqualExplain())[1], "cpu sort");

  await press("3", "m", "m");
  await assertFunctionsEqualReport("--measure", "wall", "--span", "request", "--slower-than", "1ms");
});

test("origins are those of the selection", async () => {
  await show("tab=latency&range=14000000_23000000&threads=0");
  assert.match(await textOf(".command code"), / --time 1.014000000,1.023000000 --tid 4000$/);
  assert.equal((await assertOriginsEqualExplain())[0], "cpu sort");
});

test("a filtered page counts time as --time does", async () => {
  await open("--comm", "server", "--time", "20ms,50ms");
  await show("tab=latency");
  assert.match(await textOf(".command code"), / --time 1.020000000,1.050000000 --comm server$/);
  assert.match(await textOf(".origins .caveat"), /filters left out/);
  await press("6");
  assert.match((await rowsOf("Samples"))[0][0], /^0\.020\d+ s$/);
});
