// The building of a gradient, in words; and its switch map at each step.

import { frameAround } from "./data.js";
import { frameName, listed, nodeName, say } from "./words.js";

/** @import { GraphNode } from "./data.js" */
/** @import { Piece, Replay, Step } from "./replay.js" */
/** @import { Name, Words } from "./words.js" */

/**
 * @typedef {{subject: Name, made: Name, loop: Name, piece: Piece}} Terms
 * @typedef {(terms: Terms) => [Words, Words]} Account What is added, and why.
 */

/** @type {Record<Piece["kind"], Account>} */
const ACCOUNTS = {
  forward: () => [
    say`This is the forward graph. Step forward to build its gradient.`,
    say`The reverse sweep visits each node once, from the last to the first.`,
  ],
  seed: ({ subject }) => [
    say`The sweep starts at ${subject}, with a seed of ones.`,
    say`That is the gradient of a value with respect to itself.`,
  ],
  sum: ({ subject, piece }) => [
    say`The gradients that come back to ${subject} are brought together.`,
    piece.added.some(({ rule }) => rule === "merge")
      ? say`Those from the sides of a branch meet in a Merge, since only one of them will be live.`
      : say`Each consumer of a value gives one term of its gradient.`,
  ],
  rule: ({ subject, piece }) => [
    say`The rule for ${piece.subject?.op ?? ""} passes the gradient back through ${subject}.`,
    say`A rule only adds ordinary nodes, and knows nothing of loops.`,
  ],
  branch: ({ subject }) => [
    say`The gradient of the Merge ${subject} is a Switch on the same predicate.`,
    say`It sends the gradient into the side that was taken.`,
  ],
  forwardCounter: ({ made, loop }) => [
    say`The sweep comes to the loop ${loop}, and gives it the forward counter ${made}.`,
    say`The backward loop has to know how many trips there were.`,
  ],
  backwardCounter: ({ made, loop }) => [
    say`A backward loop for ${loop} begins with the counter ${made}.`,
    say`It counts the trips down, and undoes one in each iteration.`,
  ],
  bSwitch: ({ subject, made }) => [
    say`The switch map pairs the Switch ${subject} with a new Merge, ${made}.`,
    say`Its first input is the gradient of the variable's last value. The other will be computed from this Merge itself, so its back edge is left open.`,
  ],
  history: ({ subject, made }) => [
    say`The backward loop needs ${subject} as it was in each trip, so that gets a history.`,
    say`The forward loop pushes it on a list, which ${made} carries round to be popped.`,
  ],
  backEdge: ({ subject, made }) => [
    say`The sweep comes to the header ${subject}, and closes the back edge of ${made}.`,
    say`The switch map says which b_switch gets the gradient that came through the body.`,
  ],
  runningSum: ({ subject, made }) => [
    say`The body slices the loop constant ${subject}, so its sum ${made} is opened now.`,
    say`The gradient of each slice can then be added in place.`,
  ],
  bAcc: ({ subject }) => [
    say`The sweep comes to the loop constant ${subject}, whose gradient a b_acc sums.`,
    say`Every trip uses a loop constant, so each gives one term.`,
  ],
  zeros: ({ subject, made }) => [
    say`Post-processing finds ${made} still open, and closes its back edge with zeros.`,
    say`No gradient came through the body to ${subject}, and an open back edge would stall the loop.`,
  ],
  result: ({ subject, made }) => [say`${made} is the gradient with respect to ${subject}.`, []],
};

/**
 * @param {Piece} piece
 * @returns {{sentence: Words, remarks: Words}}
 */
export function accountOf(piece) {
  const [subject, made] = [piece.subject, piece.made].map((node) =>
    node ? nodeName(node) : NOBODY,
  );
  const frame = piece.subject && frameAround(piece.subject.box);
  const loop = frame ? frameName(frame) : NOBODY;
  const [sentence, why] = ACCOUNTS[piece.kind]({ subject, made, loop, piece });
  const added = piece.kind === "forward" ? [] : piece.added.map((node) => nodeName(node));
  return { sentence, remarks: added.length > 0 ? say`${why} New: ${listed(added)}.` : why };
}

/** @type {Name} Stands in for a term that a kind of piece does not have, and so does not use. */
const NOBODY = { kind: "frame", text: "", title: "" };

/**
 * @param {Replay} replay
 * @param {Step} step
 * @returns {{forward: GraphNode, backward: GraphNode, state: string}[]}
 */
export function switchMapAt({ steps }, step) {
  if (!step.piece) return [];
  const pieces = steps.slice(0, step.number + 1).flatMap(({ piece }) => piece ?? []);
  const latest = new Map(pieces.map(({ made, kind }) => [made, kind]));
  return pieces.flatMap(({ kind, subject, made }) => {
    if (kind !== "bSwitch" || !subject || !made) return [];
    const closed = latest.get(made) === "zeros" ? "closed with zeros" : "closed";
    return { forward: subject, backward: made, state: latest.get(made) === kind ? "open" : closed };
  });
}
