// Where everything goes. Each box is laid out alone, innermost first, and is then one cell of the
// box around it. An edge is a wire in each box that it passes through.

import { boxesAround, CALL, entry, groupBy } from "../model/data.js";
import { Grid, largest, newCell, xOf } from "./grid.js";
import { outputOf } from "./shapes.js";

/** @import { Box, Edge, Graph, GraphNode } from "../model/data.js" */
/** @import { Cell, Port, Wire } from "./grid.js" */
/** @import { Shape, Shaper } from "./shapes.js" */

/**
 * @typedef {GraphNode | Box} Thing
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Rectangle
 * @typedef {{edge: Edge, box: Box, from: Thing | null, to: Thing | null, wire?: Wire}} Leg An edge
 *   within one box. Null stands for the box's border.
 */

export const TITLE_HEIGHT = 22;
const BOX_PADDING = 12;
/**
 * A screen is wide, so a gradient goes beside its forward half and not under it.
 * @type {Partial<Record<Box["kind"], number>>}
 */
const SIDES = { forward: -1, backward: 1 };

export class Layout {
  /** @type {Map<Thing, Rectangle>} All that is drawn, with each box before what is in it. */
  places = new Map();
  /** @type {Map<Edge, Point[]>} Edges that are drawn as one have the same array. */
  routes = new Map();
  /** @type {Map<Box, number>} How far from a box's left its title starts. */
  indents = new Map();
  /** @type {Map<Thing, Shape>} */
  shapes = new Map();

  /** @type {Map<GraphNode, Thing[]>} */
  #paths = new Map();
  #shaper;
  #folded;

  /**
   * @param {Graph} graph
   * @param {Shaper} shaper
   * @param {Set<Box>} folded
   */
  constructor(graph, shaper, folded) {
    this.#shaper = shaper;
    this.#folded = new Set(folded);
    const nodes = graph.nodes.filter((node) => !node.host);
    const edges = nodes.flatMap((node) => node.inputs).filter((edge) => !edge.from.host);
    const bundles = this.#bundlesOf([...edges, ...nodes.flatMap(callEdgeTo)]);
    const journeys = bundles.map(([edge]) => this.#legsOf(edge));

    /** @type {Map<Thing, Set<Thing>>} */
    const members = new Map([[graph.boxes[0], new Set()]]);
    for (const path of nodes.map((node) => this.pathTo(node))) {
      path.slice(1).forEach((thing, i) => entry(members, path[i], () => new Set()).add(thing));
    }
    this.#shapeLeaves(
      nodes,
      bundles.map(([edge]) => edge),
    );
    const open = graph.boxes.filter((box) => members.has(box));
    const legs = groupBy(journeys.flat(), (leg) => leg.box);
    for (const box of [...open].reverse()) {
      this.#shapeBox(box, [...(members.get(box) ?? [])], legs.get(box) ?? []);
    }

    const { width, height } = this.#shapeOf(graph.boxes[0]).cell;
    this.whole = { x: 0, y: 0, width, height };
    this.places.set(graph.boxes[0], this.whole);
    for (const box of open) this.#placeInside(box, members.get(box) ?? []);
    for (const [i, bundle] of bundles.entries()) {
      const route = this.#routeOf(journeys[i]);
      for (const edge of bundle) this.routes.set(edge, route);
    }
  }

  /**
   * Groups the edges that can be seen. A folded box has just one to or from each other thing.
   * @param {Edge[]} edges
   */
  #bundlesOf(edges) {
    return [...groupBy(edges, (edge) => this.standIn(edge.from))]
      .flatMap(([from, leaving]) =>
        [...groupBy(leaving, (edge) => this.standIn(edge.to))].flatMap(([to, parallel]) => {
          if (from === to) return [];
          if (isBox(from)) return [parallel];
          return isBox(to)
            ? [...groupBy(parallel, outputOf).values()]
            : parallel.map((edge) => [edge]);
        }),
      )
      .sort(([a], [b]) => a.to.id - b.to.id || a.to.inputs.indexOf(a) - b.to.inputs.indexOf(b));
  }

  /**
   * What stands for a node: itself, its host, or the folded box that hides it.
   * @param {GraphNode} node
   */
  standIn(node) {
    const path = this.pathTo(node.host ?? node);
    return path[path.length - 1];
  }

  /** @param {Thing} thing */
  placeOf(thing) {
    return /** @type {Rectangle} */ (this.places.get(thing));
  }

  /** @param {Thing} thing */
  #shapeOf(thing) {
    return /** @type {Shape} */ (this.shapes.get(thing));
  }

  /**
   * The boxes around a node and then the node, as far as they are drawn.
   * @param {GraphNode} node
   * @returns {Thing[]}
   */
  pathTo(node) {
    return entry(this.#paths, node, () => {
      const boxes = boxesAround(node.box);
      const hidden = boxes.findIndex((box) => this.#folded.has(box));
      return hidden < 0 ? [...boxes, node] : boxes.slice(0, hidden + 1);
    });
  }

  /**
   * Out of the boxes around the source, and into those around the target.
   * @param {Edge} edge
   * @returns {Leg[]}
   */
  #legsOf(edge) {
    const [up, down] = [this.pathTo(edge.from), this.pathTo(edge.to)];
    const fork = up.findIndex((thing, i) => thing !== down[i]);
    const leg = (/** @type {Thing} */ box, /** @type {Pick<Leg, "from" | "to">} */ ends) => {
      return { edge, box: /** @type {Box} */ (box), ...ends };
    };
    const leaving = up.slice(fork + 1).map((from, i) => leg(up[fork + i], { from, to: null }));
    const entering = down.slice(fork + 1).map((to, i) => leg(down[fork + i], { from: null, to }));
    const across = leg(up[fork - 1], { from: up[fork], to: down[fork] });
    return [...leaving.reverse(), across, ...entering];
  }

  /**
   * @param {GraphNode[]} nodes
   * @param {Edge[]} edges
   */
  #shapeLeaves(nodes, edges) {
    const arriving = groupBy(edges, (edge) => this.standIn(edge.to));
    const leaving = groupBy(edges, (edge) => this.standIn(edge.from));
    for (const thing of new Set(nodes.map((node) => this.standIn(node)))) {
      const [inputs, outputs] = [arriving.get(thing) ?? [], leaving.get(thing) ?? []];
      const shape = isBox(thing)
        ? this.#shaper.ofFolded(thing, inputs, outputs)
        : this.#shaper.ofNode(thing, inputs, outputs);
      this.shapes.set(thing, shape);
    }
  }

  /**
   * @param {Box} box
   * @param {Thing[]} members
   * @param {Leg[]} legs
   */
  #shapeBox(box, members, legs) {
    const [entries, exits] = [new Border(), new Border()];
    const wires = legs.map((leg) => {
      const { edge, from, to } = leg;
      leg.wire = {
        from: (from && this.#shapeOf(from).outlets.get(edge)) ?? entries.portFor(edge),
        to: (to && this.#shapeOf(to).inlets.get(edge)) ?? exits.portFor(edge),
        isBack: edge.from.rule === "next" || isAcrossHalves(leg),
        hops: [],
      };
      return leg.wire;
    });
    const things = members.map((thing) => this.#shapeOf(thing).cell);
    const top = box.parent ? TITLE_HEIGHT - 4 : 0;
    const grid = new Grid({ entries: entries.cells, things, exits: exits.cells }, wires, top);

    const title = box.parent ? this.#shaper.titleWidth(box) : 0;
    const { left, right, titleLeft } = boundsOf(grid.cells, entries.cells, title);
    for (const cell of grid.cells) cell.x -= left;
    this.indents.set(box, titleLeft - left);
    const size = { width: right - left, height: grid.height + 4, headroom: 4 };
    const cell = newCell({ kind: "thing", side: SIDES[box.kind] ?? 0, ...size });
    this.shapes.set(box, { cell, inlets: entries.seenOn(cell), outlets: exits.seenOn(cell) });
  }

  /**
   * @param {Box} box
   * @param {Iterable<Thing>} members
   */
  #placeInside(box, members) {
    const origin = this.placeOf(box);
    for (const thing of members) {
      const { x, y, width, height } = this.#shapeOf(thing).cell;
      this.places.set(thing, { x: origin.x + x - width / 2, y: origin.y + y, width, height });
    }
  }

  /**
   * The ends of an edge, and the ends of its hops. Between those it is vertical.
   * @param {Leg[]} legs
   * @returns {Point[]}
   */
  #routeOf(legs) {
    return legs.flatMap(({ box, wire }, number) => {
      const { from, to, hops } = /** @type {Wire} */ (wire);
      const origin = this.placeOf(box);
      const at = (/** @type {Port} */ port, /** @type {number} */ y) => {
        return { x: origin.x + xOf(port), y: origin.y + y };
      };
      return [
        ...(number === 0 ? [at(from, from.cell.y + from.cell.height)] : []),
        ...hops.flatMap((hop) => [at(hop.from, hop.y), at(hop.to, hop.y)]),
        ...(number === legs.length - 1 ? [at(to, to.cell.y)] : []),
      ];
    });
  }
}

/**
 * The arguments of a function come from its op. Those of a While's body are drawn from the result
 * of its condition, which decides on that call.
 * @param {GraphNode} node
 * @returns {Edge[]}
 */
function callEdgeTo(node) {
  const { rule, caller } = node;
  if (rule !== "argument" || !caller) return [];
  const isTest = (/** @type {GraphNode} */ other) =>
    other.caller === caller && other.rule === "result" && other.box.label === "cond";
  const test = node.box.label === "body" ? node.box.parent?.nodes.find(isTest) : undefined;
  return [{ from: test ?? caller, port: CALL, to: node }];
}

/** The lanes that cross the top or the bottom of a box: one for each output that is passed. */
class Border {
  /** @type {Map<string, Port>} */
  #byOutput = new Map();
  /** @type {Map<Edge, Port>} */
  #byEdge = new Map();

  get cells() {
    return [...this.#byOutput.values()].map((port) => port.cell);
  }

  /** @param {Edge} edge */
  portFor(edge) {
    const port = entry(this.#byOutput, outputOf(edge), () => ({ cell: newCell({}), dx: 0 }));
    this.#byEdge.set(edge, port);
    return port;
  }

  /**
   * The lanes as ports of the box's own cell.
   * @param {Cell} cell
   */
  seenOn(cell) {
    const inner = [...this.#byOutput.values()];
    const outer = new Map(inner.map((port) => [port, { cell, dx: xOf(port) - cell.width / 2 }]));
    return new Map([...this.#byEdge].map(([edge, port]) => [edge, outer.get(port) ?? port]));
  }
}

/**
 * The sides of a box, which has its title in the first gap between entries that is wide enough.
 * @param {Cell[]} cells
 * @param {Cell[]} entries
 * @param {number} titleWidth
 */
function boundsOf(cells, entries, titleWidth) {
  const left = -largest(cells, ({ x, width }) => width / 2 - x, cells.length > 0 ? -Infinity : 0);
  const right = largest(cells, ({ x, width }) => x + width / 2, left);
  const posts = entries.map(({ x }) => x).sort((a, b) => a - b);
  const starts = [left, ...posts.map((x) => x + BOX_PADDING)];
  const ends = [...posts.map((x) => x - BOX_PADDING), right];
  const spare = starts.map((start, i) => ends[i] - start - titleWidth);
  let gap = spare.findIndex((room) => room >= 0);
  if (gap < 0) gap = spare[0] >= spare[posts.length] - 2 * BOX_PADDING ? 0 : posts.length;
  const titleLeft = starts[gap] + (gap === 0 ? Math.min(spare[0], 0) : 0);
  return {
    left: Math.min(left, titleLeft) - BOX_PADDING,
    right: Math.max(right, titleLeft + titleWidth) + BOX_PADDING,
    titleLeft,
  };
}

/** @param {Leg} leg */
function isAcrossHalves({ from, to }) {
  return [from, to].every((end) => end && isBox(end) && end.kind in SIDES);
}

/**
 * @param {Thing} thing
 * @returns {thing is Box}
 */
export function isBox(thing) {
  return "kind" in thing;
}
