// Someone who reads a page in a browser.

import * as sight from "./sight.js";

/** @import { Page } from "playwright-core" */
/** @import { Sight } from "./sight.js" */

export class Reader {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** @param {string} selector */
  text(selector) {
    return this.page.evaluate(sight.textOf, selector);
  }

  /** @returns {Promise<Sight>} */
  look() {
    return this.#evaluate("look()");
  }

  /** @returns {Promise<Sight[]>} What is seen after each step from here to the end. */
  walk() {
    return this.#evaluate("walk(look)");
  }

  /** @returns {Promise<string[]>} What is wrong with the picture at any step from here on. */
  flaws() {
    return this.#evaluate("[...new Set(walk(findFlaws).flat())]");
  }

  /**
   * Scrubs to the step at which a node fires.
   * @param {string} name
   * @param {string} where As the page shows it: "grow, iteration 1".
   */
  async goTo(name, where = "outside all loops") {
    await this.press("Home");
    const steps = await this.walk();
    const found = steps.findIndex((step) => step.current === name && step.where === where);
    if (found < 0) throw new Error(`${name} does not fire in ${where}`);
    await this.page.fill("#scrubber", `${found + 1}`);
  }

  /** The part of the picture that is in view: its left, top, width and height. */
  async view() {
    return ((await this.page.getAttribute("#stage", "viewBox")) ?? "").split(" ").map(Number);
  }

  /** @param {string} expression It may use the functions of sight.js. */
  #evaluate(expression) {
    return this.page.evaluate(`{ ${Object.values(sight).join("\n")}; ${expression} }`);
  }
}
