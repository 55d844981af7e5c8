// The lists on which a loop saves values for its gradient, found from their pushes and pops.

import { groupBy } from "./data.js";

/** @import { Edge, Graph, GraphNode, Value } from "./data.js" */
/** @import { Replay, Step } from "./replay.js" */

/** @typedef {{saved: Edge, nodes: GraphNode[]}} History What is pushed, and the push and pops. */

const PUSH = "TensorListPushBack";
const POP = "TensorListPopBack";
const PASSES_ITS_INPUT = /^(Identity|Enter|Exit|Switch|_SwitchN|Merge|NextIteration)$/;

/**
 * @param {Graph} graph
 * @returns {History[]}
 */
export function findHistories(graph) {
  const pops = groupBy(
    graph.nodes.filter((node) => node.op === POP),
    (pop) => pushBefore(pop.inputs[0]),
  );
  return graph.nodes
    .filter((node) => node.op === PUSH)
    .map((push) => ({ saved: push.inputs[1], nodes: [push, ...(pops.get(push) ?? [])] }));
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
 * The list as the last push or pop up to a step left it, and the step at which that was.
 * @param {History} history
 * @param {Replay} replay
 * @param {Step} step
 * @returns {{list?: Value, changed: number}}
 */
export function historyAt(history, replay, step) {
  const changes = history.nodes.flatMap(
    (node) =>
      replay.stepsByNode
        .get(node)
        ?.findLast((change) => change.number <= step.number && change.outputs[0]) ?? [],
  );
  const [last] = changes.sort((a, b) => b.number - a.number);
  return { list: last?.outputs[0], changed: last?.number ?? -1 };
}
