// All that stands beside and under the pictures.

import { largest } from "../layout/grid.js";
import { switchMapAt } from "../model/construction.js";
import { CONTROL, frameAround, isMerge } from "../model/data.js";
import { historyAt } from "../model/history.js";
import { frameName, listed, nodeName, say, sourceName } from "../model/words.js";
import { byId, classes, filled, html, inputById } from "../picture/dom.js";
import { showDetails } from "./details.js";
import { showFrames } from "./frames.js";
import { rendered, showRows, tagBadge } from "./prose.js";
import { showStep } from "./step.js";

/** @import { Contents, History } from "../model/history.js" */
/** @import { Waiting } from "../model/replay.js" */
/** @import { Viewer } from "../viewer.js" */

const MOST_LISTS = 5;
const MOST_WAITING = 8;
/** The room in the row of a history list. */
const LIST_LETTERS = 24;

/**
 * Keeps the panels true. Where they have to scroll, it brings a new selection into view, and then
 * goes back to the step when that changes.
 * @param {Viewer} viewer
 */
export function connectPanels(viewer) {
  const [details, side] = [byId("details"), byId("side")];
  let { selected, step } = viewer;
  let isAtDetails = false;
  viewer.addEventListener("change", () => {
    showPanels(viewer);
    // scrollIntoView() would also scroll a notebook around the page.
    if (viewer.selected && viewer.selected !== selected) {
      byId("panels").scrollTop = 0;
      side.scrollTop = details.offsetTop - side.offsetTop;
      isAtDetails = true;
    } else if (isAtDetails && (viewer.step !== step || viewer.quiz.asked)) {
      side.scrollTop = 0;
      isAtDetails = false;
    }
    ({ selected, step } = viewer);
  });
}

/** @param {Viewer} viewer */
function showPanels(viewer) {
  const { replay, step } = viewer;
  const focused = document.hasFocus() && document.activeElement?.id;
  showStep(viewer);
  showDetails(viewer);
  showFrames(viewer);
  showLists(viewer);
  showRows("waiting", replay.waitingAt(step), (each) => waitingRow(viewer, each), MOST_WAITING);
  showSwitchMap(viewer);
  showControls(viewer);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {Viewer} viewer */
function showSwitchMap(viewer) {
  const entries = switchMapAt(viewer.replay, viewer.step);
  const hasSeveralLoops = new Set(entries.map(({ forward }) => frameAround(forward.box))).size > 1;
  showRows("switch-map", entries, ({ forward, backward, state }) => {
    const frame = hasSeveralLoops && frameAround(forward.box);
    const loop = frame ? say`${frameName(frame)}: ` : [];
    const words = say`${loop}${nodeName(forward)} → ${nodeName(backward)} · ${state}`;
    return html("p", { class: "link" }, rendered(viewer, words));
  });
}

/** @param {Viewer} viewer */
function showControls({ replay, step, quiz, theme, panes, lead }) {
  filled(byId("scrubber"), { max: replay.last.number });
  inputById("scrubber").valueAsNumber = step.number;
  byId("position").textContent = `${step.number} / ${replay.last.number}`;
  filled(byId("predict"), { "aria-pressed": String(quiz.isOn) });
  document.documentElement.dataset.theme = theme ?? "";
  for (const pane of panes) {
    pane.element.querySelector(".caption")?.setAttribute("aria-pressed", String(pane === lead));
  }
}

/** @param {Viewer} viewer */
function showLists(viewer) {
  const { histories, replay, step } = viewer.lead;
  const lists = histories.flatMap((history) => {
    const contents = historyAt(history, replay, step);
    return contents ? { history, ...contents } : [];
  });
  if (lists.length > MOST_LISTS) lists.sort((a, b) => b.changed - a.changed);
  showRows("lists", lists, (list) => listRow(viewer, list), MOST_LISTS);
}

/**
 * @param {Viewer} viewer
 * @param {Contents & {history: History}} list
 */
function listRow(viewer, { history, size, items, changed }) {
  const room = Math.floor(LIST_LETTERS / (largest(items, (item) => item.length) + 2));
  const shown = items.slice(-Math.max(room, 1));
  const cells = [...(size > shown.length ? [`+${size - shown.length}`] : []), ...shown];
  return html(
    "div",
    { class: classes("list-row", { changed: changed === viewer.step.number }) },
    rendered(viewer, [sourceName(history.saved)]),
    html(
      "span",
      { class: "cells" },
      cells.map((text) => html("span", {}, text)),
    ),
  );
}

/**
 * @param {Viewer} viewer
 * @param {Waiting} waiting
 */
function waitingRow(viewer, { node, iteration, lacks }) {
  const takesAny = isMerge(node) && lacks.every((edge) => edge.port !== CONTROL);
  const missing = listed(
    lacks.map((edge) => sourceName(edge)),
    takesAny ? "or" : "and",
  );
  const words = rendered(viewer, say`${nodeName(node)} lacks ${missing}`);
  return html("p", { class: "link" }, tagBadge(iteration), words);
}
