// What a class does with a page, on each of the screens that it has.

import assert from "node:assert/strict";
import { describe } from "node:test";

import { GRADIENT, lesson, listing, LOOP, NEST } from "../command.js";
import { onEveryScreen, onPage } from "../harness.js";

/** @import { Reader } from "../reader.js" */

const FORWARD = '[data-key="ArrowRight"]';

/** @param {Reader} reader */
async function stateOf(reader) {
  const paper = await reader.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  return [await reader.text("#position"), await reader.text(".node.selected > title"), paper];
}

describe("the address", () => {
  onEveryScreen("keeps the step, the selection and the theme", NEST, async (reader) => {
    for (let i = 0; i < 3; ++i) await reader.touch(FORWARD);
    await reader.search("doubled");
    await reader.touch('[data-key="t"]');
    const [address, expected] = [reader.page.url(), ["3 / 130", "doubled", "rgb(18, 22, 29)"]];
    assert.match(address, /#3&node=doubled&theme=dark$/);
    await reader.page.reload();
    assert.deepEqual(await stateOf(reader), expected);
    await reader.page.goto("about:blank");
    await reader.page.goto(address);
    assert.deepEqual(await stateOf(reader), expected);
  });

  onPage(
    "may be a step alone, or nonsense, and keeps up with a long walk",
    NEST,
    async (reader) => {
      const { page } = reader;
      const file = page.url();
      await page.goto(`${file}#12`);
      await page.getByText("12 / 130").waitFor();
      await page.goto(`${file}#x&node=%zz&theme=green&lead=2`);
      await page.getByText("0 / 130").waitFor();
      await reader.walk();
      await page.waitForURL(`${file}#130`);
    },
  );
});

describe("a nested loop", () => {
  onEveryScreen("tells when a dead token leaves by an Exit", NEST, async (reader) => {
    await reader.page.fill("#scrubber", "128");
    assert.match(
      await reader.text("#sentence"),
      /^passed is dead .* will leave when the frame ends\.$/,
    );
    await reader.press("ArrowRight");
    const { remarks, tokens } = await reader.look();
    assert.match(remarks, /No live token came to passed, so a dead one leaves the frame/);
    assert.ok(tokens.includes("passed>next_n 3:dead"));
  });

  onEveryScreen(
    "jumps to an inner iteration of the outer one that is shown",
    NEST,
    async (reader) => {
      await reader.touch("#iteration-0-2");
      await reader.touch("#iteration-1-3");
      assert.equal(await reader.text("#where"), "outer, iteration 2 › inner, iteration 3");
    },
  );

  onEveryScreen("leads from a dead node to its Switch and predicate", NEST, async (reader) => {
    await reader.press("End");
    await reader.search("doubled");
    assert.equal(
      await reader.text("#details .why"),
      "3›0When it last fired, it was dead, as its input route_p:1 was. The Switch route_n chose " +
        "its false side in iteration 3, because its predicate small was false.",
    );
    await reader.touch('#details .why [title="route_n"]');
    assert.match(await reader.text("#sentence"), /^route_n sends 32 to its false side/);
    await reader.touch('#details .inputs [title="small"]');
    assert.equal(await reader.text(".node.selected > title"), "small");
  });
});

describe("a node's details and sentence", () => {
  const terms = [..."abcdef"];
  const sum = listing("sum.txt", [
    "x: float64[] = Placeholder()",
    ...terms.map((name) => `${name} = Neg(x)`),
    `total = AddN(${terms.join(", ")})`,
  ]);
  onEveryScreen("list every input, as a link", ["view", sum, "--feed=x=1"], async (reader) => {
    await reader.search("total");
    assert.equal(await reader.text('#details .inputs [role="link"]'), terms.join(" | "));
    await reader.touch('#details .inputs [title="f"]');
    assert.equal(await reader.text(".node.selected > title"), "f");
  });

  const close = listing("close.txt", [
    "x: float64[] = Placeholder()",
    "limit: float64 = Const() {value = 1.00000002}",
    "small = Less(x, limit)",
    "grown = Exp(x)",
  ]);
  onEveryScreen(
    "give the digits that decide",
    ["view", close, "--feed=x=1.00000001"],
    async (reader) => {
      assert.deepEqual((await reader.walk()).map(({ sentence }) => sentence).sort(), [
        "grown (Exp) takes ≈1, and gives ≈2.718.",
        "small (Less) takes 1.00000001 and 1.00000002, and gives true.",
        "x is fed ≈1.",
      ]);
    },
  );
});

describe("the controls", () => {
  const endless = ["view", lesson("04_loop_by_hand"), "--feed=x=1", "--max-events=500"];
  onEveryScreen("leave the arrow keys to the run", endless, async (reader) => {
    const step = async () => parseInt(await reader.text("#position"));
    for (const control of [
      "#scrubber",
      "#search",
      "#jump-0",
      ".chip",
      '[data-key="+"]',
      "#speed",
    ]) {
      // A click on a list of options would open it, and it then has the keys until one is chosen.
      await (control === "#speed" ? reader.page.focus(control) : reader.touch(control));
      const before = await step();
      await reader.press("ArrowRight", "ArrowRight", "ArrowLeft");
      assert.equal(await step(), before + 1, control);
    }
    assert.equal(await reader.page.inputValue("#speed"), "1.5");
  });

  onEveryScreen("bring a node near after a drag", GRADIENT, async (reader) => {
    await reader.press("-", "-", "-", "-", "-");
    await reader.drag([40, 40, 340, 380]);
    assert.equal(await reader.text(".node.selected"), "");
    await reader.search("b_switch/Exit");
    assert.deepEqual(await reader.obstacles(".node.selected"), []);
  });

  /** @param {Reader} reader */
  const pinch = async (reader) => {
    const [, , width] = await reader.view();
    await reader.drag([170, 200, 120, 200], [220, 200, 270, 200]);
    assert.equal(Math.round(width / (await reader.view())[2]), 3);
    assert.equal(await reader.page.evaluate(() => visualViewport?.scale), 1);
  };
  onPage("zoom the graph, and not the page, at a pinch", LOOP, pinch, ["phone"]);
});

describe("predicting", () => {
  const branch = ["view", lesson("03_dead_tokens"), "--feed=x=-2", "--fetch=result", "--predict"];
  onEveryScreen("hides a firing until the reader has guessed it", branch, async (reader) => {
    for (let i = 0; i < 3; ++i) await reader.touch(FORWARD);
    assert.equal(
      await reader.text("#sentence"),
      "route fires next. Which of its outputs will be live?",
    );
    assert.deepEqual((await reader.look()).tokens, ["positive>route false", "x>route -2"]);
    assert.deepEqual(await reader.obstacles(".node.asked"), []);
    await reader.touch("#choices :text('True side')");
    assert.equal(await reader.text("#verdict"), "Not so: you chose “True side”. 0 of 1 so far.");
    assert.ok((await reader.look()).tokens.includes("route>log dead"));
    await reader.touch(FORWARD);
    await reader.press((await reader.text(".node.asked > title")) === "log" ? "2" : "1");
    assert.equal(await reader.text("#verdict"), "Right. 1 of 2 so far.");
  });

  onPage("gives nothing away in the panels, and can be switched off", LOOP, async (reader) => {
    await reader.press("p", "ArrowDown");
    await reader.search("times");
    assert.equal(await reader.text(".chip, .firing"), "0");
    await reader.press("p");
    assert.equal((await reader.text(".chip, .firing")).split(" | ").length, 8);
  });
});
