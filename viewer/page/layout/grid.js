// The layout of one box, in the manner of Sugiyama: its cells go in rows, so that wires lead down;
// a wire gets a lane in each row that it passes; each row is ordered and spaced; and wires move
// sideways only between the rows, on tracks.

import { entry } from "../model/data.js";
import { orderRows } from "./ordering.js";
import { assignRows } from "./ranking.js";
import { spaceRows } from "./spacing.js";
import { straightenRows } from "./straightening.js";
import { assignTracks } from "./tracks.js";

/**
 * @typedef {object} Cell
 * @property {"thing" | "lane" | "turn"} kind A turn takes no room and is not drawn. It keeps the
 *   lanes of a wire that leads up near that wire's ends.
 * @property {number} width
 * @property {number} height
 * @property {number} headroom What must stay clear above it, for tokens.
 * @property {"top" | "bottom" | null} pin
 * @property {number} side Negative keeps it to the left of its row, and positive to the right.
 * @property {number} row
 * @property {number} place Its position in its row.
 * @property {number} x Of its middle.
 * @property {number} y Of its top.
 * @property {Link[]} above
 * @property {Link[]} below
 * @property {() => void} [sortPorts] Rearranges its loose ports, by where their wires go.
 *
 * @typedef {{cell: Cell, dx: number, isLoose?: boolean}} Port
 * @typedef {{upper: Port, lower: Port}} Link Joins a row to the next.
 * @typedef {{from: Port, to: Port, y: number, kind: "down" | "under" | "over"}} Hop A sideways
 *   move. One that goes under or over a row turns the wire round.
 * @typedef {{from: Port, to: Port, isBack: boolean, hops: Hop[]}} Wire
 */

const LANE_WIDTH = 2;
/** Past this many lanes in a box, its longest wires go straight over whatever is in their way. */
const MOST_LANES = 60_000;

/**
 * @param {Partial<Cell>} settings
 * @returns {Cell}
 */
export function newCell(settings) {
  const size = { width: LANE_WIDTH, height: 0, headroom: 0 };
  const position = { pin: null, side: 0, row: 0, place: 0, x: 0, y: 0 };
  return { kind: "lane", ...size, ...position, above: [], below: [], ...settings };
}

/** @param {Port} port */
export function xOf(port) {
  return port.cell.x + port.dx;
}

export class Grid {
  /** @type {Cell[][]} The first and last rows hold the lanes that cross the box's borders. */
  #rows = [];
  /** @type {Hop[][]} Those under each row. */
  #hops = [];
  /** @type {Map<Port, Map<string, Port>>} The wires from one port share their lanes. */
  #lanes = new Map();
  /** @type {Map<Port, Set<Port>>} */
  #linked = new Map();

  /**
   * Gives each cell its x and y, and each wire its hops.
   * @param {{entries: Cell[], things: Cell[], exits: Cell[]}} cells
   * @param {Wire[]} wires
   * @param {number} top Where the first gap between rows starts.
   */
  constructor({ entries, things, exits }, wires, top) {
    const last = assignRows(things, wires) + 1;
    for (const cell of exits) cell.row = last;
    for (let row = 0; row <= last; ++row) [this.#rows[row], this.#hops[row]] = [[], []];
    for (const cell of [...entries, ...things, ...exits]) this.#rows[cell.row].push(cell);

    const longest = Math.max(MOST_LANES / wires.length, 2);
    for (const wire of wires) {
      const span = wire.to.cell.row - wire.from.cell.row;
      if (Math.abs(span) > longest) continue;
      if (span > 0) this.#leadDown(wire);
      else this.#leadUp(wire);
    }
    orderRows(this.#rows);
    spaceRows(this.#rows);
    straightenRows(this.#rows);
    this.height = this.#stack(top);
    this.cells = this.#rows.flat().filter((cell) => cell.kind !== "turn");
  }

  /** @param {Wire} wire */
  #leadDown(wire) {
    let at = wire.from;
    for (let row = at.cell.row + 1; row <= wire.to.cell.row; ++row) {
      const next = row === wire.to.cell.row ? wire.to : this.#lane(wire.from, "down", row);
      this.#link(at, next);
      this.#hop(wire, { from: at, to: next, kind: "down" }, row - 1);
      at = next;
    }
  }

  /** @param {Wire} wire */
  #leadUp(wire) {
    const [bottom, top] = [wire.from.cell.row, wire.to.cell.row];
    let at = this.#lane(wire.from, "up", bottom);
    const under = this.#add({ kind: "turn", width: 0, row: bottom + 1 });
    for (const end of [wire.from, at]) this.#link(end, under);
    this.#hop(wire, { from: wire.from, to: at, kind: "under" }, bottom);
    for (let row = bottom - 1; row >= top; --row) {
      const next = this.#lane(wire.from, "up", row);
      this.#link(next, at);
      this.#hop(wire, { from: at, to: next, kind: "down" }, row);
      at = next;
    }
    const over = this.#add({ kind: "turn", width: 0, row: top - 1 });
    for (const end of [wire.to, at]) this.#link(over, end);
    this.#hop(wire, { from: at, to: wire.to, kind: "over" }, top - 1);
  }

  /**
   * @param {Port} source
   * @param {"up" | "down"} direction
   * @param {number} row
   * @returns {Port}
   */
  #lane(source, direction, row) {
    const lanes = entry(this.#lanes, source, () => new Map());
    return entry(lanes, direction + row, () => this.#add({ row }));
  }

  /** @param {Partial<Cell>} settings */
  #add(settings) {
    const cell = newCell(settings);
    this.#rows[cell.row].push(cell);
    return { cell, dx: 0 };
  }

  /**
   * @param {Port} upper
   * @param {Port} lower
   */
  #link(upper, lower) {
    const linked = entry(this.#linked, upper, () => new Set());
    if (linked.has(lower)) return;
    linked.add(lower);
    upper.cell.below.push({ upper, lower });
    lower.cell.above.push({ upper, lower });
  }

  /**
   * @param {Wire} wire
   * @param {Omit<Hop, "y">} move
   * @param {number} row
   */
  #hop(wire, move, row) {
    const hop = { ...move, y: 0 };
    wire.hops.push(hop);
    this.#hops[row].push(hop);
  }

  /**
   * Puts each row under the tracks of the one before, and gives the height of the whole.
   * @param {number} top
   */
  #stack(top) {
    let y = top;
    for (const [number, row] of this.#rows.entries()) {
      if (number === 0) continue;
      y = assignTracks(this.#hops[number - 1], y) + largest(row, (cell) => cell.headroom);
      for (const cell of row) cell.y = y;
      y += largest(row, (cell) => cell.height);
    }
    return y;
  }
}

/**
 * The most that a measure gives for any item, or `least` if that is more.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function largest(items, measure, least = 0) {
  return items.reduce((most, item) => Math.max(most, measure(item)), least);
}
