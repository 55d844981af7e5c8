// What happened in a step, in words.

import { CONTROL, elided, isTwoWay } from "./data.js";
import { html } from "./dom.js";

/** @import { Edge, GraphNode, Rule, Value } from "./data.js" */
/** @import { Iteration, Replay, Step, Token } from "./replay.js" */
/** @typedef {(Node | string)[]} Words */

/**
 * A template whose parts may be elements, or other Words.
 * @param {TemplateStringsArray} texts
 * @param {(Words | Node | string | number)[]} parts
 * @returns {Words}
 */
export function say(texts, ...parts) {
  return texts.flatMap((text, i) => {
    const part = parts[i] ?? [];
    return [text, typeof part === "number" ? String(part) : part].flat();
  });
}

/** @param {GraphNode} node */
export function nodeName(node) {
  return html("code", { title: node.name }, node.label);
}

/**
 * "x", "x:1" or "^x", for the output that an edge comes from.
 * @param {Edge} edge
 */
export function sourceName({ from, port }) {
  const hasPort = port > 0 || (port === 0 && from.rule === "switch");
  const text = (port === CONTROL ? "^" : "") + from.label + (hasPort ? `:${port}` : "");
  return html("code", { title: from.name }, text);
}

/** @param {Iteration} iteration */
export function frameName({ frame }) {
  return html("code", { title: frame.label }, elided(frame.label, 28));
}

/** @param {Value | undefined} value */
function shown(value) {
  return html("b", { title: value?.text ?? "" }, value?.brief ?? "a dead token");
}

/**
 * "a", "a and b" or "a, b and c"; a long list is cut short.
 * @param {Node[]} items
 * @returns {Words}
 */
export function listed(items, conjunction = "and") {
  const parts = items.length > 4 ? [...items.slice(0, 3), `${items.length - 3} more`] : items;
  const gapBefore = (/** @type {number} */ i) => (i < parts.length - 1 ? ", " : ` ${conjunction} `);
  return parts.flatMap((part, i) => (i === 0 ? [part] : [gapBefore(i), part]));
}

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

/** @typedef {(step: Step, node: GraphNode) => Words} Predicate What is said after a node's name. */

/** @type {Predicate} */
function computes(step, node) {
  const operands = operandsOf(step).map((token) => shown(token.value));
  const takes = operands.length > 0 ? say`takes ${listed(operands)}, and ` : [];
  if (step.outputs.length === 0) return say`${takes}is done.`;
  const op = node.label.includes(node.op) ? "" : `(${node.op}) `;
  return say`${op}${takes}gives ${listed(step.outputs.map(shown))}.`;
}

/** @type {Predicate} */
function switches(step, node) {
  const port = step.outputs.findIndex(Boolean);
  const value = shown(step.outputs[port]);
  return isTwoWay(node)
    ? say`sends ${value} to its ${String(port === 1)} side, and a dead token to the other.`
    : say`sends ${value} to side ${port}, and dead tokens to the others.`;
}

/** @type {Predicate} */
function merges(step) {
  const live = operandsOf(step).find((token) => !token.isDead);
  const source = live ? say` from ${sourceName(live.edge)}` : [];
  return say`passes on ${shown(step.outputs[0])}${source}, its one live input.`;
}

/** @type {Predicate} */
function enters(step, node) {
  const where = node.rule === "enter" ? "iteration 0" : "every iteration";
  const frame = html("code", {}, elided(node.box.label, 28));
  return say`takes ${shown(step.outputs[0])} into ${where} of frame ${frame}.`;
}

/** @type {Predicate} */
function iterates({ outputs, iteration, sentTo }) {
  const [value, next] = [shown(outputs[0]), iteration.number + 1];
  return sentTo
    ? say`carries ${value} to iteration ${next}.`
    : say`holds ${value} until there is room for iteration ${next}.`;
}

/** @type {Partial<Record<Rule, Predicate>>} */
const WHEN_LIVE = {
  input: ({ outputs }) => say`is fed ${shown(outputs[0])}.`,
  constant: ({ outputs }) => say`gives the constant ${shown(outputs[0])}.`,
  switch: switches,
  merge: merges,
  header: merges,
  enter: enters,
  constantEnter: enters,
  next: iterates,
  exit: ({ outputs, iteration }) =>
    say`takes ${shown(outputs[0])} out of frame ${frameName(iteration)}.`,
  loopCond: ({ outputs }) =>
    say`is ${shown(outputs[0])}, so the loop ${outputs[0]?.brief === "true" ? "goes on" : "ends"}.`,
  trigger: () => say`has heard from all its inputs, and is live whether or not they are.`,
};

/** @param {Step} step */
function afterDeath({ node, sentTo }) {
  if (node?.rule === "next") return " The token is dropped, and opens no iteration.";
  if (node?.rule !== "exit") return "";
  return sentTo ? " It never was live, so a dead token leaves." : " Nothing leaves the frame.";
}

/** @type {Predicate} */
function dies(step, node) {
  if (node.rule === "merge") return say`is dead because all its inputs are dead.`;
  const dead = step.taken.filter((token) => token.isDead);
  const cause = dead.find((token) => !token.edge.from.host) ?? dead.at(0);
  const because = cause ? say` because its input ${sourceName(cause.edge)} is dead` : [];
  return say`is dead${because}.${afterDeath(step)}`;
}

/**
 * @param {Step} step
 * @returns {Words}
 */
export function sentenceFor(step) {
  const { node } = step;
  if (step.failure) return node ? say`${nodeName(node)} fails.` : say`The run fails.`;
  if (!node) return say`Nothing has fired yet. Step forward to follow the tokens.`;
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
  if (node?.tie && node.rule === "header") {
    remarks.push(say`It carries the gradient of the forward Switch ${nodeName(node.tie)}. `);
  }
  for (const { node: starved, iteration, lacks } of step.starved.slice(0, 1)) {
    const missing = listed(lacks.map(sourceName));
    remarks.push(
      say`${nodeName(starved)} starved in iteration ${iteration.number}: ${missing} never came. `,
    );
  }
  for (const ended of step.closed.slice(-2)) {
    remarks.push(say`Iteration ${ended.number} of ${frameName(ended)} ends. `);
  }
  for (const begun of step.opened) {
    remarks.push(say`Iteration ${begun.number} of ${frameName(begun)} opens. `);
  }
  if (step === replay.last && !step.failure) {
    remarks.push(replay.isCut ? say`The recording is cut here.` : say`The run is complete.`);
  }
  return remarks.flat();
}
