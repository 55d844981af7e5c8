// Pages of runs that fail, and of the middle or the end of long ones.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe } from "node:test";

import { lesson, listing, NEST } from "../command.js";
import { onEveryScreen } from "../harness.js";

describe("a failure", () => {
  // The logarithm is first infinite in iteration 9000, after more than 50,000 firings.
  const late = listing("late.txt", [
    "x: float64[] = Placeholder()",
    'start = Enter(x) {frame_name = "down"}',
    "n = Merge(start, next)",
    "floor: float64 = Const(^n) {value = -5}",
    "more = Greater(n, floor)",
    "route = Switch(n, more)",
    "log = Log(route:1)",
    "one: float64 = Const(^log) {value = 1}",
    "less = Sub(route:1, one)",
    "next = NextIteration(less)",
    "y = Exit(route:0)",
  ]);
  const checked = ["view", late, "--feed=x=9000", "--check-numerics"];
  onEveryScreen("past the cut has the steps that led to it", checked, async (reader, status) => {
    assert.equal(status, 1);
    assert.equal(await reader.text(".node.failed > title"), "log");
    assert.equal(await reader.text("#where"), "down, iteration 9000");
    await reader.press("ArrowLeft");
    assert.equal(await reader.text("#sentence"), "log (Log) takes 0, and gives -inf.");
    await reader.press("Home");
    assert.match(
      await reader.text("#sentence"),
      /^The recording starts here, after [\d,]+ firings/,
    );
  });

  // The node that fails has the name of another outside its function.
  const strict = listing("strict.txt", [
    "x: int32[] = Placeholder()",
    "share = Neg(x)",
    "call: int32 = PartitionedCall(share) {f = @divide}",
    "y = Identity(call)",
    "function @divide(n: int32) {",
    "  share = FloorDiv(n, n)",
    "  return (share)",
    "}",
  ]);
  const called = ["view", strict, "--feed=x=0", "--calls=strict"];
  onEveryScreen("in a strict call marks the call", called, async (reader) => {
    assert.equal(await reader.text(".node.failed > title"), "call");
    assert.match(await reader.text("#failure"), /'share' \(FloorDiv\)/);
    assert.deepEqual(await reader.obstacles(".node.failed"), []);
  });

  const loop = readFileSync(lesson("07_functional_loop"), "utf8");
  const infinite = listing("infinite.txt", [loop.replace("value = 100", "value = inf")]);
  for (const [calls, name] of [
    ["inline", "grow/cond/limit"],
    ["strict", "grow"],
  ]) {
    const words = ["view", infinite, "--feed=x=2", "--check-numerics", `--calls=${calls}`];
    onEveryScreen(`at a constant marks ${name}`, words, async (reader) => {
      assert.equal(await reader.text(".node.failed > title"), name);
      assert.deepEqual(await reader.obstacles(".node.failed"), []);
    });
  }
});

describe("a recording from an iteration", () => {
  const words = [...NEST, "--from=outer=2", "--from=inner=3"];
  onEveryScreen("starts with the tokens that were waiting", words, async (reader) => {
    assert.ok((await reader.look()).tokens.includes("bound>within 2›3:16"));
    const steps = await reader.walk();
    const [first] = steps.filter(({ current }) => current === "within");
    assert.equal(first.where, "outer, iteration 2 › inner, iteration 3");
    assert.equal(first.sentence, "within (LessEqual) takes 8 and 16, and gives true.");
    assert.ok(steps.every(({ remarks }) => !remarks.includes("starved")));
    assert.deepEqual(steps.at(-1)?.tokens, ["result>result 32"]);
  });
});
