// The state of the page, and all that a reader can do to it.

import { Camera } from "./camera.js";
import { boxesAround, frameAround, readGraph } from "./data.js";
import { byId, filled, inputById } from "./dom.js";
import { findHistories } from "./history.js";
import { isBox, Layout } from "./layout.js";
import { showPanels } from "./panels.js";
import { Picture } from "./picture.js";
import { nestOf, Replay } from "./replay.js";
import { Shaper } from "./shapes.js";

/** @import { Box, Data, GraphNode } from "./data.js" */
/** @import { Iteration, Step } from "./replay.js" */

const MOST_NODES_TO_TRY_TWICE = 200;

export class Viewer {
  camera = new Camera();
  /** @type {GraphNode | null} */
  selected = null;
  /** @type {Set<Box>} */
  #collapsed = new Set();
  #shaper;
  #layout;
  #picture;

  /** @param {Data} data */
  constructor(data) {
    this.graph = readGraph(data);
    this.replay = new Replay(data, this.graph);
    this.histories = findHistories(this.graph);
    this.step = this.replay.steps[0];
    this.#shaper = new Shaper(this.replay);
    this.#chooseStacking();
    [this.#layout, this.#picture] = this.#draw();
    filled(byId("scrubber"), { max: this.replay.last.number });
  }

  /**
   * @param {number} number
   * @param {number} glide The milliseconds in which the step's tokens move into place.
   */
  goTo(number, glide = 0) {
    this.step = this.replay.steps[Math.min(Math.max(number, 0), this.replay.last.number)];
    this.#show(glide);
    if (this.step.node) this.#reveal(this.step.node);
    else this.camera.follow([this.#layout.whole]);
  }

  /**
   * Takes a step. A run of them inside collapsed frames counts as one.
   * @param {1 | -1} direction
   * @param {number} glide
   */
  advance(direction, glide = 0) {
    const { steps } = this.replay;
    const isHidden = (/** @type {Step | undefined} */ step) =>
      step?.node && isBox(this.#layout.standIn(step.node));
    let number = this.step.number + direction;
    while (isHidden(steps[number]) && isHidden(steps[number + 1])) number += direction;
    this.goTo(number, glide);
  }

  /**
   * Goes to the step at which an iteration first fires a node.
   * @param {Iteration} iteration
   */
  goToIteration(iteration) {
    const first = this.replay.steps.find((step) => step.iteration === iteration);
    this.goTo(first?.number ?? iteration.born);
  }

  /**
   * Goes to the next or the last iteration of the innermost loop that has one; or else to the
   * nearest iteration of any loop.
   * @param {1 | -1} direction
   */
  skipIteration(direction) {
    const begun = this.replay.iterations.filter(({ parent, born }) => parent && born < Infinity);
    const neighbours = nestOf(this.step.iteration).flatMap(({ parent, frame, number }) =>
      begun.filter(
        (i) => i.parent === parent && i.frame === frame && i.number === number + direction,
      ),
    );
    const nearest =
      direction > 0
        ? begun.find(({ born }) => born >= this.step.number)
        : begun.findLast(({ gone }) => gone <= this.step.number);
    const iteration = neighbours.at(-1) ?? nearest;
    if (iteration) this.goToIteration(iteration);
  }

  /**
   * Shows a node's details, and opens any frame that hides it.
   * @param {GraphNode | null} node
   */
  select(node) {
    this.selected = node;
    const opened = node ? boxesAround(node.box).filter((box) => this.#collapsed.delete(box)) : [];
    if (opened.length > 0) [this.#layout, this.#picture] = this.#draw();
    this.#show(0);
    if (node) this.#reveal(node);
  }

  /**
   * Collapses a frame, or opens it again. By default it is the one that the step is in.
   * @param {Box} [frame]
   */
  toggle(frame = this.#currentFrame()) {
    if (!frame) return;
    if (!this.#collapsed.delete(frame)) this.#collapsed.add(frame);
    [this.#layout, this.#picture] = this.#draw();
    this.#show(0);
    this.camera.follow(boxesAround(frame).map((box) => this.#layout.placeOf(box)));
  }

  /** Puts captions under titles if the graph is small and can then be shown much larger. */
  #chooseStacking() {
    if (this.graph.nodes.length > MOST_NODES_TO_TRY_TWICE) return;
    const [flat, stacked] = [false, true].map((isStacked) => {
      this.#shaper.isStacked = isStacked;
      return this.camera.scaleToFit(new Layout(this.graph, this.#shaper, this.#collapsed).whole);
    });
    this.#shaper.isStacked = flat < 1 && stacked > 1.1 * flat;
  }

  #currentFrame() {
    const shown = this.step.node && this.#layout.standIn(this.step.node);
    if (!shown) return undefined;
    return isBox(shown) ? shown : frameAround(shown.box);
  }

  /** @returns {[Layout, Picture]} */
  #draw() {
    const layout = new Layout(this.graph, this.#shaper, this.#collapsed);
    const picture = new Picture(this, layout, this.#shaper);
    byId("stage").replaceChildren(picture.element);
    this.camera.frame(layout);
    return [layout, picture];
  }

  /** @param {number} glide */
  #show(glide) {
    const { step, replay } = this;
    this.#picture.show(step, this.selected?.host ?? this.selected, glide);
    showPanels(this);
    inputById("scrubber").valueAsNumber = step.number;
    byId("position").textContent = `${step.number} / ${replay.last.number}`;
  }

  /** @param {GraphNode} node */
  #reveal(node) {
    this.camera.follow(this.#layout.pathTo(node.host ?? node).map((t) => this.#layout.placeOf(t)));
  }
}
