// Tokens as SVG. A live one is round and solid; a dead one is pointed and hollow.

import { svg } from "./dom.js";
import { tagOf } from "../model/replay.js";
import { textOf, TOKEN_HEIGHT, TOKEN_RISE } from "../layout/shapes.js";

/** @import { Point } from "../layout/layout.js" */
/** @import { Step, Token } from "../model/replay.js" */
/** @import { Shaper } from "../layout/shapes.js" */

/**
 * The tokens of one edge, at the end of its route. One that this step sent is on top, or else the
 * oldest, and the others show only their rims.
 * @param {Token[]} queue
 * @param {Point[]} route
 * @param {{step: Step, glide: number, shaper: Shaper}} context A new token takes `glide`
 *   milliseconds to get there.
 */
export function drawPile(queue, route, { step, glide, shaper }) {
  const top = queue.find((token) => token.born === step.number) ?? queue[0];
  const widths = shaper.tokenWidths(top);
  const under = queue.filter((token) => token !== top).slice(0, 2);
  const rims = under.map(({ isDead }, depth) =>
    svg("path", {
      class: isDead ? "rim dead" : "rim live",
      transform: `translate(${2 * depth + 2} ${-2 * depth - 2})`,
      d: outlineOf(isDead, widths).whole,
    }),
  );
  const end = route[route.length - 1];
  const rest = { x: end.x, y: end.y - TOKEN_RISE };
  const pile = svg(
    "g",
    { transform: `translate(${rest.x} ${rest.y})` },
    svg("title", {}, queue.map(inFull).join("\n")),
    rims.reverse(),
    drawToken(top, widths),
  );
  if (glide > 0 && top.born === step.number) {
    const keyframes = keyframesAlong([...route.slice(0, -1), rest]);
    pile.animate(keyframes, { duration: glide, easing: "ease-out" });
  }
  return pile;
}

/** @param {Token} token */
function inFull(token) {
  const tag = tagOf(token.iteration);
  return (tag ? `${tag}: ` : "") + (token.value?.text ?? textOf(token));
}

/**
 * @param {Token} token
 * @param {{tag: number, text: number}} widths
 */
function drawToken(token, widths) {
  const { whole, tab } = outlineOf(token.isDead, widths);
  const tag = tagOf(token.iteration);
  const attributes = {
    class: token.isDead ? "token dead" : "token live",
    "data-from": token.edge.from.name,
    "data-to": token.edge.to.name,
  };
  const element = svg("g", attributes, svg("path", { d: whole }));
  if (tag) {
    element.append(svg("path", { class: "tab", d: tab }));
    element.append(svg("text", { x: 1 - widths.text / 2 }, tag));
  }
  element.append(svg("text", { x: tag ? widths.tag / 2 - 1 : 0 }, textOf(token)));
  return element;
}

/**
 * The paths of a token, about its middle, and of the tab at its left that holds its tag.
 * @param {boolean} isDead
 * @param {{tag: number, text: number}} widths
 */
function outlineOf(isDead, widths) {
  const [half, radius] = [(widths.tag + widths.text) / 2, TOKEN_HEIGHT / 2];
  const divide = widths.tag - half;
  const cap = (/** @type {number} */ side) =>
    isDead
      ? `H${side * (half - 5)}l${side * 5} ${side * radius}l${-side * 5} ${side * radius}`
      : `H${side * (half - radius)}a${radius} ${radius} 0 0 1 0 ${side * TOKEN_HEIGHT}`;
  return {
    whole: `M0 ${-radius}${cap(1)}${cap(-1)}z`,
    tab: `M${divide} ${radius}${cap(-1)}H${divide}z`,
  };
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
