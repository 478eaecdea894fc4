/** The page's figures are the commands', to the nanosecond. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, askShell, assertFunctionsEqualReport, chips, inTrack, open, page, press, rowsOf, show, textOf } from "./support.js";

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
  // The recording begins at one second.
  const range = /range=(\d+)_(\d+)/.exec(hash).slice(1).map((ns) => (1 + ns / 1e9).toFixed(9));
  await assertFunctionsEqualReport("--measure", "off-cpu", "--time", range.join());
  await page.getByRole("button", { name: "CPU time" }).click();
  await assertFunctionsEqualReport("--time", range.join());
});

test("callers and callees count recursion once", async () => {
  await show("tab=functions");
  await page.getByRole("grid", { name: "Functions" }).getByText("walk").click();
  assert.deepEqual(await rowsOf("Called by"), [["work", 20e6, "95.2%"], ["[truncated]", 1e6, "4.8%"]]);
  assert.deepEqual(await rowsOf("Calls"), [["walk", 20e6, "95.2%"]]);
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
  const shown = (await rowsOf("Span names")).map(([name, count, ...times]) => [name, Number(count), ...times]);
  assert.deepEqual(shown, ask("spans").spans.map((span) => [span.name, span.count, span.p50_ns, span.p99_ns, span.max_ns]));
});

async function assertCausesEqualExplain(...flags) {
  const { slow, causes, unexplained_ns } = ask("explain", "--span", "request", ...flags);
  const sums = new Map();
  for (const { kind, frame, extra_ns } of causes) {
    const key = `${kind} ${kind === "runnable" ? "waiting for a CPU" : frame}`;
    sums.set(key, (sums.get(key) ?? 0) + extra_ns);
  }
  const shown = await page.locator(".cause").evaluateAll((lines) =>
    lines.map((line) => [line.lastChild.textContent.replace(line.querySelector("small")?.textContent, ""), Number(line.querySelector("data").value)]),
  );
  assert.match(await textOf(".verdict"), new RegExp(`^${slow.count} span`));
  assert.deepEqual(shown.at(-1), ["unexplained", unexplained_ns]);
  const named = shown.filter(([label]) => !/^(all other|unexplained)/.test(label));
  assert.deepEqual(named, [...sums].sort((a, b) => b[1] - a[1]).slice(0, named.length));
  return named.map(([label]) => label);
}

test("the slow tail has explain's causes, and selects as --slower-than does", async () => {
  await show("tab=latency");
  assert.equal((await assertCausesEqualExplain())[0], "blocked lock");
  assert.match(await textOf(".causes"), /woken bythread flusher in flush › unlock/);

  // Between the typical spans and the slow ones.
  const { width } = await page.locator(".histogram").boundingBox();
  await page.locator(".histogram").click({ position: { x: width / 2, y: 60 } });
  assert.deepEqual(await chips(), ["request spans over 500 µs"]);
  assert.deepEqual((await assertCausesEqualExplain("--slower-than", "500us")).slice(0, 2), ["blocked lock", "cpu sort"]);

  await press("3", "m", "m");
  await assertFunctionsEqualReport("--measure", "wall", "--span", "request", "--slower-than", "500us");
});

test("causes say that they ignore the selection, and give a command that does not", async () => {
  const commandFor = async (state) => {
    await show(`tab=latency&${state}`);
    return textOf(".scope code");
  };
  await open();
  await show("tab=latency");
  assert.equal(await page.locator(".scope").count(), 0);
  const { slow } = ask("explain", "--span", "request");
  assert.match(await commandFor("threads=0"), /^waymark explain -i perf.data --span request --tid 4000$/);
  assert.match(await textOf(".scope"), /for the whole recording\. For the spans of the selected threads/);
  assert.deepEqual(askShell(await commandFor("threads=0")).slow, slow);

  const inRange = ask("explain", "--span", "request", "--slower-than", "500us", "--time", "1.02,1.11");
  assert.ok(inRange.slow.count > 0);
  assert.deepEqual(askShell(await commandFor("slower=500000&range=20000000_110000000")), inRange);

  await open("--comm", "server", "--time", ",1.05");
  assert.match(await commandFor("threads=0"), / --time ,1.050000000 --tid 4000 --comm server$/);
  assert.match(await textOf(".scope"), /for all that this page holds/);
});
