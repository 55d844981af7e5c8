// Which row each cell of a box goes in.

import { groupBy } from "../model/data.js";

/** @import { Cell, Wire } from "./grid.js" */

/**
 * Numbers the rows from 1, so that wires lead down and are short, and gives the last.
 * @param {Cell[]} cells
 * @param {Wire[]} wires
 */
export function assignRows(cells, wires) {
  const members = new Set(cells);
  const inner = wires.filter(
    ({ from, to, isBack }) => !isBack && members.has(from.cell) && members.has(to.cell),
  );
  const leaving = groupBy(inner, (wire) => wire.from.cell);
  const consumersOf = (/** @type {Cell} */ cell) =>
    leaving.get(cell)?.map(({ to }) => to.cell) ?? [];

  const order = inOrderOfFlow(cells, consumersOf);
  const done = new Set();
  for (const cell of cells) cell.row = 1;
  for (const cell of order) {
    done.add(cell);
    for (const next of consumersOf(cell)) {
      if (!done.has(next)) next.row = Math.max(next.row, cell.row + 1);
    }
  }
  const last = cells.reduce((most, cell) => Math.max(most, cell.row), 1);

  // What is not held up by more wires than it sends sinks to its first consumer.
  const arriving = groupBy(inner, (wire) => wire.to.cell);
  for (const cell of order.reverse()) {
    const rows = consumersOf(cell).map(({ row }) => row);
    const lowest = rows.reduce((least, row) => Math.min(least, row - 1), last);
    const isFree = cell.pin === null && rows.length >= Math.max(arriving.get(cell)?.length ?? 0, 1);
    if (isFree || cell.pin === "bottom") cell.row = Math.max(cell.row, lowest);
  }
  return last;
}

/**
 * Puts each cell before its consumers. Boxes can form a cycle though their nodes do not, and one
 * wire of it then leads up.
 * @param {Cell[]} cells
 * @param {(cell: Cell) => Cell[]} consumersOf
 */
function inOrderOfFlow(cells, consumersOf) {
  const seen = new Set();
  const finished = [];
  /** @type {{cell: Cell | null, rest: Cell[]}[]} */
  const path = [{ cell: null, rest: [...cells].reverse() }];
  while (path.length > 0) {
    const { cell, rest } = path[path.length - 1];
    const next = rest.pop();
    if (!next) {
      path.pop();
      if (cell) finished.push(cell);
    } else if (!seen.has(next)) {
      seen.add(next);
      path.push({ cell: next, rest: consumersOf(next) });
    }
  }
  return finished.reverse();
}
