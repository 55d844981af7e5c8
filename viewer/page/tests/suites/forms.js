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

  const branching = ["compare", lesson("03_dead_tokens"), "--feed=x=-2"];
  onPage("do not show an If's result at the Switch that leads in", branching, async (reader) => {
    const switches = (await reader.walk()).filter(({ sentence }) => sentence.includes(" sends "));
    assert.ok(switches.length > 0);
    for (const { besideSentence } of switches) assert.doesNotMatch(besideSentence, /gives/);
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

  const branch = lesson("02_switch_and_merge");
  for (const [claim, edits, expected] of /** @type {[string, string[][], RegExp][]} */ ([
    [
      "a constant",
      [["value = 0", "value = 9"]],
      /at the constant zero, an input of negative: in second, element 0 is 9, not 0/,
    ],
    [
      "a node that is dead in one",
      [
        ["Neg(route:1)", "Neg(route:0)"],
        ["Identity(route:0)", "Identity(route:1)"],
      ],
      /at flipped: in second, it is live, not dead/,
    ],
  ])) {
    const text = edits.reduce((all, [a, b]) => all.replace(a, b), readFileSync(branch, "utf8"));
    const words = [
      "compare",
      branch,
      listing(`${claim}.txt`, [text]),
      "--feed=x=3",
      "--fetch=size",
    ];
    onPage(`can first differ at ${claim}`, words, async (reader) => {
      assert.match(await reader.text("#difference"), expected);
    });
  }

  const [copied, negated] = ["Identity", "Neg"].map((op) =>
    listing(`${op}.txt`, ["x: float64[] = Placeholder()", `y = ${op}(x)`]),
  );
  onPage(
    "can first differ at the result",
    ["compare", copied, negated, "--feed=x=3"],
    async (reader) => {
      assert.match(await reader.text("#difference"), /at y: in second, element 0 is -3, not 3/);
    },
  );
});
