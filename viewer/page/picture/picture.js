// The graph as SVG, and the tokens on it.

import { isBox, TITLE_HEIGHT } from "../layout/layout.js";
import { sizeOf, titleOf } from "../layout/shapes.js";
import { LEAST_HOP } from "../layout/tracks.js";
import { CALL, CONTROL, groupBy, isFoldable, isTwoWay } from "../model/data.js";
import { classes, svg } from "./dom.js";
import { drawPile } from "./tokens.js";

/** @import { Layout, Point, Thing } from "../layout/layout.js" */
/** @import { Shaper } from "../layout/shapes.js" */
/** @import { Box, Edge, GraphNode } from "../model/data.js" */
/** @import { Replay, Step } from "../model/replay.js" */

/**
 * @typedef {object} Marks The nodes that stand out, by the class that style.css gives each.
 * @property {GraphNode[]} current
 * @property {GraphNode[]} selected
 * @property {GraphNode[]} twin
 * @property {GraphNode[]} asked
 * @property {GraphNode[]} failed
 *
 * @typedef {{select: (node: GraphNode) => void, toggle: (box: Box) => void}} Clicks
 */

export class Picture {
  /** @type {Map<Thing, SVGElement>} */
  #things = new Map();
  /** @type {Map<Edge, SVGElement>} */
  #edges = new Map();
  /** @type {Map<Box, SVGElement>} */
  #notes = new Map();
  #lit = svg("g", {});
  #tokens = svg("g", {});
  #replay;
  #layout;
  #shaper;
  #clicks;

  /**
   * @param {Replay} replay
   * @param {Layout} layout
   * @param {Shaper} shaper
   * @param {Clicks} clicks
   */
  constructor(replay, layout, shaper, clicks) {
    this.#replay = replay;
    this.#layout = layout;
    this.#shaper = shaper;
    this.#clicks = clicks;
    const things = [...layout.places.keys()].slice(1);
    const boxes = things.flatMap((thing) => (isBox(thing) ? this.#drawBox(thing) : []));
    for (const [edge] of groupBy(layout.routes.keys(), (each) =>
      layout.routes.get(each),
    ).values()) {
      this.#edges.set(edge, this.#drawEdge(edge, ""));
    }
    const nodes = things.flatMap((thing) => (isBox(thing) ? [] : this.#drawNode(thing)));
    this.element = svg("g", {}, boxes, [...this.#edges.values()], this.#lit, nodes, this.#tokens);
  }

  /**
   * @param {Step} step
   * @param {Marks} marks
   * @param {number} glide The milliseconds in which new tokens move along their edges, or 0.
   */
  show(step, marks, glide) {
    const tied = [...marks.current, ...marks.selected].filter(
      ({ tie }) => tie && tie.born <= step.number,
    );
    const partners = [...tied.map(({ tie }) => tie), step.piece?.subject].flatMap((n) => n ?? []);
    const fresh = step.number > 0 ? (step.piece?.added ?? []) : [];
    this.#mark({ ...marks, tied: partners, fresh });
    this.#showIterations(step);
    if (step.piece) this.#showBuilt(step.number);

    const { routes } = this.#layout;
    const tokens = this.#replay.tokensAt(step).filter(({ edge }) => routes.has(edge));
    const queues = [...groupBy(tokens, ({ edge }) => routes.get(edge) ?? [])];
    const lit = queues.map(([, [{ edge, isDead }]]) =>
      this.#drawEdge(edge, isDead ? "dead" : "live"),
    );
    this.#lit.replaceChildren(
      svg(
        "g",
        {},
        lit,
        tied.flatMap((node) => this.#drawTie(node)),
      ),
    );
    const context = { step, glide, shaper: this.#shaper };
    const piles = queues.map(([route, queue]) => drawPile(queue, route, context));
    this.#tokens.replaceChildren(svg("g", {}, piles));
  }

  /** @param {Record<string, GraphNode[]>} marks A folded box takes those of the nodes in it. */
  #mark(marks) {
    for (const [name, nodes] of Object.entries(marks)) {
      const marked = new Set(nodes.map((node) => this.#layout.standIn(node)));
      for (const [thing, element] of this.#things)
        element.classList.toggle(name, marked.has(thing));
    }
  }

  /** @param {Step} step */
  #showIterations(step) {
    const focus = this.#replay.focusAt(step);
    for (const [thing, element] of this.#things) {
      element.classList.toggle("dead", !isBox(thing) && this.#replay.isDeadAt(thing, step, focus));
    }
    for (const [box, note] of this.#notes) {
      const iteration = box.kind === "frame" && focus.get(box);
      const idle = this.#layout.indents.has(box) ? "" : sizeOf(box);
      note.textContent = iteration ? `iteration ${iteration.number}` : idle;
    }
  }

  /**
   * Hides what a later step adds. A back edge that is still to come is shown as open.
   * @param {number} number
   */
  #showBuilt(number) {
    const isBuilt = (/** @type {GraphNode} */ node) => node.born <= number;
    for (const [thing, element] of this.#things) {
      element.classList.toggle("unbuilt", !(isBox(thing) ? thing.nodes : [thing]).some(isBuilt));
    }
    for (const [{ from, to }, element] of this.#edges) {
      const isOpen = from.rule === "next" && isBuilt(to) && !isBuilt(from);
      element.classList.toggle("open", isOpen);
      element.classList.toggle("unbuilt", !isOpen && !(isBuilt(from) && isBuilt(to)));
    }
  }

  /** @param {Box} box */
  #drawBox(box) {
    const { x, y, width, height } = this.#layout.placeOf(box);
    const indent = this.#layout.indents.get(box);
    const isFolded = indent === undefined;
    const baseline = isFolded ? height / 2 - 8 : TITLE_HEIGHT / 2 + 2;
    const transform = `translate(${indent ?? 12} ${baseline})`;
    const title = svg("g", { class: "title", transform }, svg("title", {}, box.label));
    const note = svg("tspan", { class: "counter", ...(isFolded ? { x: 16, y: 16 } : { dx: 8 }) });
    this.#notes.set(box, note);
    title.append(svg("text", { x: isFoldable(box) ? 16 : 0 }, titleOf(box), note));
    const attributes = {
      class: classes(`box ${box.kind}`, { collapsed: isFolded, foldable: isFoldable(box) }),
      transform: `translate(${x} ${y})`,
    };
    const element = svg("g", attributes, svg("rect", { width, height, rx: 10 }), title);
    if (isFoldable(box)) {
      title.append(svg("path", { d: isFolded ? "M2 -5l7 5l-7 5z" : "M0 -3l5 7l5 -7z" }));
      (isFolded ? element : title).addEventListener("click", () => this.#clicks.toggle(box));
    }
    this.#things.set(box, element);
    return element;
  }

  /** @param {GraphNode} node */
  #drawNode(node) {
    const { x, y, width, height } = this.#layout.placeOf(node);
    const element = svg(
      "g",
      {
        class: `node rule-${node.rule} phase-${node.phase}`,
        transform: `translate(${x + width / 2} ${y + height / 2})`,
        "data-name": node.name,
        click: () => this.#clicks.select(node),
      },
      svg("title", {}, node.name),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: cornerOf(node, height) }),
      this.#drawWords(node),
      this.#drawPortMarks(node, height),
    );
    this.#things.set(node, element);
    return element;
  }

  /** @param {GraphNode} node */
  #drawWords(node) {
    const { title, caption } = this.#shaper.wordsOn(node);
    if (!caption) return svg("text", {}, title);
    if (!this.#shaper.isStacked) return svg("text", {}, title, svg("tspan", { dx: 5 }, caption));
    return svg("text", { y: -7 }, title, svg("tspan", { x: 0, y: 7.5 }, caption));
  }

  /**
   * F and T for a Switch; numbers for any other node that uses more than its first output.
   * @param {GraphNode} node
   * @param {number} height
   */
  #drawPortMarks(node, height) {
    const { sides = [], outlets = new Map() } = this.#layout.shapes.get(node) ?? {};
    if (isTwoWay(node))
      return sides.map(({ dx }, i) => svg("text", { class: "side", x: dx }, "FT"[i]));
    if (!node.outputs.some(({ port }) => port > 0)) return [];
    const ports = new Map([...outlets].map(([{ port }, { dx }]) => [port, dx]));
    ports.delete(CONTROL);
    ports.delete(CALL);
    return [...ports].map(([port, dx]) => {
      const transform = `translate(${dx} ${height / 2 + 2})`;
      return svg(
        "g",
        { class: "port", transform },
        svg("circle", { r: 5 }),
        svg("text", {}, `${port}`),
      );
    });
  }

  /**
   * @param {Edge} edge
   * @param {string} state
   */
  #drawEdge(edge, state) {
    const route = this.#layout.routes.get(edge) ?? [];
    const end = route[route.length - 1];
    const kinds = {
      control: edge.port === CONTROL,
      call: edge.port === CALL,
      back: edge.from.rule === "next",
    };
    return svg(
      "g",
      { class: classes(`edge ${state}`, kinds) },
      svg("path", { d: roundedPath(route) }),
      svg("path", { class: "head", d: `M${end.x} ${end.y}l-3.5 -5.5h7z` }),
    );
  }

  /**
   * The arc from a b_switch to its forward Switch.
   * @param {GraphNode} node
   */
  #drawTie(node) {
    if (!node.tie) return [];
    const [a, b] = [node, node.tie].map((end) => {
      const { x, y, width } = this.#layout.placeOf(this.#layout.standIn(end));
      return { x: x + width * (end === node ? 0.1 : 0.9), y };
    });
    const top = Math.max(Math.min(a.y, b.y) - Math.abs(a.x - b.x) / 3, 0);
    return svg("path", {
      class: "tie",
      d: `M${a.x} ${a.y}Q${(a.x + b.x) / 2} ${top} ${b.x} ${b.y}`,
    });
  }
}

/**
 * @param {GraphNode} node
 * @param {number} height
 */
function cornerOf({ rule, phase }, height) {
  if (["input", "fetch", "argument", "result"].includes(rule)) return height / 2;
  return phase === "backward" ? 1 : 6;
}

/**
 * A path through the points, with its corners rounded and its slight jogs made into slants.
 * @param {Point[]} route
 */
function roundedPath(route) {
  const distance = (/** @type {Point} */ a, /** @type {Point} */ b) =>
    Math.hypot(a.x - b.x, a.y - b.y);
  const isSlight = (/** @type {number} */ i) =>
    [route[i - 1], route[i + 1]].some(
      (other) => other.y === route[i].y && distance(other, route[i]) < LEAST_HOP,
    );
  const points = route.filter((_, i) => i === 0 || i === route.length - 1 || !isSlight(i));
  const text = (/** @type {Point} */ { x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const towards = (/** @type {Point} */ corner, /** @type {Point} */ other) => {
    const share = Math.min(6 / distance(corner, other), 0.5);
    return text({
      x: corner.x + (other.x - corner.x) * share,
      y: corner.y + (other.y - corner.y) * share,
    });
  };
  const corners = points.slice(1, -1).map((corner, i) => {
    return `L${towards(corner, points[i])}Q${text(corner)} ${towards(corner, points[i + 2])}`;
  });
  return `M${text(points[0])}${corners.join("")}L${text(points[points.length - 1])}`;
}
