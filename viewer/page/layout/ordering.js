// The order of the cells in each row, chosen so that few links cross.

/** @import { Cell, Link, Port } from "./grid.js" */

/**
 * Sorts the rows by their neighbours, down and up, from as many starts as there is time for.
 * @param {Cell[][]} rows
 */
export function orderRows(rows) {
  const starts = Math.min(Math.ceil(12_000 / rows.flat().length), 60);
  const random = seededRandom();
  let best = { cost: Infinity, rows };
  for (let start = 0; start < starts; ++start) {
    for (const row of rows) sortRow(row, start === 0 ? () => 0 : random);
    for (let sweep = 0; sweep < 6; ++sweep) {
      if (sweep % 2 === 0) for (const row of rows) sortByNeighbours(row, "above");
      else for (const row of [...rows].reverse()) sortByNeighbours(row, "below");
      const cost = rows.reduce((sum, row) => sum + costUnder(row), 0);
      if (cost < best.cost) best = { cost, rows: rows.map((row) => [...row]) };
    }
  }
  for (const [number, row] of best.rows.entries()) sortRow((rows[number] = row), () => 0);
}

/** The same graph must always be drawn the same way. */
function seededRandom() {
  let state = 1;
  return () => (state = (state * 48_271) % 2_147_483_647);
}

/**
 * @param {Cell[]} row
 * @param {(cell: Cell) => number} keyOf
 */
function sortRow(row, keyOf) {
  const keyed = row.map((cell) => ({ cell, key: keyOf(cell) }));
  keyed.sort((a, b) => a.cell.side - b.cell.side || a.key - b.key);
  for (const [place, { cell }] of keyed.entries()) [row[place], cell.place] = [cell, place];
}

/** @param {Port} port */
function placeOf({ cell, dx, isLoose }) {
  return cell.place + (isLoose ? 0 : dx / (cell.width + 1));
}

/**
 * A cell with no neighbour on that side stays beside the one before it.
 * @param {Cell[]} row
 * @param {"above" | "below"} side
 */
function sortByNeighbours(row, side) {
  const far = side === "above" ? "upper" : "lower";
  let key = -1;
  sortRow(row, ({ [side]: links }) => {
    if (links.length > 0) key = links.reduce((sum, l) => sum + placeOf(l[far]), 0) / links.length;
    return key;
  });
}

/**
 * The crossings between a row and the next; and, to settle ties, a little for each slant.
 * @param {Cell[]} row
 */
function costUnder(row) {
  const ends = row
    .flatMap((cell) => cell.below)
    .map(({ upper, lower }) => [placeOf(upper), placeOf(lower)])
    .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  /** @type {number[]} */
  const passed = [];
  let cost = 0;
  for (const [upper, lower] of ends) {
    const before = passed.findLastIndex((other) => other <= lower) + 1;
    cost += passed.length - before + Math.abs(upper - lower) / 50;
    passed.splice(before, 0, lower);
  }
  return cost;
}
