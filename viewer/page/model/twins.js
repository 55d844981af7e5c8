// Which nodes, and which firings, correspond in two runs that are shown side by side.

import { entry, isEnter } from "./data.js";
import { nestOf } from "./replay.js";

/** @import { ComparisonData, Graph, GraphNode } from "./data.js" */
/** @import { Replay, Step } from "./replay.js" */

export class Twins {
  /** @type {Map<GraphNode, GraphNode[]>} */
  #nodes = new Map();
  /** @type {Map<GraphNode, Map<string, Step>>} Filled as it is needed. */
  #firings = new Map();

  /**
   * @param {ComparisonData} data
   * @param {{graph: Graph, replay: Replay}[]} sides
   */
  constructor({ twins, difference, disagreement }, sides) {
    for (const ids of twins) {
      const [a, b] = ids.map((id, side) => sides[side].graph.nodes[id]);
      if ([a, b].some(({ caller, host }) => caller && host)) continue;
      entry(this.#nodes, a, () => []).push(b);
      entry(this.#nodes, b, () => []).push(a);
    }
    this.disagreement = disagreement;
    this.fault = difference?.fault ?? "";
    /** The node of the first run at which that is. */
    this.differing = difference && sides[0].graph.nodes[difference.nodes[0]];
    /** The first firing in each run whose outputs differ; empty if none was recorded. */
    this.difference = (difference?.nodes ?? []).flatMap((id, side) => {
      const { graph, replay } = sides[side];
      const node = graph.nodes[id];
      // A folded constant has no step, so the first to show its value is its consumer's.
      return this.#firingOf(node.host ?? node, difference?.tag.join() ?? "", replay) ?? [];
    });
  }

  /** @param {GraphNode} node */
  of(node) {
    return this.#nodes.get(node) ?? [];
  }

  /**
   * The firing in the other run that does what this one does, in the same iteration.
   * @param {Step} step
   * @param {Replay} other
   */
  firingFor(step, other) {
    if (!step.node) return step.number === 0 ? other.steps[0] : undefined;
    const [left, right] = this.difference;
    if (right && (step === left || step === right)) return step === left ? right : left;
    const moment = momentOf(step);
    // An If or a While fires at its end, and so cannot stand for what leads into it.
    const leadsIn = isEnter(step.node) || step.node.rule === "switch";
    const found = this.of(step.node)
      .filter(({ rule }) => !(leadsIn && rule === "call"))
      .flatMap((twin) => this.#firingOf(twin, moment, other) ?? [])
      // A dead Exit of the v1 form is not the end of its loop, which is when the While fires.
      .filter(({ node, isDead }) => isDead === step.isDead || node?.op === step.node?.op)
      .sort((a, b) => a.number - b.number);
    // An argument stands for an Enter, a Merge and a Switch, of which the last brings it its value.
    return /^(call|argument|result)$/.test(step.node.rule) ? found.at(-1) : found.at(0);
  }

  /**
   * Where the other run is to stand at a step. If that has no twin, it is at the twin of the nearest
   * step in the same iteration; or else, of the last step before that has one.
   * @param {Step} step
   * @param {Replay} own
   * @param {Replay} other
   */
  stepBeside(step, own, other) {
    if (step === own.last && step.number > 0) return this.firingFor(step, other) ?? other.last;
    const before = own.steps.slice(0, step.number + 1).reverse();
    const after = own.steps.slice(step.number + 1, step.iteration.gone + 1);
    const moment = nestOf(step.iteration)
      .map(({ number }) => number)
      .join();
    const isNear = (/** @type {Step} */ near) =>
      near === step || (near.iteration === step.iteration && momentOf(near) === moment);
    const nearest = step.iteration.parent ? [...before, ...after].filter(isNear) : [];
    for (const candidate of [...nearest, ...before]) {
      const twin = this.firingFor(candidate, other);
      if (twin) return twin;
    }
    return other.steps[0];
  }

  /**
   * @param {GraphNode} node
   * @param {string} moment
   * @param {Replay} replay
   */
  #firingOf(node, moment, replay) {
    // An Exit fires many times for one moment, and its live firing is the one that counts.
    const index = () => {
      const firings = replay
        .firingsOf(node)
        .toSorted((a, b) => Number(b.isDead) - Number(a.isDead));
      return new Map(firings.map((firing) => [momentOf(firing), firing]));
    };
    const firing = entry(this.#firings, node, index).get(moment);
    return firing && replay.steps[firing.number] === firing ? firing : undefined;
  }
}

/**
 * The iteration of each loop that a firing belongs to. An Enter's is the one that it starts, and an
 * Exit's the one that it leaves to.
 * @param {Step} firing
 */
function momentOf({ node, iteration }) {
  const numbers = nestOf(iteration).map(({ number }) => number);
  if (node && isEnter(node)) numbers.push(0);
  if (node?.rule === "exit") numbers.pop();
  return numbers.join();
}
