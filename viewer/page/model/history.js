// The lists on which a loop saves values for its gradient, found from their pushes and pops. A
// gradient that TensorFlow built may have stacks instead.

import { groupBy } from "./data.js";

/** @import { Edge, Graph, GraphNode } from "./data.js" */
/** @import { Replay, Step } from "./replay.js" */

/**
 * @typedef {{saved: Edge, nodes: GraphNode[]}} History What is pushed, and the push and pops.
 * @typedef {{size: number, items: string[], changed: number}} Contents Its length, its last few
 *   elements, and the step that left it so.
 */

const PUSH = "TensorListPushBack";
const POP = "TensorListPopBack";
const STACK_PUSH = "StackPushV2";
const STACK_POP = "StackPopV2";
const MOST_ITEMS = 6;
const PASSES_ITS_INPUT = /^(Identity|Enter|Exit|Switch|_SwitchN|Merge|NextIteration)$/;

/**
 * @param {Graph} graph
 * @returns {History[]}
 */
export function findHistories(graph) {
  const withOp = (/** @type {string} */ op) => graph.nodes.filter((node) => node.op === op);
  const listPops = groupBy(withOp(POP), (pop) => pushBefore(pop.inputs[0]));
  const stackPops = groupBy(withOp(STACK_POP), stackOf);
  return [...withOp(PUSH), ...withOp(STACK_PUSH)].map((push) => {
    const pops = push.op === PUSH ? listPops.get(push) : stackPops.get(stackOf(push));
    return { saved: push.inputs[1], nodes: [push, ...(pops ?? [])] };
  });
}

/**
 * The node that makes the stack of a push or a pop.
 * @param {GraphNode} user
 */
function stackOf(user) {
  let node = user.inputs[0].from;
  while (node.op !== "Merge" && PASSES_ITS_INPUT.test(node.op)) node = node.inputs[0].from;
  return node;
}

/**
 * The nearest push that the list on an edge has come from. The list of an inner loop comes by way
 * of the outer loop's, as an element.
 * @param {Edge} list
 * @returns {GraphNode | undefined}
 */
function pushBefore(list) {
  const edges = new Set([list]);
  for (const { from, port } of edges) {
    if (from.op === PUSH) return from;
    if (from.op === POP && port === 1) {
      const outer = pushBefore(from.inputs[0]);
      return outer && pushBefore(outer.inputs[1]);
    }
    if (!PASSES_ITS_INPUT.test(from.op)) continue;
    for (const edge of from.inputs.slice(0, from.op === "Merge" ? undefined : 1)) edges.add(edge);
  }
  return undefined;
}

/**
 * @param {History} history
 * @param {Replay} replay
 * @param {Step} step
 * @returns {Contents | null} Null if the recording starts too late to tell.
 */
export function historyAt({ nodes }, replay, step) {
  const changes = nodes
    .flatMap((node) => replay.firingsOf(node))
    .filter(({ number, outputs }) => number <= step.number && outputs[0])
    .sort((a, b) => a.number - b.number);
  const last = changes.at(-1);
  if (replay.skipped > 0 && (!last || nodes[0].op !== PUSH)) return null;
  const { size = 0, items = [] } =
    nodes[0].op === PUSH ? (last?.outputs[0] ?? {}) : stackAfter(changes);
  return { size, items, changed: last?.number ?? -1 };
}

/**
 * A list is a value, but what a stack holds has to be worked out.
 * @param {Step[]} changes
 */
function stackAfter(changes) {
  const stack = [];
  for (const { node, outputs } of changes) {
    if (node?.op === STACK_PUSH) stack.push(outputs[0]?.brief ?? "");
    else stack.pop();
  }
  return { size: stack.length, items: stack.slice(-MOST_ITEMS) };
}
