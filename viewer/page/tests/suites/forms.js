// Two runs side by side.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe } from "node:test";

import { lesson, listing } from "../command.js";
import { onEveryScreen, onPage } from "../harness.js";

const BOTH = ["compare", lesson("14_both_forms"), "--feed=first=7"];

describe("both forms", () => {
  onEveryScreen("step together, by iteration and branch", BOTH, async (reader) => {
    const steps = await reader.walk();
    const arms = steps.filter(({ current }) => current === "halved" || current === "lowered");
    assert.equal(arms.length, 10);
    for (const { current, beside, sentence, besideSentence, counters } of arms) {
      assert.equal(counters[0], counters[1]);
      if (sentence.includes("is dead")) {
        assert.match(besideSentence, /no dead tokens/);
      } else {
        assert.match(beside, new RegExp(`/(then|else)/${current}$`));
        assert.equal(besideSentence, `In functional: ${sentence}`);
      }
    }
  });

  onEveryScreen("light what a node became, and what it came from", BOTH, async (reader) => {
    const became = {
      start: "shrink | shrink/cond/first | shrink/body/first",
      pick: "shrink/body/cond | shrink/body/cond/else/first | shrink/body/cond/then/first",
      smaller: "shrink/body/cond | shrink/body/cond/else/return_0 | shrink/body/cond/then/return_0",
    };
    for (const [name, twins] of Object.entries(became)) {
      await reader.search(name);
      const lit = await reader.text("#stage2 .twin > title");
      assert.deepEqual(lit.split(" | ").sort(), twins.split(" | ").sort());
      assert.deepEqual(await reader.obstacles("#stage .selected"), []);
    }
    await reader.touch('#details [title="shrink/body/cond"]');
    assert.equal(await reader.text("#stage2 .selected > title"), "shrink/body/cond");
    assert.equal(await reader.text("#stage .twin > title"), "pick | smaller");
  });

  const functional = ["compare", lesson("07_functional_loop"), "--feed=x=5"];
  onPage(
    "can be led by the functional one, which the address keeps",
    functional,
    async (reader) => {
      await reader.touch(".caption:text('functional')");
      await reader.press("ArrowDown", "ArrowDown");
      await reader.page.reload();
      const [first] = (await reader.walk()).filter(({ beside }) => beside === "grow/body/times");
      assert.equal(first.current, "grow/body/times");
      assert.deepEqual(first.counters, ["iteration 1", "iteration 1"]);
    },
  );
});

describe("two graphs that disagree", () => {
  // Of 5, 4 and 2, subtracting 2 halves only the 4.
  const source = readFileSync(BOTH[1], "utf8");
  const mistaken = listing("mistaken.txt", [source.replace("FloorDiv(pick", "Sub(pick")]);
  const differing = ["compare", BOTH[1], mistaken, "--feed=first=5"];
  onEveryScreen("open at the first difference", differing, async (reader, status) => {
    assert.equal(status, 1);
    assert.equal(await reader.text("#where"), "shrink, iteration 2");
    assert.equal(await reader.text(".node.failed > title"), "halved | halved");
    assert.match(
      await reader.text("#difference"),
      /at halved, iteration 2: in second, it is 0, not 1/,
    );
    assert.deepEqual(await reader.obstacles("#stage2 .failed"), []);
  });
});
