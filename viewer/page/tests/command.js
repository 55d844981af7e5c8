// The command under test, which is the program's first argument, and a folder for it to write in.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const SLUICE = resolve(process.argv[2]);
const EXAMPLES = fileURLToPath(new URL("../../../examples", import.meta.url));
export const FOLDER = mkdtempSync(join(tmpdir(), "sluice-test-"));
process.on("exit", () => rmSync(FOLDER, { recursive: true }));

/**
 * Gives the exit status, which may be 1 only if a page shows why.
 * @param {string[]} words
 */
export function sluice(...words) {
  const { status, stderr } = spawnSync(SLUICE, words, { cwd: FOLDER, encoding: "utf8" });
  assert.ok(status === 0 || /shows the run that failed|differs in the column/.test(stderr), stderr);
  return status;
}

/** @param {string} name */
export function lesson(name) {
  return join(EXAMPLES, `${name}.txt`);
}

/**
 * Writes a listing, and gives its name.
 * @param {string} name
 * @param {string[]} lines
 */
export function listing(name, lines) {
  writeFileSync(join(FOLDER, name), lines.join("\n"));
  return name;
}

/** Writes the site that scripts/gallery does, and gives its folder and the pages of its lessons. */
export function gallery() {
  const folder = join(FOLDER, "gallery");
  execFileSync("python3", [join(EXAMPLES, "course.py"), "gallery", SLUICE, folder]);
  const pages = readdirSync(folder).filter((name) => /\.html$/.test(name) && name !== "index.html");
  return { folder, pages };
}

sluice("grad", lesson("09_loop_gradient"), "--of=y", "--wrt=x", "-o", "slope.pb");
export const LOOP = ["view", lesson("04_loop_by_hand"), "--feed=x=5"];
export const NEST = ["view", lesson("05_nested_frames"), "--feed=first=5"];
export const GRADIENT = ["view", "slope.pb", "--feed=x=2", "--fetch=y", "--fetch=grad/x"];
