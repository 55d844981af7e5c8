// The sizes of nodes and tokens, and where wires meet a node.

import { CONTROL, elided, entry, groupBy, isFoldable, isTwoWay } from "../model/data.js";
import { ruler } from "../picture/dom.js";
import { largest, newCell, xOf } from "./grid.js";
import { tagOf } from "../model/replay.js";

/** @import { Box, Edge, GraphNode } from "../model/data.js" */
/** @import { Cell, Link, Port } from "./grid.js" */
/** @import { Replay, Token } from "../model/replay.js" */

/**
 * @typedef {object} Shape A node or a box, as the box around it sees it.
 * @property {Cell} cell
 * @property {Map<Edge, Port>} inlets
 * @property {Map<Edge, Port>} outlets
 * @property {Port[]} [sides] The false and true outlets of a Switch.
 *
 * @typedef {{port: Port, room: number}} Berth
 */

const NODE_HEIGHT = 24;
const STACKED_HEIGHT = 36;
export const TOKEN_HEIGHT = 16;
/** From the top of a node to the middle of a token that waits at it. */
export const TOKEN_RISE = 13;
const NODE_PADDING = 9;
const SIDE_WIDTH = 15;
const COMMUTATIVE = /^(Add|AddV2|AddN|Mul|LogicalAnd|LogicalOr|Maximum|Minimum|Equal|NoOp)$/;

/** @param {Box} box */
export function titleOf(box) {
  const kind =
    box.op.replace(/^Stateless|^(Stateful)?Partitioned/, "") ||
    (box.kind === "frame" ? "frame" : "");
  // A call of a function by its own name may have a very long op.
  return `${elided(kind, 16)} ${elided(box.label, 36)}`.trim();
}

/**
 * What follows the title of a box that is folded.
 * @param {Box} box
 */
export function sizeOf({ nodes }) {
  return nodes.length === 1 ? "1 node" : `${nodes.length.toLocaleString("en")} nodes`;
}

/** @param {Token} token */
export function textOf({ isDead, value, edge }) {
  if (isDead) return "dead";
  return edge.port === CONTROL ? "go" : (value?.brief ?? "");
}

/** @param {Edge} edge */
export function outputOf({ from, port }) {
  return `${from.id}:${port}`;
}

/** Measures in the fonts that style.css gives each kind of text. */
export class Shaper {
  label = remembering(ruler("600 13px"));
  caption = remembering(ruler("12px"));
  small = remembering(ruler("600 11px"));
  /** Whether a node's caption goes under its title, which makes the picture narrower and taller. */
  isStacked = false;
  /** @type {Map<Edge, number>} The width of the widest token on each edge. */
  #rooms = new Map();

  /** @param {Replay} replay */
  constructor(replay) {
    for (const token of replay.tokens) {
      const { tag, text } = this.tokenWidths(token);
      this.#rooms.set(token.edge, Math.max(this.#rooms.get(token.edge) ?? 0, tag + text));
    }
    const longest = `iteration ${largest(replay.iterations, (i) => i.number)}0`;
    this.iterationWidth = replay.hasRun ? this.caption(longest) : 0;
  }

  /**
   * A node's title, and its caption: its op, unless the title says that, and any constants.
   * @param {GraphNode} node
   */
  wordsOn({ label, op, rule, constant, inputs }) {
    if (rule === "constant") return { title: label, caption: constant };
    const isSplit = this.isStacked && label.endsWith(`/${op}`);
    const title = isSplit ? label.slice(0, label.lastIndexOf("/")) : label;
    const operands = inputs.filter(({ port }) => port !== CONTROL).map(({ from }) => from);
    const shown = operands.map((from) => (from.host ? from.constant : "·"));
    const parts = [
      isSplit || !title.includes(op) ? op : "",
      operands.some((from) => from.host) ? `(${shown.join(", ")})` : "",
      rule === "constantEnter" ? " ∞" : "",
    ];
    return { title, caption: parts.join("") };
  }

  /** @param {Token} token */
  tokenWidths(token) {
    const tag = tagOf(token.iteration);
    return { tag: tag ? this.small(tag) + 9 : 0, text: this.small(textOf(token)) + 11 };
  }

  /** @param {Box} box */
  titleWidth(box) {
    const counter = box.kind === "frame" ? 10 + this.iterationWidth : 0;
    return this.label(titleOf(box)) + (isFoldable(box) ? 16 : 0) + counter;
  }

  /**
   * @param {GraphNode} node
   * @param {Edge[]} inputs Those of its edges that are drawn.
   * @param {Edge[]} outputs
   * @returns {Shape}
   */
  ofNode(node, inputs, outputs) {
    const { title, caption } = this.wordsOn(node);
    const [first, second] = [this.label(title), caption ? 5 + this.caption(caption) : 0];
    const isStacked = this.isStacked && caption !== "";
    const text = isStacked ? Math.max(first, second) : first + second;
    const cell = newCell({
      kind: "thing",
      width: text + 2 * (isTwoWay(node) ? SIDE_WIDTH + 4 : NODE_PADDING),
      height: isStacked ? STACKED_HEIGHT : NODE_HEIGHT,
      pin: node.rule === "enter" ? "top" : node.rule === "exit" ? "bottom" : null,
    });
    const isLoose = (node.rule !== "ordinary" && node.rule !== "call") || COMMUTATIVE.test(node.op);
    const shape = this.#withPorts(cell, inputs, outputs, isLoose);
    return isTwoWay(node) ? withSides(shape) : shape;
  }

  /**
   * @param {Box} box
   * @param {Edge[]} inputs
   * @param {Edge[]} outputs
   */
  ofFolded(box, inputs, outputs) {
    const note = Math.max(
      this.caption(sizeOf(box)),
      box.kind === "frame" ? this.iterationWidth : 0,
    );
    const cell = newCell({
      kind: "thing",
      width: Math.max(this.label(titleOf(box)), note) + 40,
      height: 40,
    });
    return this.#withPorts(cell, inputs, outputs, true);
  }

  /**
   * Widens a cell until each input has room for its tokens.
   * @param {Cell} cell
   * @param {Edge[]} inputs
   * @param {Edge[]} outputs
   * @param {boolean} isLoose Whether the order of the inputs may be changed.
   * @returns {Shape}
   */
  #withPorts(cell, inputs, outputs, isLoose) {
    const groups = [...groupBy(outputs, outputOf).values()].sort((a, b) => a[0].port - b[0].port);
    const tops = inputs.map((edge) => {
      return { port: { cell, dx: 0, isLoose }, room: (this.#rooms.get(edge) ?? 12) + 4 };
    });
    const bottoms = groups.map(() => ({ port: { cell, dx: 0, isLoose: true }, room: 18 }));
    cell.width = Math.max(cell.width, roomFor(tops), roomFor(bottoms));
    cell.headroom = inputs.length > 0 ? TOKEN_RISE + TOKEN_HEIGHT / 2 - 1 : 6;
    lineUp(tops);
    lineUp(bottoms);
    cell.sortPorts = () => {
      if (isLoose) lineUp(sortedByFarEnds(tops, cell.above));
      lineUp(sortedByFarEnds(bottoms, cell.below));
    };
    return {
      cell,
      inlets: new Map(inputs.map((edge, i) => [edge, tops[i].port])),
      outlets: new Map(groups.flatMap((edges, i) => edges.map((edge) => [edge, bottoms[i].port]))),
    };
  }
}

/**
 * Moves the outlets of a Switch to its two ends, where they are marked F and T.
 * @param {Shape} shape
 * @returns {Shape}
 */
function withSides(shape) {
  const { cell, outlets } = shape;
  const reach = cell.width / 2 - SIDE_WIDTH / 2 - 2;
  const sides = [-reach, reach].map((dx) => ({ cell, dx, isLoose: true }));
  for (const edge of outlets.keys()) if (edge.port !== CONTROL) outlets.set(edge, sides[edge.port]);
  const sortOthers = cell.sortPorts;
  cell.sortPorts = () => {
    sortOthers?.();
    const [ofFalse, ofTrue] = sides.map((side) => farEnd(side, cell.below) ?? cell.x);
    [sides[0].dx, sides[1].dx] = ofFalse <= ofTrue ? [-reach, reach] : [reach, -reach];
  };
  return { ...shape, sides };
}

/** @param {Berth[]} berths */
function roomFor(berths) {
  return berths.reduce((sum, { room }) => sum + room, 0);
}

/**
 * Sets ports side by side, about the middle of their cell.
 * @param {Berth[]} berths
 */
function lineUp(berths) {
  let left = -roomFor(berths) / 2;
  for (const { port, room } of berths) {
    port.dx = left + room / 2;
    left += room;
  }
}

/**
 * The mean x of the other ends of a port's links, if it has any.
 * @param {Port} port
 * @param {Link[]} links
 */
function farEnd(port, links) {
  const ends = links.flatMap(({ upper, lower }) => {
    return upper === port ? xOf(lower) : lower === port ? xOf(upper) : [];
  });
  return ends.length > 0 ? ends.reduce((a, b) => a + b) / ends.length : undefined;
}

/**
 * @param {Berth[]} berths
 * @param {Link[]} links
 */
function sortedByFarEnds(berths, links) {
  if (berths.length < 2) return berths;
  const keyed = berths.map((berth) => ({ berth, key: farEnd(berth.port, links) ?? 0 }));
  return keyed.sort((a, b) => a.key - b.key).map(({ berth }) => berth);
}

/** @param {(text: string) => number} measure */
function remembering(measure) {
  /** @type {Map<string, number>} */
  const known = new Map();
  return (/** @type {string} */ text) => entry(known, text, () => measure(text));
}
