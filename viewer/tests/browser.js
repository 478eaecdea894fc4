/** Starts the browsers that are on PATH. Playwright's own are never downloaded. */
import { execFileSync } from "node:child_process";
import playwright from "playwright-core";

export const VIEWPORT = { width: 1360, height: 800 };

const pathOf = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

export const launch = () => playwright.chromium.launch({ executablePath: pathOf("chromium"), args: ["--disable-gpu"] });

/** Playwright's usual protocol needs its own build of Firefox, so this is WebDriver BiDi. */
export const launchFirefox = () => playwright._bidiFirefox.launch({ executablePath: pathOf("firefox-esr") });
