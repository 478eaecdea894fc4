/** Clicking and typing through the page. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { chips, inFlame, inTrack, open, page, press, rowsOf, settle, show, textOf } from "./support.js";

await open();

async function tooltipAt(place) {
  await page.mouse.move(...place);
  await settle();
  return (await page.locator(".tooltip").isVisible()) ? textOf(".tooltip") : null;
}

test("the flame graph zooms, and zooms out", async () => {
  await show("");
  assert.match(await tooltipAt(await inFlame(0.3, 3)), /^sortTotal20.0 ms {2}\(24.7%\)/);
  await page.mouse.dblclick(...(await inFlame(0.3, 3)));
  assert.match(await tooltipAt(await inFlame(0.98, 3)), /^sort/);
  await press("Escape");
  assert.match(await tooltipAt(await inFlame(0.9, 3)), /^walk/);
  await press("i");
  assert.match(await tooltipAt(await inFlame(0.1, 1)), /^parseTotal40.0 ms/);
});

test("keys walk the flame graph, and search it", async () => {
  await show("tab=tree");
  await press("1", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await textOf(".bar .function"), "sort");
  await press("/", "W", "a", "l", "Enter");
  assert.equal(await textOf(".found"), "26.0% matches");
  await press("Escape");
  assert.equal(await page.locator(".found").count(), 0);
});

test("focus merges a function's calls, downwards and upwards", async () => {
  const tree = async () => (await rowsOf("Call tree")).map(([total, , , , name]) => `${name} ${total / 1e6}`);
  await show("");
  await page.mouse.click(...(await inFlame(0.1, 3)));
  await press("f");
  assert.match(await tooltipAt(await inFlame(0.9, 1)), /^parseTotal40.0 ms/);
  await press("i", "2");
  assert.equal(await textOf(".toolbar .chip"), "Callers of parse");
  assert.deepEqual(await tree(), ["parse 40", "handle 20", "main 20", "walk 20"]);
  await page.locator(".label.thread", { hasText: "flusher" }).click();
  assert.equal(await textOf(".empty h2"), "parse is not in this selection");
});

test("the chosen function's name can be copied", async () => {
  await show("");
  await page.mouse.click(...(await inFlame(0.3, 3)));
  await press("Control+c", "/", "Control+v");
  assert.equal(await page.getByRole("searchbox").inputValue(), "sort");
  await press("Escape");
});

test("the stack chart has samples and waits in time order", async () => {
  const inChart = async (share, row) => {
    const { x, y, width } = await page.locator(".chart canvas").boundingBox();
    return [x + width * share, y + 19 * row + 9];
  };
  await show("tab=chart&view=0_20000000");
  assert.equal(await textOf(".caption b"), "server 4000");
  assert.match(await tooltipAt(await inChart(0.4, 3)), /^\[blocked\]about 8.[67]\d ms/);
  assert.match(await tooltipAt(await inChart(0.85, 2)), /^sortabout [34].\d\d ms/);
  await page.mouse.dblclick(...(await inChart(0.4, 2)));
  assert.match(await tooltipAt(await inChart(0.9, 2)), /^lock/);
  await page.locator(".label.thread", { hasText: "worker" }).click();
  assert.match(await tooltipAt(await inChart(0.5, 4)), /^parse/);
});

test("keys fold the call tree", async () => {
  const names = async () => (await rowsOf("Call tree")).map((row) => row[4]).join(" ");
  await show("");
  await press("2", "Home", "ArrowLeft");
  assert.equal(await names(), "main work [truncated]");
  await press("ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight");
  assert.equal(await names(), "main work walk walk [truncated]");
});

test("the timeline shows a wait, and who ended it", async () => {
  await show("view=0_20000000");
  assert.match(await tooltipAt(await inTrack("server", 0.4, 40)), /^blocked8.71 mslock.*Woken by flusher 4001unlock.*flush/);
  assert.match(await tooltipAt(await inTrack("worker", 0.4, 25)), /^cpu-clock sample.*parse.*walk/);
});

test("a click on a span filters the rest", async () => {
  await show("view=0_20000000&tab=signposts");
  await page.mouse.click(...(await inTrack("server", 0.4, 27)));
  assert.deepEqual(await chips(), ["one request, 9.41 ms"]);
  assert.deepEqual((await rowsOf("Signposts")).map((row) => `${row[2]} ${row[4]}`), ["request 1007", "parse 0"]);
  await press("6");
  assert.deepEqual((await rowsOf("Samples")).map((row) => row[4].split(" ")[0]), ["parse", "parse", "render", "render"]);
  await press("ArrowDown", "ArrowDown");
  assert.match(await textOf(".details .stack"), /^render.*handle.*main/);
  await press("m");
  assert.deepEqual((await rowsOf("Waits")).map((row) => row.slice(2, 5)), [["8.71 ms", "blocked", "flusher 4001"], ["300 µs", "runnable", ""]]);
});

test("signposts sort by length, and are found by argument", async () => {
  await show("tab=signposts");
  await page.getByRole("button", { name: "Lasted" }).click();
  assert.equal((await rowsOf("Signposts"))[0][4], "1047");
  await page.getByRole("searchbox").fill("-1");
  assert.deepEqual((await rowsOf("Signposts")).map((row) => row[4]), ["-1"]);
  await press("Enter", "Enter");
  assert.deepEqual(await chips(), ["one request, 300 µs"]);
});

test("keys and the wheel zoom and pan", async () => {
  async function viewAfter(action) {
    const before = page.url();
    await action();
    await page.waitForURL((url) => url.href !== before);
    const [begin, end] = (/view=(\d+)_(\d+)/.exec(page.url()) ?? []).slice(1).map(Number);
    return { begin, width: end - begin };
  }
  await show("view=40000000_56000000");
  await page.mouse.move(0, 0);
  assert.deepEqual(await viewAfter(() => press("w")), { begin: 43e6, width: 10e6 });
  assert.deepEqual(await viewAfter(() => press("d")), { begin: 45e6, width: 10e6 });
  await page.mouse.move(...(await inTrack("server", 0.5, 50)));
  await page.keyboard.down("Control");
  assert.ok((await viewAfter(() => page.mouse.wheel(0, -100))).width < 9e6);
  await page.keyboard.up("Control");
  assert.equal((await viewAfter(() => press("0"))).begin, undefined);
});

test("Back undoes a zoom", async () => {
  await show("view=40000000_56000000");
  await press("w");
  await page.goBack();
  assert.match(page.url(), /view=40000000_56000000/);
});

test("transforms reshape the stacks, and each can be undone", async () => {
  const tree = async () => {
    await press("2", "Home", "*");
    return (await rowsOf("Call tree")).map(([total, , , , name]) => `${name} ${total / 1e6}`).slice(0, 3);
  };
  const transform = async (name, key) => {
    await press("3");
    await page.getByRole("grid", { name: "Functions" }).getByText(name, { exact: true }).click();
    await press(key);
  };
  await show("threads=1");
  await transform("walk", "R");
  assert.deepEqual(await tree(), ["work 20", "walk 20", "parse 20"]);
  await transform("walk", "M");
  assert.deepEqual(await tree(), ["work 20", "parse 20", "[truncated] 1"]);
  await transform("parse", "D");
  assert.deepEqual(await tree(), ["[truncated] 1"]);
  await page.locator(".chip", { hasText: "Dropped parse" }).click();
  await transform("work", "L");
  assert.deepEqual((await tree()).slice(0, 2), ["[perf-4000.map] 20", "[truncated] 1"]);
});

test("a search may be a regular expression, and keeps to the focus", async () => {
  await show(`tab=functions&search=${encodeURIComponent("^(so|re).*[tr]$")}`);
  assert.deepEqual((await rowsOf("Functions")).map((row) => row[5]), ["sort", "render"]);
  await page.getByRole("searchbox").fill("handle");
  await press("Enter", "f");
  await page.getByRole("searchbox").fill("parse");
  assert.equal(await textOf(".found"), "33.4% of the focus matches");
});

test("a table keeps its order and its place across tabs, and in the URL", async () => {
  const place = () => page.getByRole("grid").evaluate((table) => [Math.round(table.scrollTop / 22), table.querySelector("[aria-selected=true]").textContent]);
  await show("tab=signposts");
  await page.getByRole("button", { name: "Lasted" }).click();
  await press("PageDown", "PageDown", "PageDown");
  const before = await place();
  assert.ok(before[0] > 0);
  await press("1", "7");
  assert.deepEqual(await place(), before);
  await page.reload();
  assert.deepEqual(await place(), before);
});

test("a process folds", async () => {
  await show("");
  await page.getByTitle("Fold or unfold").click();
  assert.equal(await page.locator(".label.thread").count(), 0);
  await page.getByTitle("Fold or unfold").click();
  assert.equal(await page.locator(".label.thread").count(), 3);
});

test("the URL brings a state back, and so does Back", async () => {
  await show("");
  await page.locator(".label.thread", { hasText: "worker" }).click();
  await press("3", "m", "m");
  const rows = await rowsOf("Functions");
  await page.reload();
  assert.deepEqual([await rowsOf("Functions"), await chips()], [rows, ["worker 4002"]]);
  await page.locator("nav .chip").click();
  assert.deepEqual(await chips(), []);
  await page.goBack();
  assert.deepEqual(await chips(), ["worker 4002"]);
});

test("a mistyped URL shows the whole profile", async () => {
  await show("tab=constructor&metric=__proto__&span=999999&threads=77_x&range=9_1&zoom=1_1_1&func=-5&within=1e9");
  assert.deepEqual([await chips(), await textOf(".total")], [[], "80.9 ms in 809 samples"]);
});

test("the theme follows the system, then the user, on canvases too", async () => {
  const lightness = () => page.locator(".flame canvas").evaluate((canvas) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -300, -28);
    return copy.getImageData(0, 0, 1, 1).data[1];
  });
  await show("");
  const light = await lightness();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector("[data-theme=dark]");
  assert.ok((await lightness()) < light - 50);
  await press("t");
  assert.equal(await lightness(), light);
  await page.reload();
  assert.equal(await lightness(), light);
});

test("cut stacks are announced, and help opens", async () => {
  await page.getByRole("button", { name: "10 cut stacks (1.2%)" }).click();
  assert.match(await textOf("dialog"), /totals may be too low/);
  await page.getByRole("button", { name: "Close" }).click();
  await press("?");
  await page.getByRole("dialog", { name: "Keys and gestures" }).waitFor();
});
