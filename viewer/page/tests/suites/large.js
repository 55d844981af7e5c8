// A graph too large to be read whole.

import assert from "node:assert/strict";
import { describe } from "node:test";

import { listing } from "../command.js";
import { onEveryScreen } from "../harness.js";

/**
 * A block of layers, each of which is a scope of eight nodes.
 * @param {number} block
 */
function layersOf(block) {
  const name = (/** @type {number} */ i) => `block${block}/layer${Math.floor(i / 8)}/step${i % 8}`;
  const first = block === 0 ? "x" : `block${block - 1}/layer9/step7`;
  return Array.from({ length: 80 }, (_, i) => `${name(i)} = Sin(${i === 0 ? first : name(i - 1)})`);
}

const MODEL = listing("model.txt", [
  "x: float32[] = Placeholder()",
  ...[0, 1, 2, 3].flatMap(layersOf),
]);

describe("a large graph", () => {
  for (const words of [
    ["view", MODEL, "--feed=x=1"],
    ["draw", MODEL],
  ]) {
    onEveryScreen(
      `opens by \`${words[0]}\` as an overview of its scopes`,
      words,
      async (reader) => {
        assert.match(await reader.text(".box .title > title"), /block0.*block1.*block2.*block3/);
        assert.ok((await reader.page.locator(".node").count()) < 20);
        assert.deepEqual(await reader.obstacles(".box.collapsed"), []);
        await reader.search("block2/layer5/step3");
        assert.deepEqual(await reader.obstacles(".node.selected"), []);
      },
    );
  }

  onEveryScreen("folds and unfolds", ["view", MODEL, "--feed=x=1"], async (reader) => {
    await reader.touch('[data-key="]"]');
    assert.equal(await reader.page.locator(".node").count(), 322);
    await reader.touch('[data-key="["]');
    assert.equal(await reader.text(".collapsed .counter"), Array(4).fill("80 nodes").join(" | "));
    assert.equal((await reader.walk()).length, 5); // The input, and one step for each block.
    await reader.touch(".collapsed.current");
    assert.equal(await reader.page.locator(".collapsed").count(), 3 + 10);
  });
});
