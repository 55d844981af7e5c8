// What happened in a step, in words.

import { deadInputOf, switchThatKilled } from "./causes.js";
import { CONTROL, frameAround, isTwoWay } from "./data.js";
import { tagOf } from "./replay.js";
import { frameName, listed, nodeName, say, sourceName, valueName } from "./words.js";

/** @import { GraphNode, Rule, Value } from "./data.js" */
/** @import { Iteration, Replay, Step, Token } from "./replay.js" */
/** @import { Words } from "./words.js" */

/**
 * The data tokens that a step took, in the order of its node's inputs.
 * @param {Step} step
 */
function operandsOf({ node, taken }) {
  const byEdge = new Map(taken.map((token) => [token.edge, token]));
  return (node?.inputs ?? [])
    .filter((edge) => edge.port !== CONTROL)
    .flatMap((edge) => byEdge.get(edge) ?? []);
}

/**
 * Tells whether rounding would make nonsense of a step, as in "takes 1 and 1, and gives 1e-09".
 * That is so if it decides something, or if it has different values that would read the same.
 * @param {(Value | undefined)[]} inputs
 * @param {(Value | undefined)[]} outputs
 */
function hingesOnDigits(inputs, outputs) {
  const values = [...inputs, ...outputs];
  return (
    outputs.some((value) => /^(bool|u?int)/.test(value?.text ?? "")) ||
    values.some((a) => values.some((b) => a?.brief === b?.brief && a?.exact !== b?.exact))
  );
}

/** @typedef {(step: Step, node: GraphNode) => Words} Predicate What is said after a node's name. */

/** @type {Predicate} */
function computes(step, node) {
  const inputs = operandsOf(step).map((token) => token.value);
  const isExact = hingesOnDigits(inputs, step.outputs);
  const [operands, results] = [inputs, step.outputs].map((values) =>
    values.map((value) => valueName(value, isExact)),
  );
  const takes = operands.length > 0 ? say`takes ${listed(operands)}, and ` : [];
  if (step.outputs.length === 0) return say`${takes}is done.`;
  const op = node.label.includes(node.op) ? "" : `(${node.op}) `;
  return say`${op}${takes}gives ${listed(results)}.`;
}

/** @type {Predicate} */
function switches(step, node) {
  const port = step.outputs.findIndex(Boolean);
  const value = valueName(step.outputs[port]);
  return isTwoWay(node)
    ? say`sends ${value} to its ${String(port === 1)} side, and a dead token to the other.`
    : say`sends ${value} to side ${port}, and dead tokens to the others.`;
}

/** @type {Predicate} */
function merges(step) {
  const live = operandsOf(step).find((token) => !token.isDead);
  const source = live ? say` from ${sourceName(live.edge)}` : [];
  return say`passes on ${valueName(step.outputs[0])}${source}, its one live input.`;
}

/** @type {Predicate} */
function enters(step, node) {
  const where = node.rule === "enter" ? "iteration 0" : "every iteration";
  const frame = frameName(frameAround(node.box) ?? node.box);
  return say`takes ${valueName(step.outputs[0])} into ${where} of frame ${frame}.`;
}

/** @type {Predicate} */
function iterates({ number, outputs, iteration, sentAt }) {
  const [value, next] = [valueName(outputs[0]), iteration.number + 1];
  return sentAt === number
    ? say`carries ${value} to iteration ${next}.`
    : say`holds ${value} until there is room for iteration ${next}.`;
}

/** @type {Predicate} */
function decides({ outputs: [value] }, node) {
  // Nothing makes a loop end on false, but for the way that its Exits are wired.
  const ports = node.outputs.flatMap(({ to }) => to.outputs).filter(({ to }) => to.rule === "exit");
  if (ports.length === 0 || ports.some(({ port }) => port !== 0))
    return say`is ${valueName(value)}.`;
  return say`is ${valueName(value)}, so the loop ${value?.brief === "true" ? "goes on" : "ends"}.`;
}

/** @type {Partial<Record<Rule, Predicate>>} */
const WHEN_LIVE = {
  input: ({ outputs }) => say`is fed ${valueName(outputs[0])}.`,
  argument: ({ outputs }) => say`is given ${valueName(outputs[0])}.`,
  result: ({ outputs }) => say`returns ${valueName(outputs[0])}.`,
  constant: ({ outputs }) => say`gives the constant ${valueName(outputs[0])}.`,
  switch: switches,
  merge: merges,
  header: merges,
  enter: enters,
  constantEnter: enters,
  next: iterates,
  exit: ({ outputs, iteration }) =>
    say`takes ${valueName(outputs[0])} out of frame ${frameName(iteration.frame)}.`,
  loopCond: decides,
  trigger: () => say`has heard from all its inputs, and is live whether or not they are.`,
};

/** @param {Step} step */
function afterDeath({ node, number, sentAt }) {
  if (node?.rule === "next") return " The token is dropped, and opens no iteration.";
  if (node?.rule !== "exit") return "";
  if (sentAt === null) return " It drops the token.";
  return sentAt === number
    ? " It never was live, so a dead token leaves."
    : " It is never live, so a dead token will leave when the frame ends.";
}

/** @type {Predicate} */
function dies(step, node) {
  if (node.rule === "merge") {
    const kind = node.inputs.some(({ port }) => port === CONTROL) ? "data " : "";
    return say`is dead because all its ${kind}inputs are dead.`;
  }
  const cause = deadInputOf(step);
  const because = cause ? say` because its input ${sourceName(cause.edge)} is dead` : [];
  return say`is dead${because}.${afterDeath(step)}`;
}

/** @param {Replay} replay */
function opening({ hasRun, skipped }) {
  if (!hasRun) return say`This graph has not been run. Select a node to see its inputs.`;
  if (skipped === 0) return say`Nothing has fired yet. Step forward to follow the tokens.`;
  return say`The recording starts here, after ${skipped.toLocaleString("en")} firings.`;
}

/**
 * Which Switch made a token dead, and on what predicate. Empty if that was not recorded.
 * @param {Token | undefined} token
 * @returns {Words}
 */
export function whyDead(token) {
  const cause = token && switchThatKilled(token);
  if (!cause) return [];
  const { firing, node, predicate, origin } = cause;
  const port = firing.outputs.findIndex(Boolean);
  const side = isTwoWay(node) ? `its ${port === 1} side` : `side ${port}`;
  const test = sourceName(predicate.edge, predicate.sender);
  const from = origin === predicate ? [] : say` (from ${sourceName(origin.edge, origin.sender)})`;
  const where = firing.iteration === token.iteration ? "" : whereIs(firing.iteration);
  return say`The Switch ${nodeName(node, firing)} chose ${side}${where}, because its predicate ${test}${from} was ${valueName(predicate.value)}.`;
}

/** @param {Iteration} iteration */
function whereIs(iteration) {
  return iteration.parent ? ` in iteration ${tagOf(iteration)}` : " outside all loops";
}

/**
 * @param {Step} step
 * @param {Replay} replay
 * @returns {Words}
 */
export function sentenceFor(step, replay) {
  const { node } = step;
  if (step.failure) return node ? say`${nodeName(node)} fails.` : say`The run fails.`;
  if (!node) return opening(replay);
  const predicate = step.isDead ? dies : (WHEN_LIVE[node.rule] ?? computes);
  return say`${nodeName(node)} ${predicate(step, node)}`;
}

/**
 * What else there is to say: of the switch map, of iterations, and of the end.
 * @param {Step} step
 * @param {Replay} replay
 * @returns {Words}
 */
export function remarksOn(step, replay) {
  const { node } = step;
  const remarks = [];
  const why = step.isDead ? whyDead(deadInputOf(step)) : [];
  if (why.length > 0) remarks.push(say`${why} `);
  if (node?.tie && node.rule === "header") {
    remarks.push(say`It carries the gradient of the forward Switch ${nodeName(node.tie)}. `);
  }
  for (const { node: starved, iteration, lacks } of step.starved.slice(0, 1)) {
    const missing = listed(lacks.map((edge) => sourceName(edge)));
    remarks.push(
      say`${nodeName(starved)} starved in iteration ${iteration.number}: ${missing} never came. `,
    );
  }
  for (const ended of step.closed.slice(-2)) {
    remarks.push(say`Iteration ${ended.number} of ${frameName(ended.frame)} ends. `);
  }
  if (step.deadExits.length > 0) {
    const exits = listed(step.deadExits.map((exit) => nodeName(exit)));
    remarks.push(say`No live token came to ${exits}, so a dead one leaves the frame. `);
  }
  for (const begun of step.opened) {
    remarks.push(say`Iteration ${begun.number} of ${frameName(begun.frame)} opens. `);
  }
  if (step === replay.last && replay.hasRun && !step.failure) {
    remarks.push(replay.isCut ? say`The recording is cut here.` : say`The run is complete.`);
  }
  return remarks.flat();
}
