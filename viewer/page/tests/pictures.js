// Usage: node viewer/page/tests/pictures.js GALLERY
//
// Renews the pictures of the viewer in docs/pictures, from the pages that scripts/gallery wrote.

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launchChromium, SCREENS } from "./browser.js";
import { Reader } from "./reader.js";

/** A picture's name, its page, and the firing that it shows. */
const PICTURES = [
  ["viewer", "loop", "route", "grow, iteration 2"],
  ["switch_and_merge", "switch_and_merge", "route"],
  ["dead_tokens", "dead_tokens", "entropy"],
  ["nested_frames", "nested_frames", "route_p", "outer, iteration 1 › inner, iteration 2"],
  ["parallel_iterations", "parallel_iterations", "slowest", "sum, iteration 3"],
  ["functional_loop", "functional_lowered", "grow/body/times", "grow, iteration 1"],
  ["branch_gradient", "branch_gradient", "grad_ops/square_grad/Mul_1"],
  ["history", "loop_gradient", "grad_ops/grow/b_switch", "grad_ops/grow, iteration 1"],
  ["zeros_patch", "zeros", "grad_ops/set/b_switch", "grad_ops/set, iteration 1"],
];

/** These are of a state that an address, and then a key, leads to. */
const STATES = [
  ["predict", "predict_a_loop.html#6", "ArrowRight"],
  ["building", "building.html#8", "ArrowRight"],
  ["both_forms", "both_forms.html#31&node=pick", "ArrowRight"],
];

const FOLDER = fileURLToPath(new URL("../../../docs/pictures", import.meta.url));

const gallery = process.argv[2];
if (!gallery) throw new Error("Usage: node viewer/page/tests/pictures.js GALLERY");
const browser = await launchChromium();
const reader = new Reader(await browser.newPage(SCREENS.desktop));
for (const [picture, page, node, where] of PICTURES) {
  await reader.page.goto(pathToFileURL(join(gallery, `${page}.html`)).href);
  await reader.goTo(node, where);
  await reader.page.locator("#scrubber").blur();
  await reader.page.screenshot({ path: join(FOLDER, `${picture}.png`) });
}
for (const [picture, address, key] of STATES) {
  await reader.page.goto(`${pathToFileURL(gallery).href}/${address}`);
  await reader.press(key);
  await reader.page.screenshot({ path: join(FOLDER, `${picture}.png`) });
}
await browser.close();
copyFileSync(join(gallery, "functions.svg"), join(FOLDER, "functions.svg"));
