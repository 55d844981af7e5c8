// Gives a large graph more boxes, so that it can be folded down to an overview. Its nodes are
// grouped by the scopes in their names, and what is still too crowded, by their order.

import { boxesAround, elided, groupBy, isFoldable } from "./data.js";

/** @import { Box, Graph, GraphNode } from "./data.js" */
/** @typedef {GraphNode | Box} Member */

/** A box with no more members than this is left as it is. */
const ROOMY = 12;
/**
 * Runs mean nothing in themselves, so a box that a reader has to open is let be fuller without them;
 * and a loop much fuller, since they would hide its cycles.
 * @type {Partial<Record<Box["kind"], number>>}
 */
const MOST_WITHOUT_RUNS = { scope: 20, branch: 20, function: 40, frame: 80 };
/** How many runs a long row of small members is cut into. */
const RUNS = 6;

/** @param {Graph} graph */
export function addScopes(graph) {
  dissolveScatteredBranches(graph);
  const scoper = new Scoper(graph, ranksOf(graph.nodes));
  const members = [...graph.nodes.filter((node) => !node.host), ...graph.boxes.filter(isFoldable)];
  for (const [box, own] of groupBy(members, containerOf)) {
    if (!box) continue;
    // The inputs and outputs are what a reader looks for first, so they stay out if they are few.
    const ends = own.filter((member) => "rule" in member && isEnd(member));
    const rest = own.filter((member) => ends.length > ROOMY || !ends.includes(member));
    scoper.groupInRuns(box, scoper.groupByScope(box, rest, 0));
  }
  const depths = new Map(graph.boxes.map((box) => [box, boxesAround(box).length]));
  graph.boxes.sort((a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0));
}

/** @param {GraphNode} node */
function isEnd({ rule, box }) {
  return /^(input|fetch|argument|result)$/.test(rule) || (rule === "call" && box.op !== "");
}

/**
 * One predicate may have branches all over a model, as one for training has in every layer. A box
 * around them all would pull those layers apart.
 * @param {Graph} graph
 */
function dissolveScatteredBranches(graph) {
  const isScattered = (/** @type {Box} */ { kind, nodes }) =>
    kind === "branch" && new Set(nodes.flatMap((node) => scopePathOf(node).slice(0, 1))).size > 1;
  const scattered = new Set(graph.boxes.filter(isScattered));
  const kept = (/** @type {Box} */ box) =>
    boxesAround(box).findLast((b) => !scattered.has(b)) ?? box;
  for (const node of graph.nodes) node.box = kept(node.box);
  graph.boxes = graph.boxes.filter((box) => !scattered.has(box));
  for (const box of graph.boxes) box.parent &&= kept(box.parent);
}

class Scoper {
  #graph;
  #ranks;

  /**
   * @param {Graph} graph
   * @param {number[]} ranks
   */
  constructor(graph, ranks) {
    this.#graph = graph;
    this.#ranks = ranks;
  }

  /**
   * @param {Box} box
   * @param {Member[]} members Their names agree in the first `depth` scopes.
   * @param {number} depth
   * @returns {Member[]} Those of the box afterwards.
   */
  groupByScope(box, members, depth) {
    if (members.length <= ROOMY) return members;
    const groups = groupBy(members, (member) => scopePathOf(member).at(depth));
    return [...groups].flatMap(([scope, group]) => {
      if (scope === undefined || group.length < 2) return group;
      // A box around nearly everything would only be one more to open.
      if (group.length > 0.8 * members.length) return this.groupByScope(box, group, depth + 1);
      const inner = this.#enclose(box, group, scope);
      this.groupInRuns(inner, this.groupByScope(inner, group, depth + 1));
      return [inner];
    });
  }

  /**
   * Leaves loops and other large members where they can be seen, and boxes up what lies between
   * them. If they are none, or too many, it cuts all the members into a few runs of equal length.
   * @param {Box} box
   * @param {Member[]} members
   */
  groupInRuns(box, members) {
    if (members.length <= (MOST_WITHOUT_RUNS[box.kind] ?? ROOMY)) return;
    const ordered = this.#inOrder(members);
    const total = members.reduce((sum, member) => sum + nodesOf(member).length, 0);
    const isLarge = (/** @type {Member} */ member) =>
      !("rule" in member) && (member.kind === "frame" || member.nodes.length > total / RUNS);
    const count = ordered.filter(isLarge).length;
    let passed = 0;
    const runs =
      count > 0 && count <= RUNS
        ? groupBy(ordered, (member) => (isLarge(member) ? -++passed : passed))
        : groupBy(ordered, () => Math.floor((passed++ * RUNS) / ordered.length));
    for (const run of [...runs.values()].filter(({ length }) => length > 1)) {
      const label = `up to ${elided(run[run.length - 1].label, 24)}`;
      this.groupInRuns(this.#enclose(box, run, label), run);
    }
  }

  /** @param {Member[]} members */
  #inOrder(members) {
    const rankOf = (/** @type {Member} */ member) =>
      nodesOf(member).reduce((last, { id }) => Math.max(last, this.#ranks[id]), 0);
    const ranked = members.map((member) => ({ member, rank: rankOf(member) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ member }) => member);
  }

  /**
   * @param {Box} parent
   * @param {Member[]} members
   * @param {string} label
   */
  #enclose(parent, members, label) {
    /** @type {Box} */
    const box = { kind: "scope", label, op: "", parent, nodes: members.flatMap(nodesOf) };
    for (const member of members) {
      if ("rule" in member) member.box = box;
      else member.parent = box;
    }
    this.#graph.boxes.push(box);
    return box;
  }
}

/** @param {Member} member */
function containerOf(member) {
  return "rule" in member ? member.box : member.parent;
}

/** @param {Member} member */
function nodesOf(member) {
  return "rule" in member ? [member] : member.nodes;
}

/**
 * ["a", "b"] for a node or a frame named "a/b/c". A branch has the scopes that its nodes share.
 * @param {Member} member
 * @returns {string[]}
 */
function scopePathOf(member) {
  if ("rule" in member) return member.name.split("/").slice(0, -1);
  if (member.kind !== "branch") return member.label.split("/").slice(0, -1);
  const [first = [], ...others] = member.nodes.map(scopePathOf);
  const fork = first.findIndex((scope, i) => others.some((path) => path[i] !== scope));
  return fork < 0 ? first : first.slice(0, fork);
}

/**
 * A number for each node, by id, that puts it after its inputs and near the first node that needs it.
 * @param {GraphNode[]} nodes
 */
function ranksOf(nodes) {
  /** @type {number[]} */
  const ranks = [];
  const seen = new Set();
  let count = 0;
  const pending = nodes.map((node) => ({ node, isDone: false }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, isDone } = next;
    if (isDone) ranks[node.id] = count++;
    if (seen.has(node)) continue;
    seen.add(node);
    pending.push({ node, isDone: true });
    // The input with the longest history is likely to be the latest, and is followed first.
    const sources = node.inputs.map(({ from }) => from).sort((a, b) => a.id - b.id);
    for (const source of sources) pending.push({ node: source, isDone: false });
  }
  return ranks;
}
