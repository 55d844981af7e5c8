// The heights at which wires move sideways in the gap between two rows.

import { groupBy } from "../model/data.js";

/** @import { Hop } from "./grid.js" */
/** @typedef {{hops: Hop[], left: number, right: number, track: number}} Bus */

const TRACK_PITCH = 6;
const TALLEST_GAP = 120;
/** A hop that is shorter than this is drawn as a slant, and needs no track. */
export const LEAST_HOP = 2.5;

/**
 * Gives each hop its y, and returns the y at which the tracks end. Hops from one port share a track.
 * @param {Hop[]} hops
 * @param {number} top
 */
export function assignTracks(hops, top) {
  const buses = [...groupBy(hops, (hop) => hop.from).values()]
    .map(busOf)
    .filter(({ left, right }) => right - left >= LEAST_HOP)
    .sort((a, b) => precedence(a)[0] - precedence(b)[0] || precedence(a)[1] - precedence(b)[1]);
  let count = 0;
  for (const [number, bus] of buses.entries()) {
    for (const other of buses.slice(0, number)) {
      const overlaps = other.left < bus.right + TRACK_PITCH && bus.left < other.right + TRACK_PITCH;
      if (overlaps) bus.track = Math.max(bus.track, other.track + 1);
    }
    count = Math.max(count, bus.track + 1);
  }
  const pitch = Math.min(TRACK_PITCH, TALLEST_GAP / count);
  for (const hop of hops) hop.y = top + TRACK_PITCH;
  for (const bus of buses) for (const hop of bus.hops) hop.y += bus.track * pitch;
  return top + TRACK_PITCH + count * pitch;
}

/**
 * @param {Hop[]} hops
 * @returns {Bus}
 */
function busOf(hops) {
  const ends = [hops[0].from, ...hops.map((hop) => hop.to)].map(({ cell, dx }) => cell.x + dx);
  ends.sort((a, b) => a - b);
  return { hops, left: ends[0], right: ends[ends.length - 1], track: 0 };
}

/**
 * Orders buses from the top so that they nest: turns under the row, those that go right, those that
 * go left, and turns over the next row.
 * @param {Bus} bus
 */
function precedence({ hops: [{ from, to, kind }], left, right }) {
  if (kind === "under") return [0, right - left];
  if (kind === "over") return [3, left - right];
  const upper = from.cell.row < to.cell.row ? from : to;
  const x = upper.cell.x + upper.dx;
  return x - left < right - x ? [1, -x] : [2, x];
}
