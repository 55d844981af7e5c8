// The map of a picture that is not all in view. It keeps to a corner where it hides no node that
// is marked.

import { isBox } from "../layout/layout.js";
import { filled, svg } from "./dom.js";

/** @import { Layout, Point, Rectangle } from "../layout/layout.js" */

/** From the edge of the stage to the far side of the map's border, as style.css has it. */
const MAP_INSET = 22;
/** What is kept clear around a node that is marked, for its tokens. */
const CLEARANCE = 30;
const CORNERS = ["bottom right", "bottom left", "top right", "top left"];

export class Minimap {
  #element;
  #window = svg("rect", { class: "window" });
  #whole = { width: 1, height: 1 };
  #corner = CORNERS[0];
  #isHeld = false;

  /**
   * @param {SVGSVGElement} element
   * @param {(middle: Point) => void} panTo
   */
  constructor(element, panTo) {
    this.#element = element;
    const point = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const toPicture = this.#window.getScreenCTM()?.inverse();
      if (this.#isHeld) panTo(new DOMPoint(clientX, clientY).matrixTransform(toPicture));
    };
    element.addEventListener("pointerdown", (event) => {
      this.#isHeld = true;
      element.setPointerCapture(event.pointerId);
      point(event);
    });
    element.addEventListener("pointermove", point);
    element.addEventListener("lostpointercapture", () => (this.#isHeld = false));
  }

  /** @param {Layout} layout */
  draw({ places, whole, indents }) {
    this.#whole = whole;
    const marks = [...places].slice(1).map(([thing, place]) => {
      const isOpen = isBox(thing) && indents.has(thing);
      return svg("rect", { class: isOpen ? thing.kind : "mark", ...place });
    });
    filled(this.#element, { viewBox: `0 0 ${whole.width} ${whole.height}` });
    this.#element.replaceChildren(svg("g", {}, marks), this.#window);
  }

  /**
   * @param {Rectangle} view
   * @param {number} scale
   * @param {Rectangle[]} marked
   */
  show(view, scale, marked) {
    filled(this.#window, view);
    if (this.#isHeld) return; // It must not move from under the reader's finger.
    const { width, height } = this.#whole;
    const most = Math.min(0.22 * scale * Math.min(view.width, view.height), 160);
    const shrink = most / Math.max(width, height);
    const size = { width: Math.max(width * shrink, 24), height: Math.max(height * shrink, 24) };
    const isClear = (/** @type {string} */ corner) => {
      const [across, down] = [size.width, size.height].map(
        (n) => (n + MAP_INSET) / scale + CLEARANCE,
      );
      const x = corner.includes("left") ? view.x : view.x + view.width - across;
      const y = corner.includes("top") ? view.y : view.y + view.height - down;
      return !marked.some((place) => intersect({ x, y, width: across, height: down }, place));
    };
    const corner = [this.#corner, ...CORNERS].find(isClear);
    this.#corner = corner ?? this.#corner;
    const showsAll =
      Math.max(view.x, view.y) <= 0 &&
      view.x + view.width >= width &&
      view.y + view.height >= height;
    filled(this.#element, { ...size, "data-corner": this.#corner });
    this.#element.toggleAttribute("hidden", showsAll || !corner);
  }
}

/**
 * @param {Rectangle} a
 * @param {Rectangle} b
 */
function intersect(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}
