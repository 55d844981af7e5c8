// The events of a run, as steps and tokens. Each token and iteration knows the steps that it lasts
// for, so any step can be shown without going through those before it.

import { CONTROL, entry, groupBy, isEnter, isMerge } from "./data.js";

/** @import { Box, Data, Edge, Graph, GraphNode, IterationEvent, NodeEvent } from "./data.js" */
/** @import { PieceData, Value } from "./data.js" */

/**
 * @typedef {{born: number, gone: number}} Life The first step at which a thing is there, and the
 *   first at which it no longer is.
 *
 * @typedef {Life & {parent: Iteration | null, frame: Box, number: number}} Iteration The root,
 *   which is outside all loops, has no parent.
 *
 * @typedef {Life & {edge: Edge, iteration: Iteration, isDead: boolean, value?: Value,
 *   sender?: Step}} Token Its sender is missing if that was not recorded.
 *
 * @typedef {{kind: PieceData["kind"], subject?: GraphNode, made?: GraphNode, added: GraphNode[]}} Piece
 *
 * @typedef {object} Step A firing, and all that follows from it before the next; or else a
 *   piece of a gradient that is being built.
 * @property {number} number A firing that is no step of its own has that of the step before it.
 * @property {GraphNode | null} node Null for the start, and for a failure that blames no node.
 * @property {Iteration} iteration
 * @property {boolean} isDead
 * @property {(Value | undefined)[]} outputs
 * @property {Token[]} taken
 * @property {number | null} sentAt The step in which its tokens are first sent; null if none is.
 * @property {GraphNode[]} deadExits The Exits that send dead tokens now, as their frames end.
 * @property {Iteration[]} opened
 * @property {Iteration[]} closed
 * @property {Waiting[]} starved Those that still waited when their iterations closed. A failure has
 *   the first of the run, which is likely to be its cause.
 * @property {string} [failure]
 * @property {Piece} [piece]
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
   * The firings whose tokens may yet be sent, by iteration; see #senderOf().
   * @type {Map<Iteration, Map<GraphNode, Step>>}
   */
  #senders = new Map();
  /** @type {Map<GraphNode, Step[]>} With the firings before the first step that still matter. */
  stepsByNode = new Map();

  /**
   * @param {Data} data
   * @param {Graph} graph
   */
  constructor(data, graph) {
    this.hasRun = data.events !== undefined;
    this.isCut = data.isCut ?? false;
    this.skipped = data.skipped ?? 0;
    for (const [around, box, number] of data.iterations ?? [[-1, 0, 0]]) {
      const parent = this.iterations[around] ?? null;
      const born = parent ? Infinity : 0;
      this.iterations.push({ parent, frame: graph.boxes[box], number, born, gone: Infinity });
    }
    const start = newStep(0, null, this.iterations[0]);
    this.steps.push(start);
    for (const event of data.earlier ?? []) this.#addEvent(event, data, graph, false);
    Object.assign(start, { opened: [], deadExits: [] });
    for (const event of data.events ?? []) this.#addEvent(event, data, graph, true);
    if (data.failure) this.#addFailure(data.failure, graph);
    if (data.construction) this.#addPieces(data.construction, graph);
  }

  get last() {
    return this.steps[this.steps.length - 1];
  }

  /** @param {GraphNode} node */
  firingsOf(node) {
    return this.stepsByNode.get(node) ?? [];
  }

  /**
   * @param {IterationEvent | NodeEvent} event
   * @param {Data} data
   * @param {Graph} graph
   * @param {boolean} isShown Whether it comes after the start.
   */
  #addEvent(event, { values = [] }, graph, isShown) {
    const iteration = this.iterations[event[1]];
    if (event.length === 2)
      return event[0] === "b" ? this.#open(iteration) : this.#close(iteration);
    const [node, isDead] = [graph.nodes[event[2]], event[3] === 1];
    const outputs = event[4].map((value) => values[value]);
    if (event[0] === "s") return this.#send(node, iteration, isDead, outputs);

    // A folded constant is not drawn, so its firing is no step.
    const isStep = isShown && !node.host;
    const firing = newStep(this.last.number + Number(isStep), node, iteration);
    if (isStep) this.steps.push(firing);
    if (!node.host) entry(this.stepsByNode, node, () => []).push(firing);
    Object.assign(firing, { isDead, outputs, taken: this.#take(node, iteration) });
    const isForParent = node.rule === "exit" || node.rule === "next";
    const filed = (isForParent && iteration.parent) || iteration;
    entry(this.#senders, filed, () => new Map()).set(node, firing);
  }

  /**
   * The firing that a node's tokens for an iteration come from. An Enter fires outside the frame
   * that it sends to. An Exit or a NextIteration may send after its own iteration has ended, so its
   * latest firing is filed under the iteration around.
   * @param {GraphNode} node
   * @param {Iteration} to
   */
  #senderOf(node, to) {
    const isFromParent = isEnter(node) || node.rule === "next";
    return this.#senders.get((isFromParent && to.parent) || to)?.get(node);
  }

  /**
   * @param {NonNullable<Data["failure"]>} failure
   * @param {Graph} graph
   */
  #addFailure({ node, iteration, message }, graph) {
    const starved = this.steps.flatMap((step) => step.starved).slice(0, 1);
    const step = newStep(this.steps.length, graph.nodes[node] ?? null, this.iterations[iteration]);
    this.steps.push(Object.assign(step, { failure: message, starved }));
    if (step.node) entry(this.stepsByNode, step.node, () => []).push(step);
  }

  /**
   * @param {PieceData[]} pieces The first is the forward graph, which is the start.
   * @param {Graph} graph
   */
  #addPieces(pieces, { nodes }) {
    this.steps = pieces.map(({ kind, subject, made, added: ids }, number) => {
      const added = ids.map((id) => nodes[id]).filter((node) => !node.host);
      const shown = number > 0 ? (nodes[made] ?? added.at(-1) ?? null) : null;
      const piece = { kind, subject: nodes[subject], made: nodes[made], added };
      return { ...newStep(number, shown, this.iterations[0]), piece };
    });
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
    const sender = this.#senderOf(node, iteration);
    if (sender) sender.sentAt ??= this.last.number;
    if (node.rule === "exit" && !outputs[0]) this.last.deadExits.push(node);
    const held = entry(this.#held, iteration, () => new Map());
    for (const edge of node.outputs) {
      const value = outputs[edge.port];
      const isDead = edge.port === CONTROL ? isNodeDead : !value;
      const queue = entry(held, edge.to, () => []);
      // A Merge that has fired drops what comes later.
      const born = this.last.number;
      const gone = queue ? Infinity : born + 1;
      const token = { edge, iteration, isDead, value, sender, born, gone };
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
    this.#senders.delete(iteration);
  }

  /**
   * The tokens that are on their edges after a step, oldest first.
   * @param {Step} step
   */
  tokensAt(step) {
    return this.tokens.filter((token) => isThereAt(token, step));
  }

  /**
   * The iteration that the picture shows of each frame: the step's own, or else the oldest that is
   * open within the one shown of the frame around it.
   * @param {Step} step
   */
  focusAt(step) {
    const focus = new Map(nestOf(step.iteration).map((own) => [own.frame, own]));
    // Each iteration is listed after its parent.
    for (const iteration of this.iterations) {
      const { parent, frame } = iteration;
      const isInFocus = !parent || focus.get(parent.frame) === parent;
      if (isInFocus && !focus.has(frame) && isThereAt(iteration, step)) focus.set(frame, iteration);
    }
    return focus;
  }

  /**
   * The next or the last iteration of the innermost loop that has one; or else the nearest of any
   * loop. Iterations overlap in time, so it also keeps to their order in the program, and can never
   * lead round in a circle.
   * @param {Step} step
   * @param {1 | -1} direction
   */
  iterationBeside(step, direction) {
    const begun = this.iterations.filter(({ parent, born }) => parent && born < Infinity);
    const neighbours = nestOf(step.iteration).flatMap(({ parent, frame, number }) =>
      begun.filter(
        (i) => i.parent === parent && i.frame === frame && i.number === number + direction,
      ),
    );
    if (neighbours.length > 0) return neighbours.at(-1);
    const order = inProgramOrder(
      groupBy(begun, ({ parent }) => parent),
      this.iterations[0],
    );
    const here = order.indexOf(step.iteration);
    const [before, after] =
      here < 0 ? [order, order] : [order.slice(0, here), order.slice(here + 1)];
    const onward = new Set(direction > 0 ? after : before);
    return direction > 0
      ? begun.find((i) => onward.has(i) && i.born >= step.number)
      : begun.findLast((i) => onward.has(i) && i.gone <= step.number);
  }

  /**
   * Tells whether a node has fired dead, by this step, in an iteration that is in focus.
   * @param {GraphNode} node
   * @param {Step} step
   * @param {Map<Box, Iteration>} focus
   */
  isDeadAt(node, step, focus) {
    return this.firingsOf(node).some(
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
    const firing = this.firingsOf(node).find((other) => other.iteration === iteration);
    return firing !== undefined && !firing.failure && firing.number <= step.number;
  }
}

/**
 * @param {number} number
 * @param {GraphNode | null} node
 * @param {Iteration} iteration
 * @returns {Step}
 */
function newStep(number, node, iteration) {
  const firing = { isDead: false, outputs: [], taken: [], sentAt: null };
  return { number, node, iteration, ...firing, deadExits: [], opened: [], closed: [], starved: [] };
}

/**
 * The iterations within one, as a sequential program would run them.
 * @param {Map<Iteration | null, Iteration[]>} byParent
 * @param {Iteration} around
 * @returns {Iteration[]}
 */
function inProgramOrder(byParent, around) {
  const instances = groupBy(byParent.get(around) ?? [], ({ frame }) => frame);
  return [...instances.values()].flat().flatMap((i) => [i, ...inProgramOrder(byParent, i)]);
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
