// One graph on the page: its run, which of its boxes are folded, and its picture.

import { isBox, Layout } from "./layout/layout.js";
import { Shaper } from "./layout/shapes.js";
import { boxesAround, isFoldable, readGraph } from "./model/data.js";
import { findHistories } from "./model/history.js";
import { Replay } from "./model/replay.js";
import { addScopes } from "./model/scopes.js";
import { Camera, LEGIBLE_SCALE } from "./picture/camera.js";
import { Picture } from "./picture/picture.js";

/** @import { Thing } from "./layout/layout.js" */
/** @import { Box, Data, GraphNode } from "./model/data.js" */
/** @import { Clicks, Marks } from "./picture/picture.js" */

/** A graph opens as an overview if it has more nodes than this, or would fill several screens. */
const MOST_NODES_UNFOLDED = 100;
const MOST_UNFOLDED = { width: 2000, height: 1500 };
/** An overview with fewer things in it than this says too little, even if it is all in view. */
const FEWEST_IN_OVERVIEW = 4;
/** How many layouts are tried in search of the fullest overview that can be read. */
const MOST_OVERVIEW_TRIES = 8;

export class Pane {
  /** @type {Set<Box>} */
  #folded = new Set();
  #stage;
  #clicks;
  #shaper;
  #layout;
  #picture;

  /**
   * @param {Data} data
   * @param {HTMLElement} element Holds a stage and a map, and must have its final size.
   * @param {Clicks} clicks
   */
  constructor(data, element, clicks) {
    const [stage, map] = element.querySelectorAll("svg");
    this.element = element;
    this.#stage = stage;
    this.#clicks = clicks;
    this.camera = new Camera(stage, map);
    this.graph = readGraph(data);
    this.replay = new Replay(data, this.graph);
    this.histories = this.replay.hasRun ? findHistories(this.graph) : [];
    this.step = this.replay.steps[0];
    this.#shaper = new Shaper(this.replay);
    this.#layout = this.#layOutIfSmall() ?? this.#layOutOverview();
    this.#picture = this.#draw();
  }

  /** @param {GraphNode} node */
  holds(node) {
    return this.graph.nodes[node.id] === node;
  }

  /**
   * The folded box that hides a node, if any does.
   * @param {GraphNode | null | undefined} node
   */
  foldAround(node) {
    const shown = node && this.#layout.standIn(node);
    return shown && isBox(shown) ? shown : undefined;
  }

  /**
   * @param {Marks} marks
   * @param {number} glide
   */
  show(marks, glide) {
    this.#picture.show(this.step, marks, glide);
    const marked = Object.values(marks).flatMap((nodes) =>
      nodes.map((n) => this.#layout.standIn(n)),
    );
    this.camera.keepClear(marked.map((thing) => this.#layout.placeOf(thing)));
  }

  /**
   * Keeps a node in view, or the box that hides it. With none, it shows where the graph starts.
   * @param {GraphNode | null} node
   */
  follow(node) {
    const first = node ?? this.graph.boxes[0].nodes.find(({ rule }) => rule === "input");
    this.camera.follow(this.#nestAround(first ?? this.graph.boxes[0].nodes[0]));
  }

  /**
   * Brings a node into view at a size that can be read, whatever the reader has done.
   * @param {GraphNode} node
   */
  approach(node) {
    this.camera.approach(this.#nestAround(node));
  }

  /** @param {GraphNode[]} nodes */
  unfoldAround(nodes) {
    const around = nodes.flatMap((node) => boxesAround((node.host ?? node).box));
    if (around.filter((box) => this.#folded.delete(box)).length > 0) this.#redraw();
  }

  /** @param {Box} box */
  toggle(box) {
    if (!this.#folded.delete(box)) this.#folded.add(box);
    this.#redraw();
    const nest = boxesAround(box).map((around) => this.#layout.placeOf(around));
    const { x, y, width } = this.#layout.placeOf(box);
    const indent = this.#layout.indents.get(box) ?? 0;
    const title = { x: x + indent, y, width: Math.min(width - indent, 200), height: 30 };
    this.camera.follow([...nest, title]);
  }

  /** @param {boolean} isFolded */
  setAllFolded(isFolded) {
    this.#folded = new Set(isFolded ? this.graph.boxes.filter(isFoldable) : []);
    this.#redraw();
  }

  /** Puts captions under titles if the graph can then be shown much larger. */
  #layOutIfSmall() {
    if (this.graph.boxes[0].nodes.length > MOST_NODES_UNFOLDED) return undefined;
    const [stacked, flat] = [true, false].map((isStacked) => {
      this.#shaper.isStacked = isStacked;
      return this.#layOut();
    });
    const [ofStacked, ofFlat] = [stacked, flat].map(({ whole }) => this.camera.scaleToFit(whole));
    this.#shaper.isStacked = ofFlat < 1 && ofStacked > 1.1 * ofFlat;
    const isModest = (/** @type {Layout} */ { whole }) =>
      whole.width <= MOST_UNFOLDED.width && whole.height <= MOST_UNFOLDED.height;
    if (![stacked, flat].some(isModest)) return undefined;
    return this.#shaper.isStacked ? stacked : flat;
  }

  /** Folds every box, and then opens the largest ones for as long as the whole can be read. */
  #layOutOverview() {
    addScopes(this.graph);
    this.#shaper.isStacked = true;
    this.#folded = new Set(this.graph.boxes.filter(isFoldable));
    let layout = this.#layOut();
    const isLegible = (/** @type {Layout} */ { whole }) =>
      this.camera.scaleToFit(whole) >= LEGIBLE_SCALE;
    /** @type {Set<Thing>} */
    const tried = new Set();
    const isSparse = () => layout.places.size <= FEWEST_IN_OVERVIEW;
    while (tried.size < MOST_OVERVIEW_TRIES && (isLegible(layout) || isSparse())) {
      const [largest] = [...this.#folded]
        .filter((box) => layout.places.has(box) && !tried.has(box))
        .sort((a, b) => b.nodes.length - a.nodes.length);
      if (!largest) break;
      tried.add(largest);
      this.#folded.delete(largest);
      const fuller = this.#layOut();
      if (isLegible(fuller) || isSparse()) layout = fuller;
      else this.#folded.add(largest);
    }
    return layout;
  }

  #layOut() {
    return new Layout(this.graph, this.#shaper, this.#folded);
  }

  #redraw() {
    this.#layout = this.#layOut();
    this.#picture = this.#draw();
  }

  #draw() {
    const picture = new Picture(this.replay, this.#layout, this.#shaper, this.#clicks);
    this.#stage.replaceChildren(picture.element);
    this.camera.frame(this.#layout);
    return picture;
  }

  /** @param {GraphNode | undefined} node */
  #nestAround(node) {
    if (!node) return [this.#layout.whole];
    return this.#layout.pathTo(node.host ?? node).map((thing) => this.#layout.placeOf(thing));
  }
}
