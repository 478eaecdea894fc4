/** Starts the Chromium that is on PATH. Playwright's own is never downloaded. */
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export const VIEWPORT = { width: 1360, height: 800 };

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}
