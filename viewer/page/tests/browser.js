// Headless Chromium, for the tests of the viewer's page and for the pictures in the docs.

import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";

/** The path of Chromium, if it is on PATH. */
export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(isProgram);
}

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export async function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("Chromium is not on PATH: apt-get install chromium");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A lecture room's screen, on which tokens jump rather than glide. */
export const SCREEN = /** @type {const} */ ({
  viewport: { width: 1280, height: 800 },
  reducedMotion: "reduce",
});
