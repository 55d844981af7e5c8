// The events of a run, as steps and tokens. Each token and iteration knows the steps that it lasts
// for, so any step can be shown without going through those before it.

import { CONTROL, entry, groupBy, isMerge } from "./data.js";

/** @import { Box, Data, Edge, Graph, GraphNode, NodeEvent, Value } from "./data.js" */

/**
 * @typedef {{born: number, gone: number}} Life The first step at which a thing is there, and the
 *   first at which it no longer is.
 *
 * @typedef {Life & {parent: Iteration | null, frame: Box, number: number}} Iteration The root,
 *   which is outside all loops, has no parent.
 *
 * @typedef {Life & {edge: Edge, iteration: Iteration, isDead: boolean, value?: Value}} Token
 *
 * @typedef {object} Step A firing, and all that follows from it before the next.
 * @property {number} number
 * @property {GraphNode | null} node Null for the start, and for a failure that blames no node.
 * @property {Iteration} iteration
 * @property {boolean} isDead
 * @property {(Value | undefined)[]} outputs
 * @property {Token[]} taken
 * @property {Iteration | null} sentTo Null if its tokens were dropped, or have to wait.
 * @property {Iteration[]} opened
 * @property {Iteration[]} closed
 * @property {Waiting[]} starved Those that still waited when their iterations closed. A failure has
 *   the first of the run, which is likely to be its cause.
 * @property {string} [failure]
 *
 * @typedef {{node: GraphNode, iteration: Iteration, lacks: Edge[]}} Waiting
 */

export class Replay {
  /** @type {Iteration[]} */
  iterations = [];
  /** @type {Token[]} */
  tokens = [];
  /** @type {Step[]} */
  steps = [];
  /**
   * The tokens that each node holds in each open iteration; null once it has fired.
   * @type {Map<Iteration, Map<GraphNode, Token[] | null>>}
   */
  #held = new Map();

  /**
   * @param {Data} data
   * @param {Graph} graph
   */
  constructor(data, graph) {
    this.isCut = data.isCut;
    for (const [around, box, number] of data.iterations) {
      const parent = this.iterations[around] ?? null;
      const born = parent ? Infinity : 0;
      this.iterations.push({ parent, frame: graph.boxes[box], number, born, gone: Infinity });
    }
    this.#addStep(null, this.iterations[0]);
    for (const event of data.events) {
      const iteration = this.iterations[event[1]];
      if (event.length === 5) this.#addNodeEvent(event, graph.nodes[event[2]], data.values);
      else if (event[0] === "b") this.#open(iteration);
      else this.#close(iteration);
    }
    if (data.failure) {
      const { node, iteration, message } = data.failure;
      const starved = this.steps.flatMap((step) => step.starved).slice(0, 1);
      const step = this.#addStep(graph.nodes[node] ?? null, this.iterations[iteration]);
      Object.assign(step, { failure: message, starved });
    }
    this.stepsByNode = groupBy(this.steps, (step) => step.node);
  }

  get last() {
    return this.steps[this.steps.length - 1];
  }

  /**
   * @param {GraphNode | null} node
   * @param {Iteration} iteration
   */
  #addStep(node, iteration) {
    /** @type {Step} */
    const step = {
      number: this.steps.length,
      node,
      iteration,
      isDead: false,
      outputs: [],
      taken: [],
      sentTo: null,
      opened: [],
      closed: [],
      starved: [],
    };
    this.steps.push(step);
    return step;
  }

  /**
   * @param {NodeEvent} event
   * @param {GraphNode} node
   * @param {Value[]} values
   */
  #addNodeEvent([kind, index, , dead, ports], node, values) {
    const iteration = this.iterations[index];
    const outputs = ports.map((value) => (value < 0 ? undefined : values[value]));
    if (kind === "s") {
      this.#send(node, iteration, dead === 1, outputs);
      return;
    }
    // A folded constant is not drawn, so its firing is no step.
    if (node.host) {
      this.#take(node, iteration);
      return;
    }
    const step = Object.assign(this.#addStep(node, iteration), { isDead: dead === 1, outputs });
    step.taken = this.#take(node, iteration);
  }

  /**
   * @param {GraphNode} node
   * @param {Iteration} iteration
   */
  #take(node, iteration) {
    const held = entry(this.#held, iteration, () => new Map());
    const tokens = held.get(node) ?? [];
    held.set(node, null);
    for (const token of tokens) token.gone = this.last.number;
    return tokens;
  }

  /**
   * @param {GraphNode} node
   * @param {Iteration} iteration
   * @param {boolean} isNodeDead
   * @param {(Value | undefined)[]} outputs
   */
  #send(node, iteration, isNodeDead, outputs) {
    if (this.last.node === node) this.last.sentTo ??= iteration;
    const held = entry(this.#held, iteration, () => new Map());
    for (const edge of node.outputs) {
      const value = outputs[edge.port];
      const isDead = edge.port === CONTROL ? isNodeDead : !value;
      const queue = entry(held, edge.to, () => []);
      // A Merge that has fired drops what comes later.
      const born = this.last.number;
      const token = { edge, iteration, isDead, value, born, gone: queue ? Infinity : born + 1 };
      queue?.push(token);
      this.tokens.push(token);
    }
  }

  /** @param {Iteration} iteration */
  #open(iteration) {
    iteration.born = this.last.number;
    this.last.opened.push(iteration);
  }

  /** @param {Iteration} iteration */
  #close(iteration) {
    iteration.gone = this.last.number;
    this.last.closed.push(iteration);
    for (const [node, tokens] of this.#held.get(iteration) ?? []) {
      for (const token of tokens ?? []) token.gone = this.last.number;
      const lacks = lackedBy(node, tokens ?? []);
      if (lacks.length > 0) this.last.starved.push({ node, iteration, lacks });
    }
    this.#held.delete(iteration);
  }

  /**
   * The tokens that are on their edges after a step, oldest first.
   * @param {Step} step
   */
  tokensAt(step) {
    return this.tokens.filter((token) => isThereAt(token, step));
  }

  /**
   * The iteration that the picture shows of each frame: the step's own, or else the oldest open.
   * @param {Step} step
   */
  focusAt(step) {
    const open = this.iterations.filter((iteration) => isThereAt(iteration, step)).reverse();
    return new Map([...open, ...nestOf(step.iteration)].map((i) => [i.frame, i]));
  }

  /**
   * Tells whether a node has fired dead, by this step, in an iteration that is in focus.
   * @param {GraphNode} node
   * @param {Step} step
   * @param {Map<Box, Iteration>} focus
   */
  isDeadAt(node, step, focus) {
    return (this.stepsByNode.get(node) ?? []).some(
      ({ isDead, number, iteration }) =>
        isDead && number <= step.number && focus.get(iteration.frame) === iteration,
    );
  }

  /**
   * The nodes that hold a token and need another, each in the oldest iteration in which it does.
   * Those that have waited least come first.
   * @param {Step} step
   * @returns {Waiting[]}
   */
  waitingAt(step) {
    const byNode = groupBy(this.tokensAt(step), (token) => token.edge.to);
    const waiting = [...byNode].flatMap(([node, tokens]) => {
      const isWaiting = (/** @type {[Iteration, Token[]]} */ [iteration, held]) =>
        lackedBy(node, held).length > 0 && !this.#hasFired(node, iteration, step);
      const oldest = [...groupBy(tokens, (token) => token.iteration)].find(isWaiting);
      if (!oldest) return [];
      const [iteration, held] = oldest;
      return { node, iteration, lacks: lackedBy(node, held), since: held[held.length - 1].born };
    });
    return waiting.sort((a, b) => b.since - a.since);
  }

  /**
   * @param {GraphNode} node
   * @param {Iteration} iteration
   * @param {Step} step
   */
  #hasFired(node, iteration, step) {
    const firing = this.stepsByNode.get(node)?.find((other) => other.iteration === iteration);
    return firing !== undefined && !firing.failure && firing.number <= step.number;
  }
}

/**
 * What a node waits for: nothing, until it holds a token that is drawn.
 * @param {GraphNode} node
 * @param {Token[]} held
 */
function lackedBy(node, held) {
  if (held.every(({ edge }) => edge.from.host)) return [];
  const arrived = new Set(held.map((token) => token.edge));
  const missing = node.inputs.filter((edge) => !arrived.has(edge) && !edge.from.host);
  // A loop's header gets just one data token in each iteration.
  const isDecided =
    isMerge(node) &&
    held.some(({ edge, isDead }) => edge.port !== CONTROL && (!isDead || node.rule === "header"));
  return isDecided ? missing.filter((edge) => edge.port === CONTROL) : missing;
}

/**
 * @param {Life} life
 * @param {Step} step
 */
export function isThereAt(life, step) {
  return life.born <= step.number && step.number < life.gone;
}

/**
 * An iteration and those around it, outermost first, without the root.
 * @param {Iteration} iteration
 */
export function nestOf(iteration) {
  const nest = [];
  for (let at = iteration; at.parent; at = at.parent) nest.unshift(at);
  return nest;
}

/**
 * "1›2" for iteration 2 of a loop that is inside iteration 1 of another; empty for the root.
 * @param {Iteration} iteration
 */
export function tagOf(iteration) {
  return nestOf(iteration)
    .map(({ number }) => number)
    .join("›");
}
