// Predict, then step: before a node fires, the reader says which of its outputs will be live.

import { isTwoWay } from "./data.js";

/** @import { GraphNode } from "./data.js" */
/** @import { Step } from "./replay.js" */

/**
 * @typedef {object} Question
 * @property {Step} step The firing that is asked about, and not yet shown.
 * @property {GraphNode} node
 * @property {string[]} choices
 * @property {number} answer
 */

export class Quiz {
  isOn = false;
  /** @type {Question | null} */
  asked = null;
  /** @type {Map<Step, {guess: string, isRight: boolean}>} Only the first guess at each counts. */
  guesses = new Map();

  /**
   * Asks about a step, if there is anything to predict and it is not being asked already.
   * @param {Step | undefined} step
   */
  ask(step) {
    const isDue = this.isOn && step && !this.asked && !this.guesses.has(step);
    this.asked = isDue ? questionOn(step) : null;
    return this.asked;
  }

  /** @param {number} choice */
  guess(choice) {
    const { step, choices, answer } = this.asked ?? {};
    if (!step || !choices?.[choice]) return false;
    this.guesses.set(step, { guess: choices[choice], isRight: choice === answer });
    return true;
  }

  get score() {
    return [...this.guesses.values()].filter(({ isRight }) => isRight).length;
  }
}

/**
 * The questions are on Switches, on the Merges of branches, and on what a Switch feeds. They are
 * chosen by the graph and not by the run, so that being asked gives nothing away.
 * @param {Step} step
 * @returns {Question | null}
 */
function questionOn(step) {
  const { node, outputs, isDead } = step;
  if (!node || step.failure || step.piece) return null;
  if (node.rule === "switch") {
    const ports = isTwoWay(node) ? ["False", "True"] : outputs.map((_, port) => `${port}`);
    const choices = [...ports.map((port) => `${port} side`), "None"];
    return { step, node, choices, answer: isDead ? ports.length : outputs.findIndex(Boolean) };
  }
  const isAfterSwitch = node.inputs.some(({ from }) => from.rule === "switch");
  if (!isAfterSwitch && node.rule !== "merge" && node.rule !== "next") return null;
  return { step, node, choices: ["Live", "Dead"], answer: Number(isDead) };
}
