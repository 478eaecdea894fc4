/** Runs waymark for the tests. tests/views/test_view.py runs each of their files in a directory with its recordings. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

/** Where a generated recording's names are. */
const NAMES = existsSync("root") ? ["--symfs", "root"] : [];
const OPTIONS = { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 };
let pages = 0;

export const waymark = (...words) => execFileSync(process.env.WAYMARK, [...words, ...NAMES], OPTIONS);
export const ask = (...words) => JSON.parse(waymark(...words, "--format", "json"));

/** The same for a command line that the page shows, as a shell takes it. */
export function askShell(command) {
  const script = `waymark() { "$WAYMARK" "$@"; }; ${command} ${NAMES.join(" ")} --format json`;
  return JSON.parse(execFileSync("sh", ["-c", script], OPTIONS));
}

/** Writes a page, and gives its file's name. */
export function write(...flags) {
  const name = `page${pages++}.html`;
  waymark("view", "--no-open", "-o", name, ...flags);
  return name;
}
