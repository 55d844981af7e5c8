// The state of the page, and all that a reader can do to it. A page has one pane, or two of which
// one leads: the controls move through its steps, and the other keeps beside it.

import { boxesAround, isFoldable } from "./model/data.js";
import { Quiz } from "./model/quiz.js";
import { Twins } from "./model/twins.js";
import { Pane } from "./pane.js";

/** @import { Box, Data, GraphNode } from "./model/data.js" */
/** @import { Iteration } from "./model/replay.js" */

/** Sends "change" whenever there is something new to show. */
export class Viewer extends EventTarget {
  /** @type {GraphNode | null} */
  selected = null;
  quiz = new Quiz();
  /** @type {"light" | "dark" | null} Null follows the system. */
  theme = null;

  /**
   * @param {Data} data
   * @param {HTMLElement[]} elements One for each pane.
   */
  constructor(data, elements) {
    super();
    const { comparison } = data;
    /** @type {Pane[]} */
    this.panes = (comparison ? [data, comparison.other] : [data]).map((part, i) => {
      const clicks = {
        select: (/** @type {GraphNode} */ node) => this.select(node, false),
        toggle: (/** @type {Box} */ box) => this.toggle(box, this.panes[i]),
      };
      return new Pane(part, elements[i], clicks);
    });
    this.lead = this.panes[0];
    this.titles = comparison?.titles ?? [];
    this.twins = comparison && new Twins(comparison, this.panes);
  }

  get step() {
    return this.lead.step;
  }

  get replay() {
    return this.lead.replay;
  }

  get follower() {
    return this.panes.find((pane) => pane !== this.lead);
  }

  /** @param {GraphNode} node */
  paneOf(node) {
    return this.panes.find((pane) => pane.holds(node)) ?? this.lead;
  }

  /**
   * Goes to a step, and leaves folded what is folded.
   * @param {number} number
   * @param {number} glide The milliseconds in which the step's tokens move into place.
   */
  goTo(number, glide = 0) {
    this.#moveTo(number);
    this.#showStep(glide);
  }

  /**
   * Goes to a step, and opens any box that hides it.
   * @param {number} number
   * @param {Pane} pane The pane whose step it is, which then leads.
   */
  jumpTo(number, pane = this.lead) {
    this.lead = pane;
    this.#moveTo(number);
    for (const each of this.panes) each.unfoldAround(each.step.node ? [each.step.node] : []);
    this.#showStep(0);
  }

  /**
   * Takes a step, or first asks the reader to predict it. A run of firings inside one folded box
   * counts as one.
   * @param {1 | -1} direction
   * @param {number} glide
   */
  advance(direction, glide = 0) {
    if (direction < 0 && this.quiz.asked) return this.goTo(this.step.number);
    const { steps } = this.replay;
    const foldAt = (/** @type {number} */ at) => this.lead.foldAround(steps[at]?.node);
    let number = this.step.number + direction;
    // Each piece of a gradient has something to teach, wherever it is.
    if (!this.replay.hasRun) return this.jumpTo(number);
    while (foldAt(number) && foldAt(number) === foldAt(number + 1)) number += direction;
    const question = direction > 0 && !foldAt(number) && this.quiz.ask(steps[number]);
    if (!question) return this.goTo(number, glide);
    this.#show(0);
    this.lead.follow(question.node);
  }

  /** @param {number} choice */
  guess(choice) {
    if (this.quiz.guess(choice)) this.advance(1);
  }

  /** @param {boolean} isOn */
  setPredicting(isOn) {
    Object.assign(this.quiz, { isOn: isOn && this.replay.hasRun, asked: null });
    this.#show(0);
  }

  /** @param {Viewer["theme"]} theme */
  setTheme(theme) {
    this.theme = theme;
    this.#show(0);
  }

  /**
   * Goes to the step at which an iteration first fires a node.
   * @param {Iteration} iteration
   */
  goToIteration(iteration) {
    const first = this.replay.steps.find((step) => step.iteration === iteration);
    this.jumpTo(first?.number ?? iteration.born);
  }

  /** @param {1 | -1} direction */
  skipIteration(direction) {
    const iteration = this.replay.iterationBeside(this.step, direction);
    if (iteration) this.goToIteration(iteration);
  }

  /**
   * Shows a node's details, and its twins in the other pane.
   * @param {GraphNode | null} node
   * @param {boolean} seeks Whether it has to be brought into view, as it does unless it was clicked.
   */
  select(node, seeks = true) {
    this.selected = node;
    const twins = this.#twinsOfSelected();
    // An If or a While is only the box around what a v1 node became.
    const twin = twins.find(({ rule }) => rule !== "call") ?? twins.at(0);
    const sought = [seeks ? node : null, twin].flatMap((each) => each ?? []);
    for (const each of sought) this.paneOf(each).unfoldAround([each]);
    this.#show(0);
    for (const each of sought) this.paneOf(each).approach(each);
  }

  /**
   * Folds a box, or opens it again. By default it is the innermost around the step.
   * @param {Box} [box]
   * @param {Pane} pane
   */
  toggle(box = this.#currentBox(), pane = this.lead) {
    if (!box) return;
    pane.toggle(box);
    this.#show(0);
  }

  /** @param {boolean} isFolded */
  setAllFolded(isFolded) {
    for (const pane of this.panes) pane.setAllFolded(isFolded);
    this.#showStep(0);
  }

  #currentBox() {
    const { node } = this.step;
    return this.lead.foldAround(node) ?? (node ? boxesAround(node.box) : []).findLast(isFoldable);
  }

  #twinsOfSelected() {
    return (this.selected && this.twins?.of(this.selected)) ?? [];
  }

  /** @param {number} number */
  #moveTo(number) {
    const { lead, follower, replay } = this;
    this.quiz.asked = null;
    lead.step = replay.steps[Math.min(Math.max(number, 0), replay.last.number)];
    if (follower && this.twins) {
      follower.step = this.twins.stepBeside(lead.step, replay, follower.replay);
    }
  }

  /** @param {number} glide */
  #showStep(glide) {
    this.#show(glide);
    for (const pane of this.panes) pane.follow(pane.step.node);
  }

  /** @param {number} glide */
  #show(glide) {
    const { asked } = this.quiz;
    for (const pane of this.panes) {
      const own = (/** @type {(GraphNode | null | undefined)[]} */ ...nodes) =>
        nodes.flatMap((node) => (node && pane.holds(node) ? node : []));
      const { step } = pane;
      const isWrong = step.failure || this.twins?.difference.includes(step);
      const marks = {
        current: asked ? [] : own(step.node),
        asked: own(asked?.node),
        failed: isWrong ? own(step.node) : [],
        selected: own(this.selected),
        twin: own(...this.#twinsOfSelected()),
      };
      pane.show(marks, pane === this.lead ? glide : 0);
    }
    this.dispatchEvent(new Event("change"));
  }
}
