// Where the cells of ordered rows go from left to right, so that most links are vertical.

/** @import { Cell, Link } from "./grid.js" */

const BETWEEN_THINGS = 16;
const BESIDE_LANES = 9;

/**
 * Each link is a spring, and the rows settle in turn. The springs start even, and end by favouring
 * the links that are nearly straight, which makes those quite straight.
 * @param {Cell[][]} rows
 */
export function spaceRows(rows) {
  const cells = rows.flat();
  const rounds = Math.min(Math.ceil(150_000 / cells.length) + 3, 240);
  const upwards = [...rows].reverse();
  for (let round = 0; round < rounds; ++round) {
    const progress = round / rounds;
    const slack = 400 * 0.0002 ** Math.max(2 * progress - 0.7, 0);
    for (const row of round % 2 === 0 ? rows : upwards) settle(row, slack);
    if (progress < 0.5) for (const cell of cells) cell.sortPorts?.();
  }
}

/**
 * @param {Link} link
 * @param {number} slack The slant below which all links pull alike.
 */
function stiffnessOf({ upper, lower }, slack) {
  const kinds = [upper.cell.kind, lower.cell.kind];
  const slant = Math.abs(upper.cell.x + upper.dx - lower.cell.x - lower.dx);
  const strength = kinds.includes("turn") ? 0.3 : kinds.includes("thing") ? 1 : 3;
  return strength / (slant + slack);
}

/**
 * Where a cell's links would have it, and how hard they pull.
 * @param {Cell} cell
 * @param {number} slack
 */
function pullOn(cell, slack) {
  let weight = 0.003 / (Math.abs(cell.x) + slack); // Draws unconnected parts together.
  let moment = 0;
  for (const link of [...cell.above, ...cell.below]) {
    const [near, far] =
      link.upper.cell === cell ? [link.upper, link.lower] : [link.lower, link.upper];
    const stiffness = stiffnessOf(link, slack);
    weight += stiffness;
    moment += stiffness * (far.cell.x + far.dx - near.dx);
  }
  return { weight, x: moment / weight };
}

/**
 * Moves a row's cells as near as they can get to where they are pulled. Those that would overlap
 * move as one block: this is isotonic regression, by pooling adjacent violators.
 * @param {Cell[]} row
 * @param {number} slack
 */
function settle(row, slack) {
  const offsets = packedOffsets(row);
  /** @type {{first: number, weight: number, x: number}[]} */
  const blocks = [];
  for (const [first, cell] of row.entries()) {
    const pull = pullOn(cell, slack);
    let block = { first, weight: pull.weight, x: pull.x - offsets[first] };
    for (let left = blocks.at(-1); left && left.x > block.x; left = blocks.at(-1)) {
      const weight = left.weight + block.weight;
      const x = (left.x * left.weight + block.x * block.weight) / weight;
      block = { first: left.first, weight, x };
      blocks.pop();
    }
    blocks.push(block);
  }
  for (const [number, { first, x }] of blocks.entries()) {
    const end = blocks[number + 1]?.first ?? row.length;
    for (let i = first; i < end; ++i) row[i].x = x + offsets[i];
  }
}

/**
 * The middle of each cell, if the row were as tight as it may be.
 * @param {Cell[]} row
 */
export function packedOffsets(row) {
  let right = 0;
  let wasThing = false;
  return row.map(({ kind, width }) => {
    if (kind === "turn") return right;
    right += (kind === "thing" && wasThing ? BETWEEN_THINGS : BESIDE_LANES) + width;
    wasThing = kind === "thing";
    return right - width / 2;
  });
}
