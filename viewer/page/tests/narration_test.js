// Usage: node narration_test.js WRITE_PAGES [COUNT]
//
// Checks every sentence on the pages of random programs against the tokens that were recorded. A
// sentence that claims.js does not know fails too. This needs no browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, it } from "node:test";

import { readGraph } from "../model/data.js";
import { Replay, tagOf } from "../model/replay.js";
import { remarksOn, sentenceFor } from "../model/sentences.js";
import { Twins } from "../model/twins.js";
import { CLAIMS } from "./claims.js";
import { Ledger } from "./ledger.js";

/** @import { Data } from "../model/data.js" */
/** @import { Step } from "../model/replay.js" */
/** @import { Words } from "../model/words.js" */
/** @import { Firing } from "./ledger.js" */

const [writePages, count = "40"] = process.argv.slice(2);
const SEEDS = [...Array(Number(count)).keys()];
const FOLDER = mkdtempSync(join(tmpdir(), "sluice-test-"));
execFileSync(writePages, [FOLDER, count]);
after(() => rmSync(FOLDER, { recursive: true }));

/** @param {Data} data */
function runOf(data) {
  const graph = readGraph(data);
  return { data, graph, replay: new Replay(data, graph) };
}

/** @param {string} name */
function readPage(name) {
  const page = readFileSync(join(FOLDER, `${name}.html`), "utf8");
  return runOf(JSON.parse(page.split('id="data">')[1].split("</script>")[0]));
}

/** @param {Words} words */
function plain(words) {
  return words.map((word) => (typeof word === "string" ? word : word.text)).join("");
}

/**
 * Checks the sentences one after another, and gives the patterns that they had.
 * @param {Words} words
 * @param {Ledger} ledger
 * @param {Firing} firing
 */
function checkWords(words, ledger, firing) {
  const names = words.filter((word) => typeof word !== "string");
  const used = [];
  assert.equal(names[0].node?.id, firing.node);
  for (let rest = words.map((word) => (typeof word === "string" ? word : "@")).join(""); rest;) {
    const [pattern, check] = CLAIMS.find(([known]) => known.test(rest)) ?? [];
    assert.ok(pattern && check, `nothing checks "${rest}"`);
    const [sentence = "", ...parts] = pattern.exec(rest) ?? [];
    check({ ledger, firing, parts, names: names.splice(0, sentence.split("@").length - 1) });
    used.push(pattern);
    rest = rest.slice(sentence.length).trimStart();
  }
  return used;
}

/**
 * @param {string} name
 * @param {ReturnType<typeof runOf>} run
 */
function checkRun(name, { data, graph, replay }) {
  const ledger = new Ledger(data, (id) => !graph.nodes[id].host);
  const steps = replay.steps.filter((step) => step.node && !step.failure);
  assert.equal(steps.length, ledger.steps.length);
  return steps.flatMap((step, i) => {
    const words = [...sentenceFor(step, replay), " ", ...remarksOn(step, replay)];
    try {
      const used = checkWords(words, ledger, ledger.steps[i]);
      if (step.isDead && replay.skipped === 0) assert.match(plain(words), /The Switch /);
      return used;
    } catch (cause) {
      throw new Error(`${name}, step ${step.number}: ${plain(words)}`, { cause });
    }
  });
}

it("says only what is true of the tokens, in nearly every form of sentence", () => {
  const used = new Set();
  for (const name of SEEDS.flatMap((seed) =>
    ["whole", "end", "forms"].map((k) => `${seed}.${k}`),
  )) {
    const run = readPage(name);
    const other = run.data.comparison?.other;
    for (const each of other ? [run, runOf(other)] : [run]) {
      for (const pattern of checkRun(name, each)) used.add(pattern);
    }
  }
  const unused = CLAIMS.map(([pattern]) => pattern).filter((pattern) => !used.has(pattern));
  assert.ok(unused.length <= 1, `the programs never lead to ${unused.join(" or ")}`);
});

it("shows the same tokens at the end of a run, whether or not its start was recorded", () => {
  const sight = (/** @type {Replay} */ replay, /** @type {Step} */ step) =>
    replay.tokensAt(step).map(({ edge, iteration, value }) => {
      return `${edge.from.name}>${edge.to.name} ${tagOf(iteration)} ${value?.text}`;
    });
  let compared = 0;
  for (const seed of SEEDS) {
    const [whole, end] = ["whole", "end"].map((kind) => readPage(`${seed}.${kind}`).replay);
    if (end.skipped === 0) continue;
    const steps = end.steps.slice(1, -1); // Without the start, and the failure.
    for (const [i, step] of steps.entries()) {
      assert.deepEqual(sight(end, step), sight(whole, whole.steps.at(i - steps.length) ?? step));
      ++compared;
    }
  }
  assert.ok(compared > 25 * SEEDS.length);
});

it("shows only iterations that lie within one another, and never skips round in a circle", () => {
  for (const seed of SEEDS) {
    const { replay } = readPage(`${seed}.whole`);
    for (const step of replay.steps) {
      const focus = replay.focusAt(step);
      for (const { parent } of focus.values()) {
        if (parent) assert.equal(focus.get(parent.frame), parent);
      }
    }
    for (const direction of /** @type {const} */ ([1, -1])) {
      const visited = new Set();
      for (let step = replay.steps.at(direction > 0 ? 0 : -1); step;) {
        assert.ok(!visited.has(step), `seed ${seed} comes back to step ${step.number}`);
        visited.add(step);
        const next = replay.iterationBeside(step, direction);
        step = replay.steps.find(({ iteration }) => iteration === next);
      }
    }
  }
});

it("finds each part of the v1 form in the functional one, and the same values in both", () => {
  const tally = { primitives: 0, paired: 0, firings: 0, matched: 0 };
  for (const seed of SEEDS) {
    const v1 = readPage(`${seed}.forms`);
    const { comparison } = v1.data;
    assert.ok(comparison);
    const functional = runOf(comparison.other);
    const twins = new Twins(comparison, [v1, functional]);
    for (const node of v1.graph.nodes.filter(({ op }) => /^(Switch|Merge|Enter|Exit)$/.test(op))) {
      ++tally.primitives;
      if (twins.of(node).length > 0) ++tally.paired;
    }
    for (const step of v1.replay.steps.filter(({ isDead }) => !isDead)) {
      if (!step.node || !/^(Mul|AddV2|Sub|Sin|Cos|Tanh|Less)$/.test(step.node.op)) continue;
      const twin = twins.firingFor(step, functional.replay);
      ++tally.firings;
      if (!twin) continue;
      ++tally.matched;
      assert.equal(twin.outputs[0]?.text, step.outputs[0]?.text, `${seed}: ${step.node.name}`);
    }
  }
  assert.ok(tally.paired > 0.95 * tally.primitives && tally.matched > 0.95 * tally.firings);
});
