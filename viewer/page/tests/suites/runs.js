// Stepping through a run, and looking around it, at a desk.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "node:test";

import { SCREENS } from "../browser.js";
import { FOLDER, GRADIENT, lesson, listing, LOOP, NEST } from "../command.js";
import { onPage } from "../harness.js";

/** @import { Reader } from "../reader.js" */

/**
 * What the history lists hold, each time that changes.
 * @param {Reader} reader
 */
async function histories(reader) {
  const all = (await reader.walk()).map(({ history }) => history);
  return all.filter((history, i) => history !== all[i - 1]);
}

const HOSTILE = '</script><b>"x';

describe("stepping", () => {
  onPage("fires the trace's nodes in order", [...NEST, "--trace=t.json"], async (reader) => {
    /** @type {{ph: string, name: string, args: {op: string, tag: string, dead: boolean}}[]} */
    const events = JSON.parse(readFileSync(join(FOLDER, "t.json"), "utf8")).traceEvents;
    const slices = events.filter(({ ph, args }) => ph === "X" && args.op !== "Const");
    const steps = await reader.walk();
    assert.equal(steps.length, slices.length);
    for (const [i, { name, args }] of slices.entries()) {
      const { current, sentence, remarks, tokens } = steps[i];
      assert.equal(current, name);
      assert.doesNotMatch(remarks, /starved/);
      assert.equal(sentence.includes(" is dead"), args.dead);
      const tag = args.tag.match(/\d+/g)?.join("›");
      const own = tokens.filter((token) => token.includes(` ${tag}:`));
      assert.ok(!own.some((token) => token.includes(`>${name} `)), `${name} leaves ${own}`);
      if (!tag || /Enter|Exit|NextIteration/.test(args.op)) continue;
      const sent = own.filter((token) => token.startsWith(`${name}>`));
      assert.notEqual(sent.length, 0);
      assert.equal(
        sent.every((token) => token.endsWith(":dead")),
        args.dead,
      );
    }
    assert.deepEqual(steps.at(-1)?.tokens, ["result>result 32"]);
  });

  onPage("moves tokens along their edges, and back again", LOOP, async (reader) => {
    await reader.goTo("goes_on", "grow, iteration 1");
    const waiting = ["factor>times 1:5", "goes_on>route 1:true", "p>route 1:5"];
    assert.deepEqual((await reader.look()).tokens, waiting);
    assert.equal(await reader.text("#waiting .link"), "1times lacks route:1");
    await reader.press("ArrowRight");
    const routed = ["factor>times 1:5", "route>power 1:dead", "route>times 1:5"];
    assert.deepEqual((await reader.look()).tokens, routed);
    await reader.press("ArrowLeft");
    assert.deepEqual((await reader.look()).tokens, waiting);
  });

  onPage("says why a node is dead", LOOP, async (reader) => {
    await reader.goTo("times", "grow, iteration 3");
    assert.equal(
      await reader.text("#sentence"),
      "times is dead because its input route:1 is dead.",
    );
  });

  onPage("jumps by key, by chip, by scrubber and by playing", LOOP, async (reader) => {
    await reader.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp");
    assert.equal(await reader.text("#where"), "grow, iteration 1");
    await reader.page.getByTitle("Go to iteration 3").click();
    assert.equal(await reader.text("#where"), "grow, iteration 3");
    await reader.page.fill("#scrubber", "1");
    assert.equal(await reader.text("#sentence"), "x is fed 5.");
    await reader.page.selectOption("#speed", "30");
    await reader.page.click("#play");
    await reader.page.getByText("The run is complete.").waitFor();
    await reader.press("Home");
    assert.deepEqual((await reader.look()).tokens, []);
  });
});

describe("the history panel", () => {
  onPage("fills a history list and drains it", GRADIENT, async (reader) => {
    assert.deepEqual(await histories(reader), ["", "2", "2 | 4", "2 | 4 | 16", "2 | 4", "2", ""]);
  });

  const stack = listing("stack.txt", [
    "x: float32[] = Placeholder()",
    "no_limit = Const() {value = -1}",
    "stack = StackV2(no_limit) {elem_type = float32}",
    "push = StackPushV2(stack, x)",
    "pop: float32 = StackPopV2(stack, ^push)",
  ]);
  onPage(
    "does the same for one of TensorFlow's stacks",
    ["view", stack, "--feed=x=7"],
    async (reader) => {
      assert.deepEqual(await histories(reader), ["", "7", ""]);
    },
  );
});

describe("looking around", () => {
  onPage("collapses a frame, and opens it to show what is searched for", NEST, async (reader) => {
    await reader.page.locator(".title", { hasText: "inner" }).click();
    assert.doesNotMatch(await reader.text(".node > title"), /doubled/);
    await reader.press("/", "D", "o", "u", "Enter");
    assert.equal(await reader.text(".node.selected > title"), "doubled");
    assert.match(await reader.text("#details"), /AddV2/);
  });

  onPage("zooms, pans and fits", LOOP, async (reader) => {
    const fitted = await reader.view();
    await reader.page.mouse.move(20, 20);
    await reader.press("+");
    const zoomed = await reader.view();
    assert.ok(zoomed[2] < fitted[2]);
    await reader.page.mouse.down();
    await reader.page.mouse.move(120, 20);
    await reader.page.mouse.up();
    assert.ok((await reader.view())[0] < zoomed[0]);
    await reader.press("f");
    assert.deepEqual(await reader.view(), fitted);
  });

  onPage("turns dark", LOOP, async (reader) => {
    const paper = () => reader.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await paper(), "rgb(255, 255, 255)");
    await reader.press("t");
    assert.equal(await paper(), "rgb(18, 22, 29)");
  });

  for (const [what, words] of Object.entries({ loop: LOOP, nest: NEST, gradient: GRADIENT })) {
    onPage(`shows all of a ${what} at every step, with no overlap`, words, async (reader) => {
      assert.deepEqual(await reader.flaws(), []);
    });
  }
});

describe("unusual runs", () => {
  const hostile = listing("hostile.txt", [
    `${JSON.stringify(HOSTILE)}: string[] = Placeholder()`,
    `in = Enter(${JSON.stringify(HOSTILE)}) {frame_name = '${HOSTILE}'}`,
    "out = Exit(in)",
  ]);
  const markup = ["view", hostile, `--feed=${HOSTILE}=<b>`, "--fetch=out"];
  onPage("keeps names and values as text", markup, async (reader) => {
    await reader.press("ArrowRight");
    assert.equal(await reader.text("#sentence"), `${HOSTILE} is fed "<b>".`);
    assert.equal(await reader.text(".node.current > text"), `${HOSTILE}input`);
    await reader.press("ArrowRight", "/", "<", "Enter");
    assert.equal(await reader.text("#frames code"), HOSTILE);
    assert.equal(await reader.text("#details code"), HOSTILE);
    assert.equal(await reader.text("b:not(#sentence b)"), "");
  });

  const overflow = ["view", lesson("04_loop_by_hand"), "--feed=x=-1e200", "--check-numerics"];
  onPage("opens a failed run at the node that failed", overflow, async (reader) => {
    assert.equal(await reader.text(".node.failed > title"), "times");
    assert.equal(await reader.text("#where"), "grow, iteration 1");
    assert.match(await reader.text("#failure"), /holds inf/);
  });

  const loop = readFileSync(LOOP[1], "utf8");
  const starving = listing("starving.txt", [loop.replace(", is_constant = true", "")]);
  onPage(
    "says which node starved, and of what",
    ["view", starving, "--feed=x=5"],
    async (reader) => {
      assert.equal(
        await reader.text("#remarks"),
        "times starved in iteration 1: factor never came.",
      );
    },
  );

  const endless = ["view", lesson("04_loop_by_hand"), "--feed=x=1", "--max-events=2000"];
  onPage("says where an endless run is cut", endless, async (reader) => {
    assert.match(await reader.text("#cut"), /^Cut after 2,000 events/);
    await reader.page.getByRole("spinbutton").fill("150");
    await reader.press("Enter");
    assert.equal(await reader.text("#where"), "grow, iteration 150");
  });

  const ladder = listing("ladder.txt", [
    "n0: int32[] = Placeholder()",
    ...Array.from({ length: 1000 }, (_, i) => `n${i + 1} = Maximum(n${i}, n${i - (i % 7)})`),
  ]);
  onPage(
    "follows the step through a thousand nodes",
    ["view", ladder, "--feed=n0=1"],
    async (reader) => {
      await reader.press("End");
      const box = await reader.page.locator(".node.current > rect").boundingBox();
      assert.ok(box && box.height > 16 && box.y > 0 && box.y < SCREENS.desktop.viewport.height);
    },
  );
});
