// Dragging, pinching and the wheel, as pans and zooms.

/** @import { Point } from "../layout/layout.js" */

/**
 * @typedef {object} Moves All in pixels.
 * @property {(shift: Point) => void} pan
 * @property {(factor: number, fixed: Point) => void} zoom `fixed` is from the middle of the stage.
 */

/** A pointer that moves less than this is still making a click. */
const SLOP = 5;

/**
 * @param {SVGSVGElement} stage
 * @param {Moves} moves
 */
export function listenForGestures(stage, { pan, zoom }) {
  /** @type {Map<number, Point>} Where each pointer that is down last moved the picture to. */
  const pointers = new Map();
  let isDragging = false;

  stage.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) {
      isDragging = false;
      pointers.clear();
    }
    if (event.button === 0) pointers.set(event.pointerId, positionIn(stage, event));
  });
  stage.addEventListener("pointermove", (event) => {
    const [last, now] = [pointers.get(event.pointerId), positionIn(stage, event)];
    if (!last || event.buttons === 0) return;
    if (!isDragging && Math.hypot(now.x - last.x, now.y - last.y) < SLOP) return;
    isDragging = true;
    stage.setPointerCapture(event.pointerId); // Which also keeps the drag from ending in a click.
    const before = gripOf([...pointers.values()]);
    pointers.set(event.pointerId, now);
    const after = gripOf([...pointers.values()]);
    pan({ x: after.x - before.x, y: after.y - before.y });
    if (before.spread > 0 && after.spread > 0) zoom(after.spread / before.spread, after);
  });
  for (const type of /** @type {const} */ (["pointerup", "pointercancel"])) {
    window.addEventListener(type, ({ pointerId }) => pointers.delete(pointerId));
  }

  const turnWheel = (/** @type {WheelEvent} */ event) => {
    // In a notebook, the wheel scrolls past the page until the reader has clicked in it.
    if (window.parent !== window && !document.hasFocus() && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a touchpad comes as small turns of the wheel, with the control key.
    const limited = Math.min(Math.max(pixels * (event.ctrlKey ? 5 : 1), -200), 200);
    zoom(Math.exp(-limited / 500), positionIn(stage, event));
  };
  stage.addEventListener("wheel", turnWheel, { passive: false });
}

/**
 * @param {Element} stage
 * @param {MouseEvent} event
 */
function positionIn(stage, { clientX, clientY }) {
  const { x, y, width, height } = stage.getBoundingClientRect();
  return { x: clientX - x - width / 2, y: clientY - y - height / 2 };
}

/**
 * The middle of the first two fingers, and how far apart they are.
 * @param {Point[]} fingers
 */
function gripOf([a, b = a]) {
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
}
