// The graph as SVG, and the tokens on it.

import { CONTROL, groupBy, isTwoWay } from "./data.js";
import { classes, svg } from "./dom.js";
import { isBox, TITLE_HEIGHT } from "./layout.js";
import { isThereAt, tagOf } from "./replay.js";
import { captionOf, NODE_HEIGHT, textOf, titleOf, TOKEN_HEIGHT, TOKEN_RISE } from "./shapes.js";
import { LEAST_HOP } from "./tracks.js";

/** @import { Box, Edge, GraphNode } from "./data.js" */
/** @import { Layout, Point } from "./layout.js" */
/** @import { Step, Token } from "./replay.js" */
/** @import { Shaper } from "./shapes.js" */
/** @import { Viewer } from "./viewer.js" */

export class Picture {
  /** @type {Map<GraphNode, SVGElement>} */
  #nodes = new Map();
  /** @type {Map<Box, SVGElement>} */
  #counters = new Map();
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
    for (const [node, element] of this.#nodes) {
      const firing = replay.lastFiring(node, step);
      const isDead = firing?.isDead && firing.iteration.gone >= step.number;
      element.classList.toggle("dead", Boolean(isDead));
      element.classList.toggle("current", node === step.node);
      element.classList.toggle("failed", node === step.node && Boolean(step.failure));
      element.classList.toggle("selected", node === selected);
    }
    const open = groupBy(
      replay.iterations.filter((i) => isThereAt(i, step)),
      (i) => i.frame,
    );
    for (const [frame, counter] of this.#counters) {
      const shown = open.get(frame)?.find((i) => i === step.iteration) ?? open.get(frame)?.[0];
      counter.textContent = shown ? `iteration ${shown.number}` : "";
    }

    const tokens = replay.tokensAt(step).filter(({ edge }) => this.#layout.routes.has(edge));
    const queues = [...groupBy(tokens, (token) => token.edge).values()];
    const lit = queues.map(([{ edge, isDead }]) => this.#drawEdge(edge, isDead ? "dead" : "live"));
    const ties = [step.node, selected].flatMap((node) => (node ? this.#drawTie(node) : []));
    this.#lit.replaceChildren(svg("g", {}, lit, ties));
    this.#tokens.replaceChildren(
      svg(
        "g",
        {},
        queues.map((q) => this.#drawQueue(q, step, glide)),
      ),
    );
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
    return svg("g", attributes, svg("rect", { width, height, rx: 10 }), title);
  }

  /** @param {GraphNode} node */
  #drawNode(node) {
    const { x, y, width, height } = this.#layout.placeOf(node);
    const caption = captionOf(node);
    const element = svg(
      "g",
      {
        class: `node rule-${node.rule} phase-${node.phase}`,
        transform: `translate(${x + width / 2} ${y + height / 2})`,
        "data-name": node.name,
        click: () => this.#viewer.select(node),
      },
      svg("title", {}, node.name),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: cornerOf(node) }),
      svg("text", {}, node.label, caption ? svg("tspan", { dx: 5 }, caption) : []),
      this.#drawPortMarks(node),
    );
    this.#nodes.set(node, element);
    return element;
  }

  /**
   * F and T for a Switch; numbers for any other node that uses more than its first output.
   * @param {GraphNode} node
   */
  #drawPortMarks(node) {
    const { sides = [], outlets = new Map() } = this.#layout.shapes.get(node) ?? {};
    if (isTwoWay(node))
      return sides.map(({ dx }, i) => svg("text", { class: "side", x: dx }, "FT"[i]));
    if (!node.outputs.some(({ port }) => port > 0)) return [];
    const ports = new Map([...outlets].map(([{ port }, { dx }]) => [port, dx]));
    ports.delete(CONTROL);
    return [...ports].map(([port, dx]) => {
      const transform = `translate(${dx} ${NODE_HEIGHT / 2})`;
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
   * The line from a b_switch to its forward Switch.
   * @param {GraphNode} node
   */
  #drawTie(node) {
    if (!node.tie) return [];
    const places = [node, node.tie].map((end) => this.#layout.placeOf(this.#layout.standIn(end)));
    const [left, right] = places.sort((a, b) => a.x - b.x);
    const [x0, y0] = [left.x + left.width, left.y + left.height / 2];
    const [x1, y1] = [right.x, right.y + right.height / 2];
    const middle = (x0 + x1) / 2;
    return svg("path", {
      class: "tie",
      d: `M${x0} ${y0}C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}`,
    });
  }

  /**
   * The tokens on one edge, as a pile. One that this step sent is on top, or else the oldest.
   * @param {Token[]} queue
   * @param {Step} step
   * @param {number} glide
   */
  #drawQueue(queue, step, glide) {
    const top = queue.find((token) => token.born === step.number) ?? queue[0];
    const under = queue.filter((token) => token !== top);
    const layers = [top, ...under].map((token, depth) =>
      this.#drawToken(token, Math.min(depth, 2)),
    );
    const route = this.#layout.routes.get(top.edge) ?? [];
    const end = route[route.length - 1];
    const rest = { x: end.x, y: end.y - TOKEN_RISE };
    const pile = svg("g", { transform: `translate(${rest.x} ${rest.y})` }, layers.reverse());
    if (glide > 0 && top.born === step.number) {
      pile.animate(keyframesAlong([...route.slice(0, -1), rest]), {
        duration: glide,
        easing: "ease-out",
      });
    }
    return pile;
  }

  /**
   * A live token is round and solid; a dead one is pointed and hollow.
   * @param {Token} token
   * @param {number} depth
   */
  #drawToken(token, depth) {
    const widths = this.#shaper.tokenWidths(token);
    const [half, radius] = [(widths.tag + widths.text) / 2, TOKEN_HEIGHT / 2];
    const [left, divide] = [-half, widths.tag - half];
    const cap = (/** @type {number} */ side) =>
      token.isDead
        ? `H${side * (half - 5)}l${side * 5} ${side * radius}l${-side * 5} ${side * radius}`
        : `H${side * (half - radius)}a${radius} ${radius} 0 0 1 0 ${side * TOKEN_HEIGHT}`;
    const tag = tagOf(token.iteration);
    const attributes = {
      class: token.isDead ? "token dead" : "token live",
      transform: `translate(${2 * depth} ${-2.5 * depth})`,
      "data-from": token.edge.from.name,
      "data-to": token.edge.to.name,
    };
    const element = svg("g", attributes, svg("title", {}, token.value?.text ?? textOf(token)));
    element.append(svg("path", { d: `M0 ${-radius}${cap(1)}${cap(-1)}z` }));
    if (tag) {
      element.append(svg("path", { class: "tab", d: `M${divide} ${radius}${cap(-1)}H${divide}z` }));
      element.append(svg("text", { class: "tag", x: (left + divide) / 2 + 1 }, tag));
    }
    element.append(
      svg("text", { class: "value", x: (divide + half) / 2 - (tag ? 1 : 0) }, textOf(token)),
    );
    return element;
  }
}

/** @param {GraphNode} node */
function cornerOf({ rule, phase }) {
  if (rule === "input" || rule === "fetch") return NODE_HEIGHT / 2;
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

/**
 * An animation that passes through the points at an even speed.
 * @param {Point[]} points
 */
function keyframesAlong(points) {
  let length = 0;
  const marks = points.map(({ x, y }, i) => {
    if (i > 0) length += Math.hypot(x - points[i - 1].x, y - points[i - 1].y);
    return { transform: `translate(${x}px, ${y}px)`, offset: length };
  });
  return marks.map((mark) => ({ ...mark, offset: mark.offset / (length || 1) }));
}
