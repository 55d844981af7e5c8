// Someone who reads a page in a browser.

import * as sight from "./sight.js";

/** @import { Page } from "playwright-core" */
/** @import { Sight } from "./sight.js" */

export class Reader {
  /**
   * @param {Page} page
   * @param {boolean} hasTouch Whether the reader uses fingers in place of a mouse.
   */
  constructor(page, hasTouch = false) {
    this.page = page;
    this.hasTouch = hasTouch;
  }

  /** @param {string} selector */
  async touch(selector) {
    const target = this.page.locator(selector).first();
    await (this.hasTouch ? target.tap() : target.click());
  }

  /** @param {string} text */
  async search(text) {
    await this.touch("#search");
    await this.page.keyboard.type(text);
    await this.touch("#matches button");
  }

  /**
   * Moves the mouse, or each of some fingers, along a line. Only fingers can pinch.
   * @param {[x: number, y: number, toX: number, toY: number][]} strokes
   */
  async drag(...strokes) {
    const { mouse } = this.page;
    if (!this.hasTouch) {
      await mouse.move(strokes[0][0], strokes[0][1]);
      await mouse.down();
      await mouse.move(strokes[0][2], strokes[0][3], { steps: 4 });
      return mouse.up();
    }
    const session = await this.page.context().newCDPSession(this.page);
    for (const share of [0, 0.25, 0.5, 0.75, 1]) {
      const touchPoints = strokes.map(([x, y, toX, toY], id) => {
        return { id, x: x + share * (toX - x), y: y + share * (toY - y) };
      });
      const type = share === 0 ? "touchStart" : "touchMove";
      await session.send("Input.dispatchTouchEvent", { type, touchPoints });
    }
    await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await session.detach();
  }

  /**
   * @param {string} selector
   * @returns {Promise<string[]>} What keeps the node or box that it picks from being read.
   */
  obstacles(selector) {
    return this.#evaluate(`findObstacles(${JSON.stringify(selector)})`);
  }

  /** @returns {Promise<string[]>} The same for the current node, and any clash of panels, from here on. */
  obstaclesOnWalk() {
    const look = `() => [...findObstacles("#stage .current"), ...findClashes()]`;
    return this.#evaluate(`[...new Set(walk(${look}).flat())]`);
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
