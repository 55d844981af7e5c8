// Tests of a page in Chromium. Each also fails if its page logs an error, or asks for anything that
// is not in the tests' folder.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, it } from "node:test";
import { pathToFileURL } from "node:url";

import { launchChromium, SCREENS } from "./browser.js";
import { FOLDER, sluice } from "./command.js";
import { Reader } from "./reader.js";

/** @typedef {(reader: Reader, status: number | null) => Promise<void>} Check */

const browser = await launchChromium();
after(() => browser.close());

/** One page for each screen serves all the tests, since a new one takes a second. */
const readers = new Map(
  await Promise.all(
    Object.entries(SCREENS).map(async ([name, screen]) => {
      const reader = new Reader(await browser.newPage(screen), "hasTouch" in screen);
      reader.page.setDefaultTimeout(20_000);
      return /** @type {const} */ ([name, reader]);
    }),
  ),
);
let pageCount = 0;

/**
 * Opens a file of the tests' folder.
 * @param {string} screen
 * @param {string} file
 * @param {(reader: Reader) => Promise<void>} check
 */
export async function visit(screen, file, check) {
  const reader = readers.get(screen);
  assert.ok(reader);
  const { page } = reader;
  const address = pathToFileURL(join(FOLDER, file)).href;
  /** @type {string[]} */
  const noise = [];
  for (const kind of ["console", "pageerror", "request"]) page.removeAllListeners(kind);
  page.on("console", (message) => noise.push(message.text()));
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("request", (request) => {
    const isOwn =
      request.isNavigationRequest() && request.url().startsWith(pathToFileURL(FOLDER).href);
    if (!isOwn) noise.push(request.url());
  });
  await page.goto(address);
  await check(reader);
  assert.deepEqual(noise, []);
}

/**
 * Adds a test of the page that a command writes.
 * @param {string} claim
 * @param {string[]} words The command, but for the name of the page.
 * @param {Check} check It is also given the command's exit status.
 * @param {string[]} screens
 */
export function onPage(claim, words, check, screens = ["desktop"]) {
  const file = `page${++pageCount}.html`;
  /** @type {number | null | undefined} */
  let status;
  for (const screen of screens) {
    it(`${claim}, on a ${screen}`, async () => {
      const known = (status ??= sluice(...words, words[0] === "compare" ? "--view" : "-o", file));
      await visit(screen, file, (reader) => check(reader, known));
    });
  }
}

/**
 * @param {string} claim
 * @param {string[]} words
 * @param {Check} check
 */
export function onEveryScreen(claim, words, check) {
  onPage(claim, words, check, Object.keys(SCREENS));
}
