// Each form of sentence that the narration has, with what must be so for it to be true. In a
// pattern, "@" stands for a name or a value, and a number for itself.

import assert from "node:assert/strict";

/** @import { Name } from "../model/words.js" */
/** @import { Firing, Ledger } from "./ledger.js" */

/**
 * @typedef {object} Facts
 * @property {Ledger} ledger
 * @property {Firing} firing
 * @property {Name[]} names Those in the sentence, in order.
 * @property {string[]} parts What the pattern's groups matched.
 *
 * @typedef {[RegExp, (facts: Facts) => void]} Claim
 */

/**
 * Checks that a value is printed as the run had it, or else says that it is rounded, and is near.
 * @param {Facts} facts
 * @param {Name} name
 * @param {number} position
 */
function assertShows({ ledger }, { text, title }, position) {
  if (position < 0) return assert.equal(text, "a dead token");
  assert.equal(title, ledger.data.values?.[position].text);
  if (!/^≈?\[?-?\d/.test(text)) return;
  const [shown, real] = [text.replace("≈", ""), title.split(" = ")[1]].map((list) =>
    list.replace(/[[\]]/g, "").split(", ").map(Number),
  );
  if (!text.startsWith("≈")) return assert.deepEqual(shown, real);
  assert.notDeepEqual(shown, real);
  shown.forEach((x, i) => assert.ok(Math.abs(x - real[i]) <= 1e-3 * Math.abs(x)));
}

/**
 * @param {Facts} facts
 * @param {string} rule
 */
function assertRule({ ledger, firing }, rule) {
  assert.equal(ledger.data.nodes[firing.node].rule, rule);
}

/**
 * A claim that a node of some rule is live, and gives the first value that is named.
 * @param {RegExp} pattern
 * @param {string} rule
 * @param {(facts: Facts) => void} more
 * @returns {Claim}
 */
function giving(pattern, rule, more = () => {}) {
  return [
    pattern,
    (facts) => {
      assertRule(facts, rule);
      assert.ok(!facts.firing.isDead);
      assertShows(facts, facts.names[1], facts.firing.outputs[0]);
      more(facts);
    },
  ];
}

/** @param {Facts} facts */
function dataInputs({ ledger, firing }) {
  return ledger.inputsOf(firing).flatMap((token) => (token && token.port >= 0 ? token : []));
}

/** @param {Facts} facts */
function checkComputation(facts) {
  const [takes = "", gives = ""] = facts.parts;
  const values = facts.names.slice(1);
  const lists = [dataInputs(facts).map(({ value }) => value), facts.firing.outputs];
  for (const [i, list] of [takes, gives].entries()) {
    const named = values.splice(0, list.split("@").length - 1);
    assert.equal(named.length + Number(/(\d+) more/.exec(list)?.[1] ?? 0), lists[i].length);
    named.forEach((name, j) => assertShows(facts, name, lists[i][j]));
  }
  assert.ok(!facts.firing.isDead);
  checkComparison(facts);
}

/**
 * A comparison of two numbers must come out as it says, on the numbers as they are printed.
 * @param {Facts} facts
 */
function checkComparison({ ledger, firing, names }) {
  const [a, b] = names.slice(1).map(({ text }) => Number(text.replace("≈", "")));
  const outcomes = {
    Less: a < b,
    LessEqual: a <= b,
    Greater: a > b,
    GreaterEqual: a >= b,
    Equal: a === b,
  };
  const outcome = new Map(Object.entries(outcomes)).get(ledger.data.nodes[firing.node].op);
  if (outcome !== undefined && !Number.isNaN(a + b)) assert.equal(names[3].text, `${outcome}`);
}

/** @param {Facts} facts */
function checkSwitch(facts) {
  const port = facts.parts[0] === "true" ? 1 : Number(facts.parts[0]) || 0;
  assertRule(facts, "switch");
  assertShows(facts, facts.names[1], dataInputs(facts)[0].value);
  facts.firing.outputs.forEach((value, i) => assert.equal(value >= 0, i === port));
}

/**
 * @param {Facts} facts
 * @param {number} iteration
 * @returns {"now" | "later" | "never"} When the node's tokens are sent to that iteration.
 */
function whenSent({ ledger, firing }, iteration) {
  const sent = ledger.find("s", firing.node, iteration);
  return !sent || sent.at < firing.at ? "never" : sent.at < firing.until ? "now" : "later";
}

/**
 * @param {Facts} facts
 * @returns {"now" | "later" | "never"} When a dead token leaves by this Exit.
 */
function whenDeadLeaves(facts) {
  const { ledger, firing } = facts;
  assertRule(facts, "exit");
  const { parent } = ledger.placeOf(firing.iteration);
  const isLive = (ledger.find("s", firing.node, parent)?.event[4][0] ?? -1) >= 0;
  return isLive ? "never" : whenSent(facts, parent);
}

/** @param {Facts} facts */
function assertNamesOwnFrame({ ledger, firing, names }) {
  assert.equal(names[2].title, ledger.data.boxes[ledger.data.nodes[firing.node].box].label);
}

/** @param {Facts} facts */
function checkCause({ ledger, firing, names: [cause, predicate, ...rest], parts }) {
  assert.ok(firing.isDead);
  const id = cause.node?.id ?? -1;
  const tagOf = (/** @type {number} */ at) => {
    const numbers = [];
    for (; at > 0; at = ledger.placeOf(at).parent) numbers.unshift(ledger.placeOf(at).number);
    return numbers.join("›");
  };
  const tag = parts[2] ?? (parts[1] ? "" : tagOf(firing.iteration));
  const iterations = [...(ledger.data.iterations ?? []).keys()].filter((i) => tagOf(i) === tag);
  const [chosen] = iterations.flatMap((i) => ledger.find("f", id, i) ?? []);
  const port = /true/.test(parts[0]) ? 1 : Number(/\d+/.exec(parts[0])?.[0] ?? 0);
  assert.ok(chosen.at < firing.at && chosen.event[4][port] >= 0);
  const [, test] = ledger.inputsOf({ node: id, iteration: chosen.event[1], at: chosen.at });
  assert.equal(predicate.node?.id, test?.from);
  assert.equal(rest.at(-1)?.title, ledger.data.values?.[test?.value ?? -1].text);
  // One of the sides that it did not choose leads here.
  const upstream = new Set([firing.node]);
  let isFound = false;
  for (const node of upstream) {
    for (const [from, side] of ledger.data.nodes[node].inputs) {
      isFound ||= from === id && side >= 0 && side !== port;
      upstream.add(from);
    }
  }
  assert.ok(isFound);
}

/** @type {Claim[]} */
export const CLAIMS = [
  giving(/^@ is fed @\./, "input"),
  giving(/^@ gives the constant @\./, "constant"),
  giving(/^@ is given @\./, "argument"),
  giving(/^@ returns @\./, "result"),
  giving(/^@ takes @ into iteration 0 of frame @\./, "enter", assertNamesOwnFrame),
  giving(/^@ takes @ into every iteration of frame @\./, "constantEnter", assertNamesOwnFrame),
  giving(/^@ takes @ out of frame @\./, "exit", (facts) => {
    assertNamesOwnFrame(facts);
    assert.equal(whenSent(facts, facts.ledger.placeOf(facts.firing.iteration).parent), "now");
  }),
  giving(
    /^@ (carries|holds) @ (?:to|until there is room for) iteration (\d+)\./,
    "next",
    (facts) => {
      const next = facts.ledger.after(facts.firing.iteration);
      assert.equal(facts.ledger.placeOf(next).number, Number(facts.parts[1]));
      assert.equal(whenSent(facts, next), facts.parts[0] === "carries" ? "now" : "later");
    },
  ),
  giving(/^@ is @(?:, so the loop (goes on|ends))?\./, "loopCond", ({ ledger, firing, parts }) => {
    if (parts[0]) assert.equal(ledger.after(firing.iteration) >= 0, parts[0] === "goes on");
  }),
  [/^@ sends @ to its (true|false) side, and a dead token to the other\./, checkSwitch],
  [/^@ sends @ to side (\d+), and dead tokens to the others\./, checkSwitch],
  [
    /^@ passes on @ from @, its one live input\./,
    (facts) => {
      const live = dataInputs(facts).filter(({ isDead }) => !isDead);
      assert.deepEqual(
        live.map(({ from }) => from),
        [facts.names[2].node?.id],
      );
      assertShows(facts, facts.names[1], live[0].value);
    },
  ],
  [/^@ (?:\(\w+\) )?(?:takes ([@\w, ]+?), and )?(?:gives ([@\w, ]+)|is done)\./, checkComputation],
  [/^@ has heard from all its inputs, [^.]*\./, (facts) => assertRule(facts, "trigger")],
  [
    /^@ is dead because its input @ is dead\./,
    ({ ledger, firing, names }) => {
      const dead = ledger.inputsOf(firing).filter((token) => token?.isDead);
      assert.ok(firing.isDead && dead.some((token) => token?.from === names[1].node?.id));
    },
  ],
  [
    /^@ is dead because all its (data )?inputs are dead\./,
    ({ ledger, firing, parts }) => {
      const tokens = ledger.inputsOf(firing).filter((token) => !parts[0] || token?.port !== -1);
      assert.ok(firing.isDead && tokens.every((token) => token?.isDead));
    },
  ],
  [
    /^The token is dropped, and opens no iteration\./,
    (facts) => assert.equal(whenSent(facts, facts.ledger.after(facts.firing.iteration)), "never"),
  ],
  [/^It drops the token\./, (facts) => assert.equal(whenDeadLeaves(facts), "never")],
  [
    /^It never was live, so a dead token leaves\./,
    (facts) => assert.equal(whenDeadLeaves(facts), "now"),
  ],
  [
    /^It is never live, so a dead token will leave when the frame ends\./,
    (facts) => assert.equal(whenDeadLeaves(facts), "later"),
  ],
  [
    /^The Switch @ chose (its \w+ side|side \d+)( outside all loops| in iteration ([\d›]+))?, because its predicate @(?: \(from @\))? was @\./,
    checkCause,
  ],
  [
    /^No live token came to [@\w, ]+, so a dead one leaves the frame\./,
    ({ ledger, firing, names }) => {
      const sent = ledger.events.slice(firing.at, firing.until).filter(([kind]) => kind === "s");
      for (const { node } of names) {
        assert.equal(node?.rule, "exit");
        assert.ok(sent.some((event) => event[2] === node.id && event[4]?.[0] === -1));
      }
    },
  ],
  [
    /^Iteration (\d+) of @ (opens|ends)\./,
    ({ ledger, firing, names, parts }) => {
      const kind = parts[1] === "opens" ? "b" : "e";
      assert.ok(ledger.hasIterationEvent(firing, kind, names[0].title, Number(parts[0])));
    },
  ],
  [
    /^It carries the gradient of the forward Switch @\./,
    ({ ledger, firing, names }) =>
      assert.equal(ledger.data.nodes[firing.node].tie, names[0].node?.id),
  ],
  [/^The run is complete\./, ({ firing }) => assert.equal(firing.until, Infinity)],
];
