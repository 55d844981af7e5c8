// Which part of a picture is in view.

import { filled } from "./dom.js";
import { listenForGestures } from "./gestures.js";
import { Minimap } from "./minimap.js";

/** @import { Layout, Point, Rectangle } from "../layout/layout.js" */

const MARGIN = 7;
const AXES = /** @type {const} */ ([
  ["x", "width"],
  ["y", "height"],
]);
/** Text is hard to read below this scale, so of a graph that needs less only a part is in view. */
export const LEGIBLE_SCALE = 0.72;
/** On a monitor, which has a wide stage and a reader near it, seeing all is worth smaller text. */
const MONITOR = { width: 900, scale: 0.62 };
/** The scale for a part that no box around it can be fitted to. */
const READING_SCALE = 0.9;

export class Camera {
  #stage;
  #map;
  /** @type {Rectangle} */
  #whole = { x: 0, y: 0, width: 1, height: 1 };
  /** The point of the picture that is in the middle of the stage. */
  #middle = { x: 0, y: 0 };
  #scale = 1;
  /** @type {Rectangle[]} What is followed, after the boxes around it. */
  #nest = [this.#whole];
  /** @type {Rectangle[]} */
  #marked = [];
  /** Whether the reader has zoomed or panned. */
  #isManual = false;

  /**
   * @param {SVGSVGElement} stage
   * @param {SVGSVGElement} map
   */
  constructor(stage, map) {
    this.#stage = stage;
    this.#map = new Minimap(map, (point) => this.#panTo(point));
    listenForGestures(stage, {
      zoom: (factor, fixed) => this.zoom(factor, fixed),
      pan: ({ x, y }) =>
        this.#panTo({ x: this.#middle.x - x / this.#scale, y: this.#middle.y - y / this.#scale }),
    });
    new ResizeObserver(() => this.follow(this.#nest)).observe(stage);
  }

  /** @param {Layout} layout */
  frame(layout) {
    this.#whole = layout.whole;
    this.#map.draw(layout);
    this.#nest = [layout.whole];
    this.#isManual = false;
  }

  /** @param {Rectangle[]} places What the map must not cover. */
  keepClear(places) {
    this.#marked = places;
    this.#apply();
  }

  /** @param {Rectangle} place */
  scaleToFit({ width, height }) {
    const [across, down] = [this.#stage.clientWidth, this.#stage.clientHeight];
    const scale = Math.min((across - 2 * MARGIN) / width, (down - 2 * MARGIN) / height, 1.5);
    return Math.max(scale, 0.001);
  }

  /** Shows the whole; or, if the reader has just asked for that, goes back to following. */
  fit() {
    const scale = this.scaleToFit(this.#whole);
    this.#isManual = !this.#isLegible(this.#whole) && scale !== this.#scale;
    if (this.#isManual) this.#fitTo(this.#whole);
    else this.follow(this.#nest);
  }

  /**
   * Keeps a thing in view. Until the reader zooms or pans, that is by showing all of the outermost
   * box around it that can be read.
   * @param {Rectangle[]} nest The whole, any boxes inside that, and then the thing.
   */
  follow(nest) {
    this.#nest = nest;
    const thing = nest[nest.length - 1];
    if (this.#isManual) return this.#reveal(thing);
    const legible = nest.slice(0, -1).find((box) => this.#isLegible(box));
    if (legible || thing === this.#whole) return this.#fitTo(legible ?? thing);
    const across = this.scaleToFit({ ...this.#whole, height: 1 });
    this.#scale = across >= LEGIBLE_SCALE ? Math.min(across, READING_SCALE) : READING_SCALE;
    this.#reveal(thing);
  }

  /**
   * As follow(), but always near enough to read the thing with ease.
   * @param {Rectangle[]} nest
   */
  approach(nest) {
    this.follow(nest);
    if (this.#scale >= (this.#isManual ? READING_SCALE : LEGIBLE_SCALE)) return;
    this.#scale = READING_SCALE;
    this.#reveal(nest[nest.length - 1]);
  }

  /** @param {Rectangle} place */
  #isLegible(place) {
    const isAllOnMonitor = place === this.#whole && this.#stage.clientWidth >= MONITOR.width;
    return this.scaleToFit(place) >= (isAllOnMonitor ? MONITOR.scale : LEGIBLE_SCALE);
  }

  /** @param {Rectangle} place */
  #fitTo(place) {
    const most = place === this.#whole ? Infinity : READING_SCALE;
    this.#scale = Math.min(this.scaleToFit(place), most);
    this.#moveTo(this.#withLeastBlank(middleOf(place)));
  }

  /**
   * @param {number} factor
   * @param {Point} [fixed] The point that stays put, in pixels from the middle of the stage.
   */
  zoom(factor, fixed = { x: 0, y: 0 }) {
    const scale = Math.min(Math.max(this.#scale * factor, Math.min(this.#scale, 0.02)), 4);
    const shift = 1 / this.#scale - 1 / scale;
    this.#scale = scale;
    this.#isManual = true;
    this.#moveTo({ x: this.#middle.x + fixed.x * shift, y: this.#middle.y + fixed.y * shift });
  }

  /**
   * Brings a place to the middle, along each axis on which it is not well in view.
   * @param {Rectangle} place
   */
  #reveal(place) {
    const [view, wanted] = [this.#view(), middleOf(place)];
    const [keepsX, keepsY] = AXES.map(
      ([axis, size]) =>
        Math.abs(wanted[axis] - this.#middle[axis]) + place[size] / 2 < 0.4 * view[size],
    );
    const { x, y } = this.#middle;
    const tidy = this.#withLeastBlank({ x: keepsX ? x : wanted.x, y: keepsY ? y : wanted.y });
    this.#moveTo({
      x: keepsX && this.#isManual ? x : tidy.x,
      y: keepsY && this.#isManual ? y : tidy.y,
    });
  }

  /**
   * The nearest middle from which the view reaches no further past the picture than it must.
   * @param {Point} middle
   */
  #withLeastBlank(middle) {
    const view = this.#view();
    const [x, y] = AXES.map(([axis, size]) => {
      const [whole, reach] = [this.#whole[size], view[size] / 2 - MARGIN];
      return whole < view[size]
        ? whole / 2
        : Math.min(Math.max(middle[axis], reach), whole - reach);
    });
    return { x, y };
  }

  /** @param {Point} middle */
  #panTo(middle) {
    this.#isManual = true;
    this.#moveTo(middle);
  }

  /** @param {Point} middle */
  #moveTo({ x, y }) {
    this.#middle = { x, y };
    this.#apply();
  }

  #view() {
    const width = this.#stage.clientWidth / this.#scale;
    const height = this.#stage.clientHeight / this.#scale;
    return { x: this.#middle.x - width / 2, y: this.#middle.y - height / 2, width, height };
  }

  #apply() {
    const view = this.#view();
    filled(this.#stage, { viewBox: `${view.x} ${view.y} ${view.width} ${view.height}` });
    this.#map.show(view, this.#scale, this.#marked);
  }
}

/** @param {Rectangle} place */
function middleOf({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}
