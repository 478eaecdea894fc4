/** Recordings of real programs. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { ask, assertFunctionsEqualReport, chips, open, page, press, rowsOf, show, textOf } from "./support.js";

async function openSource(name) {
  await show(`tab=functions&search=${name}`);
  await page.getByRole("grid", { name: "Functions" }).getByText(name, { exact: true }).dblclick();
  return rowsOf("Source");
}

const weighed = (rows) => rows.filter(([total]) => total).map(([total, self]) => [total, self || 0]);
const annotated = (items) => items.filter((item) => item.total_period).map((item) => [item.total_period, item.period]);

test("functions are as in a report, inlined ones too", async () => {
  await open("lines.data", "--source");
  await press("3");
  await assertFunctionsEqualReport("lines.data");
});

for (const name of ["subject", "helper", "recur"])
  test(`lines and instructions of ${name} are as annotate has them`, async () => {
    const { files, bodies } = ask("annotate", name, "-i", "lines.data");
    const [source, assembly] = [await openSource(name), await rowsOf("Assembly")];
    assert.ok(weighed(source).length > 0);
    assert.deepEqual(weighed(source).sort(), annotated(files.flatMap(({ lines }) => lines)).sort());
    assert.deepEqual(weighed(assembly).sort(), annotated(bodies.flatMap(({ instructions }) => instructions)).sort());
    for (const { text } of bodies[0].instructions) assert.ok(assembly.some((row) => row[3].startsWith(text ?? "")), text);
  });

test("source text is in the page only if asked for", async () => {
  const heaviest = async () => (await openSource("subject")).filter(([total]) => total).sort((a, b) => b[0] - a[0])[0];
  const withText = await heaviest();
  assert.match(withText[3], /heavy/);
  await open("lines.data");
  assert.deepEqual(await heaviest(), [...withText.slice(0, 3), ""]);
  assert.match(await textOf(".heading"), /--source/);
});

test("marks and counters have their values", async () => {
  await open("shifts.data");
  await show("tab=signposts");
  const rows = await rowsOf("Signposts");
  const values = (name) => rows.filter((row) => row[2] === name).map((row) => row[4]);
  assert.deepEqual(values("served"), Array.from({ length: 20 }, (_, i) => `${i}, 7`));
  assert.deepEqual(values("left"), Array.from({ length: 20 }, (_, i) => `${19 - i}`));
  assert.equal(await textOf(".label.counter"), "left0 to 19");
});

test("the top bar counts acts apart from samples and spans", async () => {
  await open("acts.data");
  const [sampled, ...acted] = ask("report", "acts.data").events.map(({ samples }) => samples);
  const summary = (await textOf("header .summary")).replaceAll(",", "").split(" · ");
  assert.deepEqual(summary.slice(2), [`${sampled} samples`, "42 spans", `${acted.reduce((a, b) => a + b)} kernel operations`]);
});

test("a system call is found by its error or its file, and has its stack", async () => {
  for (const query of ["enoent", "absent"]) {
    await show(`tab=signposts&search=${query}`);
    assert.ok((await rowsOf("Signposts")).some((row) => row[4] === "ENOENT, absent"), query);
  }
  await page.getByRole("grid").focus();
  await press("Enter", "Escape", "6");
  assert.match(await textOf(".details .stack"), /open/);
});

test("processes have their arguments, and the command's duration its path", async () => {
  await open("job.data");
  await show("tab=processes&search=0.3");
  await page.getByRole("button", { name: "Began" }).click();
  assert.deepEqual((await rowsOf("Processes")).map((row) => row.at(-1).split(" ")[0]), ["sh", "sleep"]);
  await page.getByRole("grid").focus();
  await press("End", "Enter");
  assert.match((await chips())[0], /^sleep \d+$/);
  await show("tab=latency");
  assert.match(await textOf(".verdict"), /^The command took/);
  assert.match(await textOf(".origins"), /blocked .*, on sleep 0\.3/);
});
