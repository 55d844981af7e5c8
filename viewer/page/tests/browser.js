// Headless Chromium, for the tests of the viewer's page and for the pictures in the docs.

import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";

/**
 * The path of the first of these programs that is on PATH, if any is.
 * @param {string[]} names
 */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);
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
  const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");
  if (!executablePath) throw new Error("Chromium is not on PATH: apt-get install chromium");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Tokens jump rather than glide on all of these. */
export const SCREENS = /** @type {const} */ ({
  desktop: { viewport: { width: 1280, height: 800 }, reducedMotion: "reduce" },
  projector: { viewport: { width: 1024, height: 768 }, reducedMotion: "reduce" },
  phone: {
    viewport: { width: 390, height: 740 },
    reducedMotion: "reduce",
    hasTouch: true,
    isMobile: true,
  },
});
