// The graph as SVG, and the tokens on it.

import { CONTROL, groupBy, isTwoWay } from "./data.js";
import { classes, svg } from "./dom.js";
import { isBox, TITLE_HEIGHT } from "./layout.js";
import { titleOf } from "./shapes.js";
import { drawPile } from "./tokens.js";
import { LEAST_HOP } from "./tracks.js";

/** @import { Box, Edge, GraphNode } from "./data.js" */
/** @import { Layout, Point } from "./layout.js" */
/** @import { Step } from "./replay.js" */
/** @import { Shaper } from "./shapes.js" */
/** @import { Viewer } from "./viewer.js" */

export class Picture {
  /** @type {Map<GraphNode, SVGElement>} */
  #nodes = new Map();
  /** @type {Map<Box, SVGElement>} */
  #counters = new Map();
  /** @type {Map<Box, SVGElement>} */
  #boxes = new Map();
  #lit = svg("g", {});
  #tokens = svg("g", {});
  #viewer;
  #layout;
  #shaper;

  /**
   * @param {Viewer} viewer
   * @param {Layout} layout
   * @param {Shaper} shaper
   */
  constructor(viewer, layout, shaper) {
    this.#viewer = viewer;
    this.#layout = layout;
    this.#shaper = shaper;
    const things = [...layout.places.keys()].slice(1);
    const boxes = things.flatMap((thing) => (isBox(thing) ? this.#drawBox(thing) : []));
    const edges = [...layout.routes.keys()].map((edge) => this.#drawEdge(edge, ""));
    const nodes = things.flatMap((thing) => (isBox(thing) ? [] : this.#drawNode(thing)));
    this.element = svg("g", {}, boxes, edges, this.#lit, nodes, this.#tokens);
  }

  /**
   * @param {Step} step
   * @param {GraphNode | null} selected
   * @param {number} glide The milliseconds in which new tokens move along their edges, or 0.
   */
  show(step, selected, glide) {
    const { replay } = this.#viewer;
    const focus = replay.focusAt(step);
    for (const [node, element] of this.#nodes) {
      element.classList.toggle("dead", replay.isDeadAt(node, step, focus));
      element.classList.toggle("current", node === step.node);
      element.classList.toggle("failed", node === step.node && Boolean(step.failure));
      element.classList.toggle("tied", node === step.node?.tie || node === selected?.tie);
      element.classList.toggle("selected", node === selected);
    }
    const current = step.node && this.#layout.standIn(step.node);
    for (const [box, element] of this.#boxes) element.classList.toggle("current", box === current);
    for (const [frame, counter] of this.#counters) {
      counter.textContent = focus.has(frame) ? `iteration ${focus.get(frame)?.number}` : "";
    }

    const tokens = replay.tokensAt(step).filter(({ edge }) => this.#layout.routes.has(edge));
    const queues = [...groupBy(tokens, (token) => token.edge).values()];
    const lit = queues.map(([{ edge, isDead }]) => this.#drawEdge(edge, isDead ? "dead" : "live"));
    const ties = [step.node, selected].flatMap((node) => (node ? this.#drawTie(node) : []));
    this.#lit.replaceChildren(svg("g", {}, lit, ties));
    const piles = queues.map((queue) => {
      const route = this.#layout.routes.get(queue[0].edge) ?? [];
      return drawPile(queue, route, { step, glide, shaper: this.#shaper });
    });
    this.#tokens.replaceChildren(svg("g", {}, piles));
  }

  /** @param {Box} box */
  #drawBox(box) {
    const { x, y, width, height } = this.#layout.placeOf(box);
    const indent = this.#layout.indents.get(box);
    const isCollapsed = indent === undefined;
    const baseline = isCollapsed ? height / 2 : TITLE_HEIGHT / 2 + 2;
    const transform = `translate(${indent ?? 12} ${baseline})`;
    const title = svg("g", { class: "title", transform }, svg("title", {}, box.label));
    const text = svg("text", {}, titleOf(box));
    title.append(text);
    if (box.kind === "frame") {
      const counter = svg("tspan", { class: "counter", dx: 8 });
      this.#counters.set(box, counter);
      text.append(counter);
      text.setAttribute("x", "16");
      title.append(svg("path", { d: isCollapsed ? "M2 -5l7 5l-7 5z" : "M0 -3l5 7l5 -7z" }));
      title.addEventListener("click", () => this.#viewer.toggle(box));
    }
    const attributes = {
      class: classes(`box ${box.kind}`, { collapsed: isCollapsed }),
      transform: `translate(${x} ${y})`,
    };
    const element = svg("g", attributes, svg("rect", { width, height, rx: 10 }), title);
    this.#boxes.set(box, element);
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
        click: () => this.#viewer.select(node),
      },
      svg("title", {}, node.name),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: cornerOf(node, height) }),
      this.#drawWords(node),
      this.#drawPortMarks(node, height),
    );
    this.#nodes.set(node, element);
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
    const kinds = { control: edge.port === CONTROL, back: edge.from.rule === "next" };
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
  if (rule === "input" || rule === "fetch") return height / 2;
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
