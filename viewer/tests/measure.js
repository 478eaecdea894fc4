/**
 * For bench/: how long a page takes to load, and to answer selections. Prints JSON, in milliseconds.
 * Each time runs to the end of the frame that shows the result; cpu is that of the page's thread.
 */
import { pathToFileURL } from "node:url";
import { VIEWPORT, launch } from "./browser.js";

const RUNS = 5;
const browser = await launch();
const results = {};

const nextFrame = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** The median. prepare gives the page, and is not timed. */
async function measure(name, prepare, act) {
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    const page = await prepare(run);
    const devtools = await page.context().newCDPSession(page);
    const cpu = async () => 1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    await nextFrame(page);
    const [cpuBefore, start] = [await cpu(), performance.now()];
    await act(page, run);
    await nextFrame(page);
    runs.push({ wall: performance.now() - start, cpu: (await cpu()) - cpuBefore });
    await devtools.detach();
  }
  const median = (key) => runs.map((run) => run[key]).sort((a, b) => a - b)[RUNS >> 1];
  results[name] = { wall: median("wall"), cpu: median("cpu") };
}

let page;
async function freshPage() {
  await page?.close();
  return (page = await browser.newPage({ viewport: VIEWPORT }));
}

await measure("Until it is usable", freshPage, async () => {
  await page.goto(pathToFileURL(process.argv[2]).href);
  await page.waitForFunction(() => document.querySelector(".flame canvas"));
});

const show = (state) => page.evaluate((hash) => void (location.hash = hash), state);

/** Extends a drag over most of the timeline, so that nearly all samples are summed again. */
async function measureRange(name, state) {
  await show(state);
  const { x, y, width } = await page.locator(".tracks canvas").boundingBox();
  await page.mouse.move(x + 2, y + 5);
  await page.mouse.down();
  await measure(name, () => page, (_, run) => page.mouse.move(x + width * (0.9 + run / 50), y + 5));
  await page.mouse.up();
}

async function measureClick(name, findTarget) {
  let box;
  const prepare = async (run) => {
    await show("tab=flame");
    box = await findTarget(run).boundingBox();
    return page;
  };
  await measure(name, prepare, () => page.mouse.click(box.x + box.width / 2, box.y + box.height - 10));
}

await measureRange("Selecting 90% of the time: flame graph", "tab=flame");
await measureRange("The same: inverted flame graph", "inverted=true");
for (const tab of ["tree", "functions", "source", "chart", "samples", "signposts", "latency"])
  await measureRange(`The same: ${tab}`, `tab=${tab}`);
await measureClick("Selecting a thread", () => page.locator(".label.thread").nth(1));
await measure("Selecting 25,000 spans by name", () => show("tab=flame").then(() => page), () => show("within=1"));
await measure("Zooming the timeline", () => show("tab=flame").then(() => page), () => page.keyboard.press("w"));

await browser.close();
console.log(JSON.stringify(results));
