// The buttons, the keys and the search.

import { elided } from "./data.js";
import { byId, html, inputById } from "./dom.js";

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
    if (this.#viewer.step === this.#viewer.replay.last) this.pause();
    else this.#timer = window.setTimeout(() => this.#tick(), this.#period);
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/**
 * What each key does. A button names its key in `data-key`.
 * @param {Viewer} viewer
 * @param {Player} player
 * @returns {Map<string, () => void>}
 */
function actionsFor(viewer, player) {
  const paused = (/** @type {() => void} */ move) => () => {
    player.pause();
    move();
  };
  return new Map([
    ["ArrowRight", paused(() => player.stepForward())],
    ["ArrowLeft", paused(() => viewer.advance(-1))],
    ["ArrowDown", paused(() => viewer.skipIteration(1))],
    ["ArrowUp", paused(() => viewer.skipIteration(-1))],
    ["Home", paused(() => viewer.goTo(0))],
    ["End", paused(() => viewer.goTo(Infinity))],
    [" ", () => player.toggle()],
    ["+", () => viewer.camera.zoom(1.25)],
    ["=", () => viewer.camera.zoom(1.25)],
    ["-", () => viewer.camera.zoom(0.8)],
    ["f", () => viewer.camera.fit()],
    ["c", () => viewer.toggle()],
    ["t", switchTheme],
    ["/", () => byId("search").focus()],
    ["?", () => byId("help").toggleAttribute("hidden")],
    ["Escape", () => viewer.select(null)],
  ]);
}

/**
 * Tells whether a key has a meaning of its own to the element that has the focus.
 * @param {KeyboardEvent} event
 */
function isForFocus({ target, key }) {
  if (!(target instanceof Element)) return false;
  const typesText = target.matches("input:not([type=range]), select");
  return typesText || (key === " " && target.matches("button"));
}

/** @param {Viewer} viewer */
export function connectControls(viewer) {
  const player = new Player(viewer);
  const actions = actionsFor(viewer, player);
  document.addEventListener("keydown", (event) => {
    const action = actions.get(event.key);
    if (!action || event.ctrlKey || event.metaKey || event.altKey || isForFocus(event)) return;
    event.preventDefault();
    action();
  });
  for (const button of document.querySelectorAll("[data-key]")) {
    button.addEventListener("click", () => actions.get(button.getAttribute("data-key") ?? "")?.());
  }
  // A button that is clicked takes no focus, so that the space bar goes on playing and pausing.
  document.addEventListener("mousedown", (event) => {
    if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
  });
  byId("scrubber").addEventListener("input", () => {
    player.pause();
    viewer.goTo(inputById("scrubber").valueAsNumber);
  });
  connectSearch(viewer);
}

/** @param {Viewer} viewer */
function connectSearch(viewer) {
  const MOST_MATCHES = 10;
  const [field, list] = [inputById("search"), byId("matches")];
  const close = () => {
    field.value = "";
    field.blur();
    list.replaceChildren();
  };
  field.addEventListener("input", () => {
    const found = field.value ? matchesFor(viewer, field.value.toLowerCase()) : [];
    const buttons = found.slice(0, MOST_MATCHES).map((node) => {
      const click = () => {
        close();
        viewer.select(node);
      };
      return html(
        "button",
        { click },
        elided(node.name, 34),
        html("span", { class: "quiet" }, node.op),
      );
    });
    const note =
      found.length > MOST_MATCHES ? `and ${found.length - MOST_MATCHES} more` : "No node matches";
    const needsNote = field.value && (found.length === 0 || found.length > MOST_MATCHES);
    list.replaceChildren(...buttons, ...(needsNote ? [html("p", { class: "quiet" }, note)] : []));
  });
  field.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") list.querySelector("button")?.click();
    if (key === "Escape") close();
  });
}

/**
 * The nodes whose names or ops hold the text, those with the shortest names first.
 * @param {Viewer} viewer
 * @param {string} text
 */
function matchesFor({ graph }, text) {
  return graph.nodes
    .filter(
      ({ name, op, rule }) => rule !== "fetch" && `${name} ${op}`.toLowerCase().includes(text),
    )
    .sort((a, b) => a.name.length - b.name.length);
}
