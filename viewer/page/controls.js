// The buttons and the keys.

import { byId, inputById } from "./picture/dom.js";

/** @import { Viewer } from "./viewer.js" */

const LONGEST_GLIDE = 280;

class Player {
  #timer = 0;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  /** The milliseconds that each step gets. */
  get #period() {
    return 1000 / Number(inputById("speed").value);
  }

  toggle() {
    if (this.#timer) return this.pause();
    if (this.#viewer.step === this.#viewer.replay.last) this.#viewer.goTo(0);
    byId("play").setAttribute("aria-pressed", "true");
    this.#tick();
  }

  pause() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    byId("play").setAttribute("aria-pressed", "false");
  }

  stepForward() {
    const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.#viewer.advance(1, isCalm ? 0 : Math.min(LONGEST_GLIDE, 0.8 * this.#period));
  }

  #tick() {
    this.stepForward();
    const { step, replay, quiz } = this.#viewer;
    if (step === replay.last || quiz.asked) this.pause();
    else this.#timer = window.setTimeout(() => this.#tick(), this.#period);
  }
}

/** @param {Viewer} viewer */
function switchTheme(viewer) {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  viewer.setTheme((viewer.theme ?? usual) === "dark" ? "light" : "dark");
}

/**
 * What each key does. A button names its key in `data-key`.
 * @param {Viewer} viewer
 * @param {Player} player
 */
function actionsFor(viewer, player) {
  const paused = (/** @type {() => void} */ move) => () => {
    player.pause();
    move();
  };
  const zoomBy = (/** @type {number} */ factor) => () =>
    viewer.panes.forEach(({ camera }) => camera.zoom(factor));
  /** @type {Map<string, () => unknown>} */
  const actions = new Map([
    ["ArrowRight", paused(() => player.stepForward())],
    ["ArrowLeft", paused(() => viewer.advance(-1))],
    ["ArrowDown", paused(() => viewer.skipIteration(1))],
    ["ArrowUp", paused(() => viewer.skipIteration(-1))],
    ["Home", paused(() => viewer.goTo(0))],
    ["End", paused(() => viewer.jumpTo(Infinity))],
    [" ", () => player.toggle()],
    ["+", zoomBy(1.25)],
    ["=", zoomBy(1.25)],
    ["-", zoomBy(0.8)],
    ["f", () => viewer.panes.forEach(({ camera }) => camera.fit())],
    ["c", () => viewer.toggle()],
    ["[", () => viewer.setAllFolded(true)],
    ["]", () => viewer.setAllFolded(false)],
    ["p", () => viewer.setPredicting(!viewer.quiz.isOn)],
    ["t", () => switchTheme(viewer)],
    ["/", () => byId("search").focus()],
    ["?", () => byId("help").toggleAttribute("hidden")],
    ["Escape", () => (byId("help").hidden ? viewer.select(null) : (byId("help").hidden = true))],
  ]);
  for (let key = 1; key <= 9; ++key) actions.set(`${key}`, () => viewer.guess(key - 1));
  return actions;
}

/**
 * Tells whether a key has a meaning of its own to the element that has the focus. The arrows step
 * through the run from anywhere but a field that holds text.
 * @param {KeyboardEvent} event
 */
function isForFocus({ target, key }) {
  if (target instanceof HTMLInputElement && target.type !== "range") {
    return target.value !== "" || key.length === 1;
  }
  return key === " " && target instanceof Element && target.matches("button, select");
}

/** @param {Viewer} viewer */
export function connectControls(viewer) {
  const player = new Player(viewer);
  const actions = actionsFor(viewer, player);
  document.addEventListener("keydown", (event) => {
    const action = actions.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
    if (!action || event.ctrlKey || event.metaKey || event.altKey || isForFocus(event)) return;
    event.preventDefault();
    action();
  });
  for (const button of document.querySelectorAll("[data-key]")) {
    button.addEventListener("click", () => actions.get(button.getAttribute("data-key") ?? "")?.());
  }
  // A button that is clicked takes no focus, so that the space bar goes on playing and pausing.
  document.addEventListener("mousedown", (event) => {
    if (!(event.target instanceof Element && event.target.closest("button"))) return;
    event.preventDefault();
    // The keys must still come here, and not go to a field or to a notebook around the page.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    window.focus();
  });
  byId("speed").addEventListener("change", () => byId("speed").blur());
  for (const pane of viewer.panes) {
    const lead = () => viewer.jumpTo(pane.step.number, pane);
    pane.element.querySelector(".caption")?.addEventListener("click", lead);
  }
  byId("scrubber").addEventListener("input", () => {
    player.pause();
    viewer.goTo(inputById("scrubber").valueAsNumber);
  });
}
