// Pages in the sandboxed frames of a notebook, where there is no address and no storage.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";

import { FOLDER, lesson, listing, NEST, sluice } from "../command.js";
import { visit } from "../harness.js";

/** @param {string[]} words */
function cellFor(words) {
  sluice(...words, "-o", "cell.html");
  const page = readFileSync(join(FOLDER, "cell.html"), "utf8");
  const escaped = page.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  return `<iframe sandbox="allow-scripts" width="900" height="520" srcdoc="${escaped}"></iframe>`;
}

describe("a notebook", () => {
  it("keeps its focus and its place, until the reader turns to a page", () => {
    const failing = ["view", lesson("04_loop_by_hand"), "--feed=x=-1e200", "--check-numerics"];
    const cells = [NEST, failing, ["draw", lesson("07_functional_loop")]].map(cellFor);
    const notebook = listing("notebook.html", [
      "<!doctype html><input id=code autofocus>",
      ...cells,
    ]);
    return visit("desktop", notebook, async ({ page }) => {
      const [run, failed, drawing] = [0, 1, 2].map((i) => page.frameLocator("iframe").nth(i));
      await failed.locator(".node.failed").waitFor({ state: "attached" });
      await drawing.getByText("While grow").waitFor({ state: "attached" });
      await page.waitForFunction(() => document.activeElement?.id === "code");
      assert.equal(await page.evaluate(() => scrollY), 0);

      await page.mouse.move(300, 300);
      await page.mouse.wheel(0, 40);
      await page.waitForFunction(() => scrollY > 0);

      await run.locator('[data-key="ArrowRight"]').click();
      await page.keyboard.press("ArrowRight");
      await page.keyboard.press("t");
      await run.getByText("2 / 130").waitFor();
      assert.equal(await page.inputValue("#code"), "");
    });
  });
});
