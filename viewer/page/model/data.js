// What the library writes into the page, and the graph that is made from it. In the data,
// nodes, boxes, iterations and values are referred to by their positions, and -1 stands for none.

/**
 * @typedef {"ordinary" | "input" | "constant" | "switch" | "merge" | "header" | "enter" |
 *   "constantEnter" | "exit" | "next" | "loopCond" | "trigger" | "call" | "argument" | "result" |
 *   "fetch"} Rule
 *
 * @typedef {object} NodeData
 * @property {string} name
 * @property {string} op
 * @property {Rule} rule How it fires.
 * @property {"forward" | "saving" | "backward"} phase
 * @property {number} box
 * @property {number} host For a constant that is shown inside its only consumer, that consumer.
 * @property {number} tie For a b_switch, its forward Switch.
 * @property {number} caller For an argument or a result of a function, the op that calls it.
 * @property {string} constant The value of a Const, in brief.
 * @property {[number, number][]} inputs A node and its port, which is -1 for a control input.
 * @property {string[]} attrs
 *
 * @typedef {object} Value
 * @property {string} brief
 * @property {string} [exact] Its elements, if `brief` rounds them or cuts them short.
 * @property {string} text
 * @property {number} [size] The length of a list.
 * @property {string[]} [items] Its last few elements.
 *
 * @typedef {["b" | "e", number]} IterationEvent An iteration began, or ended.
 * @typedef {["f" | "s", number, number, 0 | 1, number[]]} NodeEvent A node fired in an iteration,
 *   or sent tokens to one: the iteration, the node, whether it is dead, and its outputs.
 *
 * @typedef {object} PieceData A step in the building of a gradient; see construction.h.
 * @property {"forward" | "seed" | "sum" | "rule" | "branch" | "forwardCounter" | "backwardCounter" |
 *   "bSwitch" | "history" | "backEdge" | "runningSum" | "bAcc" | "zeros" | "result"} kind
 * @property {number} subject The forward node that it is for.
 * @property {number} made The most important of the nodes that it adds or changes.
 * @property {number[]} added
 *
 * @typedef {object} ComparisonData
 * @property {Data} other The second graph and its run.
 * @property {[string, string]} titles
 * @property {[number, number][]} twins A node of each graph, which correspond.
 * @property {string | null} disagreement How the results differ, if they do.
 * @property {{nodes: [number, number], tag: number[], fault: string} | null} difference The first
 *   firings that do, if those were recorded.
 *
 * @typedef {object} Data A graph that was not run has no members after `fetches`, but for
 *   `construction`.
 * @property {{kind: Box["kind"], label: string, op: string, parent: number}[]} boxes Each after its
 *   parent.
 * @property {NodeData[]} nodes
 * @property {[number, number][]} fetches
 * @property {[number, number, number][]} [iterations] The one around it, its frame and its number.
 * @property {Value[]} [values]
 * @property {(IterationEvent | NodeEvent)[]} [events]
 * @property {number} [skipped] How many firings came before those.
 * @property {(IterationEvent | NodeEvent)[]} [earlier] What happened then, in the iterations that
 *   were still open.
 * @property {boolean} [isCut] Whether the run went on after them.
 * @property {{node: number, iteration: number, message: string} | null} [failure]
 * @property {boolean} [predicts]
 * @property {PieceData[]} [construction]
 * @property {ComparisonData} [comparison]
 */

/**
 * @typedef {object} Box
 * @property {"whole" | "frame" | "branch" | "forward" | "backward" | "task" | "call" | "function" |
 *   "scope"} kind A While is a frame, and any other op with functions a call. See scopes.js.
 * @property {string} label
 * @property {string} op That of a While or a call.
 * @property {Box | null} parent
 * @property {GraphNode[]} nodes All that are drawn in it, at any depth.
 *
 * @typedef {object} GraphNode
 * @property {number} id
 * @property {string} name
 * @property {string} label The end of its name.
 * @property {string} op
 * @property {Rule} rule
 * @property {NodeData["phase"]} phase
 * @property {Box} box
 * @property {GraphNode | null} host What stands for it, if it is not drawn.
 * @property {GraphNode | null} tie Each of a b_switch and its forward Switch has the other.
 * @property {GraphNode | null} caller
 * @property {number} born The step that adds it, if the page is of a gradient being built.
 * @property {string} constant
 * @property {string[]} attrs
 * @property {Edge[]} inputs The data inputs come first.
 * @property {Edge[]} outputs
 *
 * @typedef {{from: GraphNode, port: number, to: GraphNode}} Edge
 * @typedef {{boxes: Box[], nodes: GraphNode[]}} Graph
 */

export const CONTROL = -1;
/** The port of the edges that are drawn to the arguments of a function, from what calls it. */
export const CALL = -2;

/**
 * The graph that ran, with one more node for each fetch, where its token can come to rest.
 * @param {Data} data
 * @returns {Graph}
 */
export function readGraph(data) {
  /** @type {Box[]} */
  const boxes = [];
  for (const box of data.boxes) {
    boxes.push({ ...box, parent: boxes[box.parent] ?? null, nodes: [] });
  }

  const listed = [...data.nodes, ...data.fetches.map((fetch) => fetchNode(data, fetch))];
  /** @type {GraphNode[]} */
  const nodes = listed.map((node, id) => {
    const links = { box: boxes[node.box], host: null, tie: null, caller: null };
    return { ...node, ...links, inputs: [], outputs: [], id, label: node.name, born: 0 };
  });
  data.construction?.forEach(({ added }, step) => added.forEach((id) => (nodes[id].born = step)));
  for (const to of nodes) {
    const { host, tie, caller, inputs } = listed[to.id];
    // A constant that has something of its own to show is drawn by itself.
    if (host >= 0 && to.id !== data.failure?.node && to.born === nodes[host].born) {
      to.host = nodes[host];
    }
    to.caller = nodes[caller] ?? null;
    if (tie >= 0) [to.tie, nodes[tie].tie] = [nodes[tie], to];
    to.inputs = inputs.map(([from, port]) => ({ from: nodes[from], port, to }));
    for (const edge of to.inputs) edge.from.outputs.push(edge);
  }
  hideIdleArguments(nodes);
  for (const node of nodes.filter(({ host }) => !host)) {
    for (const box of boxesAround(node.box)) box.nodes.push(node);
  }
  shortenLabels(nodes);
  return { boxes, nodes };
}

/**
 * The functions of an op all take the same arguments, and each reads just a few. The others are not
 * drawn, and nor is a loop variable that a body only gives back.
 * @param {GraphNode[]} nodes
 */
function hideIdleArguments(nodes) {
  for (const own of groupBy(nodes, (node) => node.caller && node.box).values()) {
    const results = own.filter(({ rule }) => rule === "result");
    own
      .filter(({ rule }) => rule === "argument")
      .forEach((argument, position) => {
        const users = argument.outputs.map(({ to }) => to);
        const isIdle = users.every(
          (user) => user.box.label === "body" && user === results[position],
        );
        if (isIdle) for (const node of [argument, ...users]) node.host = argument.caller;
      });
  }
}

/**
 * @param {Data} data
 * @param {[number, number]} fetch
 * @returns {NodeData}
 */
function fetchNode(data, fetch) {
  const source = data.nodes[fetch[0]];
  const leavesBox = source.rule === "exit" || (source.rule === "call" && data.boxes[source.box].op);
  const box = leavesBox ? data.boxes[source.box].parent : source.box;
  const blank = { host: -1, tie: -1, caller: -1, constant: "", attrs: [] };
  return {
    ...source,
    ...blank,
    op: "output",
    rule: "fetch",
    box: Math.max(box, 0),
    inputs: [fetch],
  };
}

/**
 * Keeps the last part of each name, and the one before unless most of its frame has that too.
 * @param {GraphNode[]} nodes
 */
function shortenLabels(nodes) {
  const MOST_LETTERS = 24;
  for (const group of groupBy(nodes, (node) => frameAround(node.box)).values()) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const scope of group.flatMap((node) => scopesOf(node.name))) {
      counts.set(scope, (counts.get(scope) ?? 0) + 1);
    }
    for (const node of group) {
      const scope = scopesOf(node.name).at(-1) ?? "";
      const parts = node.name.split("/");
      const isCommon =
        node.box.kind === "function" ||
        frameAround(node.box)?.label === scope ||
        (parts.length > 2 && 2 * (counts.get(scope) ?? 0) > group.length);
      const long = parts.slice(-2).join("/");
      const label = isCommon || long.length > MOST_LETTERS ? parts[parts.length - 1] : long;
      node.label = elided(label || node.name, MOST_LETTERS);
    }
  }
}

/**
 * "a" and "a/b", for "a/b/c".
 * @param {string} name
 */
function scopesOf(name) {
  return [...name.matchAll(/\//g)].map((slash) => name.slice(0, slash.index));
}

/**
 * The text, or as much of its end as fits.
 * @param {string} text
 * @param {number} most
 */
export function elided(text, most) {
  return text.length <= most ? text : "…" + text.slice(1 - most);
}

/**
 * The box and those around it, outermost first.
 * @param {Box} box
 */
export function boxesAround(box) {
  const boxes = [box];
  while (boxes[0].parent) boxes.unshift(boxes[0].parent);
  return boxes;
}

/** @param {Box} box */
export function frameAround(box) {
  return boxesAround(box).findLast(({ kind }) => kind === "frame");
}

/**
 * Tells whether a reader can fold a box, so that it is drawn as one node.
 * @param {Box} box
 */
export function isFoldable({ kind }) {
  return kind !== "whole" && kind !== "function";
}

/**
 * Tells whether a value's brief form, as "f32[25,10]", leaves out its elements.
 * @param {Value} value
 */
export function isOnlyShape({ brief }) {
  return /^\w+\[/.test(brief);
}

/** @param {GraphNode} node */
export function isEnter(node) {
  return node.rule === "enter" || node.rule === "constantEnter";
}

/** @param {GraphNode} node */
export function isMerge(node) {
  return node.rule === "merge" || node.rule === "header";
}

/**
 * Tells whether a node is a Switch on a bool, whose ports are false and true.
 * @param {GraphNode} node
 */
export function isTwoWay(node) {
  return node.op === "Switch" || node.op === "RefSwitch";
}

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) entry(groups, keyOf(item), () => []).push(item);
  return groups;
}

/**
 * A map's value for a key, which is made if it is not there.
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => NoInfer<V>} make
 */
export function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return /** @type {V} */ (map.get(key));
}
