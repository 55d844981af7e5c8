// Where a dead token came from.

/** @import { GraphNode } from "./data.js" */
/** @import { Step, Token } from "./replay.js" */

/**
 * @typedef {object} Cause
 * @property {GraphNode} node A Switch that was live, and sent its data to another side.
 * @property {Step} firing
 * @property {Token} predicate What it chose by.
 * @property {Token} origin The same value where it was computed, before any copies.
 */

/**
 * The token to blame for a dead firing. One that is drawn comes before that of a folded constant.
 * @param {Step} firing
 */
export function deadInputOf({ node, taken }) {
  // A dead control input does not kill a Merge.
  const isFatal = (/** @type {Token} */ { isDead, edge }) =>
    isDead && (edge.port >= 0 || (node?.rule !== "merge" && node?.rule !== "header"));
  const dead = taken.filter(isFatal);
  return dead.find((token) => !token.edge.from.host) ?? dead.at(0);
}

/**
 * Follows a dead token back through the nodes that passed the news on.
 * @param {Token} token
 * @returns {Cause | undefined} Nothing if the trail leads out of the recording.
 */
export function switchThatKilled(token) {
  let firing = token.sender;
  while (firing?.isDead) firing = deadInputOf(firing)?.sender;
  const node = firing?.node;
  if (!firing || node?.rule !== "switch") return undefined;
  const predicate = tokenOn(firing, 1);
  return predicate && { node, firing, predicate, origin: originOf(predicate) };
}

/**
 * @param {Step} firing
 * @param {number} input
 */
function tokenOn({ node, taken }, input) {
  return taken.find(({ edge }) => edge === node?.inputs[input]);
}

/**
 * @param {Token} token
 * @returns {Token}
 */
function originOf(token) {
  const isCopy = /^(LoopCond|Identity|Enter|Switch)$/.test(token.edge.from.op);
  const copied = isCopy && token.sender && tokenOn(token.sender, 0);
  return copied ? originOf(copied) : token;
}
