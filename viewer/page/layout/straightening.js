// Takes the jogs out of links that springs have left nearly vertical. A link that is made straight
// welds its two cells into one column, which from then on moves as a whole.

import { xOf } from "./grid.js";
import { packedOffsets } from "./spacing.js";

/** @import { Cell, Link } from "./grid.js" */
/** @typedef {Cell[]} Column */

/** A link with more slant than this is left as it is, unless it joins two lanes of a wire. */
const MOST_SLANT = 40;
/** A link stays slanted rather than have more cells than this moved for it. */
const MOST_MOVED = 300;
const HAIR = 0.01;

/** @param {Cell[][]} rows */
export function straightenRows(rows) {
  const columns = new Columns(rows.map((row) => row.filter(({ kind }) => kind !== "turn")));
  const isLane = (/** @type {Link} */ { upper, lower }) =>
    upper.cell.kind === "lane" && lower.cell.kind === "lane";
  const links = rows
    .flat()
    .flatMap((cell) => cell.below)
    .filter(({ upper, lower }) => upper.cell.kind !== "turn" && lower.cell.kind !== "turn")
    .sort((a, b) => Math.abs(slantOf(a)) - Math.abs(slantOf(b)));
  for (const link of links.filter(isLane)) columns.weld(link);
  for (const link of links) if (Math.abs(slantOf(link)) < MOST_SLANT) columns.weld(link);
}

/** @param {Link} link */
function slantOf({ upper, lower }) {
  return xOf(lower) - xOf(upper);
}

class Columns {
  /** @type {Map<Cell, {column: Column, row: Cell[], place: number, offsets: number[]}>} */
  #seats = new Map();

  /** @param {Cell[][]} rows */
  constructor(rows) {
    for (const row of rows) {
      const offsets = packedOffsets(row);
      row.forEach((cell, place) => this.#seats.set(cell, { column: [cell], row, place, offsets }));
    }
  }

  /**
   * Makes a link vertical, by moving whichever end disturbs less, if either can be moved.
   * @param {Link} link
   */
  weld(link) {
    const [upper, lower] = [link.upper, link.lower].map(({ cell }) => this.#seatOf(cell).column);
    if (upper === lower) return;
    const slant = slantOf(link);
    const [shove] = [this.#shove(upper, slant, lower), this.#shove(lower, -slant, upper)]
      .flatMap((plan) => plan ?? [])
      .sort((a, b) => a.cost - b.cost);
    if (!shove) return;
    for (const [column, distance] of shove.moves) {
      for (const cell of column) cell.x += shove.direction * distance;
    }
    for (const cell of lower) {
      upper.push(cell);
      this.#seatOf(cell).column = upper;
    }
  }

  /**
   * How far each column must go if one is moved and pushes those in its way. Null if that would
   * push the fixed one.
   * @param {Column} first
   * @param {number} shift
   * @param {Column} fixed
   */
  #shove(first, shift, fixed) {
    const direction = shift < 0 ? -1 : 1;
    const moves = new Map([[first, Math.abs(shift)]]);
    const pending = [...first];
    let cost = 0;
    for (const cell of pending) {
      const { column, row, place, offsets } = this.#seatOf(cell);
      const distance = moves.get(column) ?? 0;
      cost += distance * cell.width;
      const next = row[place + direction];
      if (!next || distance < HAIR) continue;
      const room =
        Math.abs(next.x - cell.x) - Math.abs(offsets[place + direction] - offsets[place]);
      const pushed = this.#seatOf(next).column;
      if (distance - room < (moves.get(pushed) ?? 0) + HAIR) continue;
      if (pushed === fixed || pending.length > MOST_MOVED) return null;
      moves.set(pushed, distance - room);
      pending.push(...pushed);
    }
    return { direction, moves, cost };
  }

  /** @param {Cell} cell */
  #seatOf(cell) {
    const seat = this.#seats.get(cell);
    if (!seat) throw new Error("a cell is in no row");
    return seat;
  }
}
