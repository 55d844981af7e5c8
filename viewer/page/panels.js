// What stands beside the picture: the step in words, the frames, the lists, the nodes that wait,
// and the node that is selected.

import { CONTROL, elided, groupBy, isMerge, isOnlyShape } from "./data.js";
import { byId, classes, html } from "./dom.js";
import { largest } from "./grid.js";
import { historyAt } from "./history.js";
import { isThereAt, nestOf, tagOf } from "./replay.js";
import {
  frameName,
  listed,
  nodeName,
  remarksOn,
  say,
  sentenceFor,
  sourceName,
} from "./sentences.js";

/** @import { GraphNode } from "./data.js" */
/** @import { Contents, History } from "./history.js" */
/** @import { Iteration, Step, Waiting } from "./replay.js" */
/** @import { Viewer } from "./viewer.js" */

const MOST_CHIPS = 14;
const MOST_LISTS = 5;
const MOST_ROWS = 8;
/** The room in the row of a history list. */
const LIST_LETTERS = 24;

/** @param {Viewer} viewer */
export function showPanels(viewer) {
  const { replay, step, selected, histories } = viewer;
  const focused = document.activeElement?.id;
  showStep(viewer);
  const frames = groupBy(
    replay.iterations.filter((i) => i.parent && i.born < Infinity),
    (i) => i.frame,
  );
  showRows("frames", [...frames.values()], (all, i) => frameRow(viewer, all, i), Infinity);
  const lists = histories.map((history) => ({ history, ...historyAt(history, replay, step) }));
  if (lists.length > MOST_LISTS) lists.sort((a, b) => b.changed - a.changed);
  showRows("lists", lists, (list) => listRow(list, step), MOST_LISTS);
  showRows("waiting", replay.waitingAt(step), (waiting) => waitingRow(viewer, waiting), MOST_ROWS);
  showRows("details", selected ? [selected] : [], (node) => nodeDetails(viewer, node), 1);
  if (focused) document.getElementById(focused)?.focus();
}

/**
 * Fills a panel, which is hidden while it has nothing to show.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T, position: number) => HTMLElement} rowFor
 * @param {number} most
 */
function showRows(id, items, rowFor, most) {
  const more =
    items.length > most ? [html("p", { class: "quiet" }, `and ${items.length - most} more`)] : [];
  byId(id).hidden = items.length === 0;
  byId(id).lastElementChild?.replaceChildren(...items.slice(0, most).map(rowFor), ...more);
}

/** @param {Viewer} viewer */
function showStep({ replay, step }) {
  const nest = nestOf(step.iteration).map(
    ({ frame, number }) => `${elided(frame.label, 28)}, iteration ${number}`,
  );
  byId("where").textContent = step.node ? nest.join(" › ") || "outside all loops" : "";
  byId("sentence").replaceChildren(...sentenceFor(step));
  byId("elements").textContent =
    step.outputs.find((value) => value && isOnlyShape(value))?.text ?? "";
  byId("remarks").replaceChildren(...remarksOn(step, replay));
  byId("failure").textContent = step.failure ?? "";
}

/**
 * The iterations of one frame: in the instance that is under way, or else the nearest.
 * @param {Viewer} viewer
 * @param {Iteration[]} all
 * @param {number} position
 */
function frameRow(viewer, all, position) {
  const { step } = viewer;
  const nest = nestOf(step.iteration);
  const focus =
    all.find((i) => nest.includes(i)) ??
    all.find((i) => isThereAt(i, step)) ??
    all.findLast((i) => i.born <= step.number) ??
    all[0];
  const instance = all.filter((i) => i.parent === focus.parent);
  const first = Math.max(Math.min(focus.number - MOST_CHIPS / 2, instance.length - MOST_CHIPS), 0);
  const chips = instance.slice(first, first + MOST_CHIPS).map((iteration) => {
    const states = { open: isThereAt(iteration, step), done: iteration.gone <= step.number };
    const attributes = {
      id: `iteration-${position}-${iteration.number}`,
      class: classes("chip", { ...states, current: nest.includes(iteration) }),
      title: `Go to iteration ${iteration.number}`,
      click: () => viewer.goToIteration(iteration),
    };
    return html("button", attributes, `${iteration.number}`);
  });
  const open = instance.filter((i) => isThereAt(i, step)).length;
  const status = open > 0 ? `${open} open` : focus.born > step.number ? "not begun" : "ended";
  const around = focus.parent?.parent
    ? say` in ${frameName(focus.parent)} ${focus.parent.number}`
    : [];
  const heading = html(
    "p",
    {},
    frameName(focus),
    html("span", { class: "quiet" }, around, ` · ${status}`),
  );
  const field = instance.length > MOST_CHIPS ? iterationField(viewer, instance, position) : [];
  return html(
    "div",
    { class: "frame-row" },
    heading,
    html("div", { class: "chips" }, chips, field),
  );
}

/**
 * @param {Viewer} viewer
 * @param {Iteration[]} instance
 * @param {number} position
 */
function iterationField(viewer, instance, position) {
  const max = instance.length - 1;
  const attributes = { type: "number", min: 0, max, placeholder: `0–${max}` };
  const field = html("input", {
    ...attributes,
    "aria-label": "Go to iteration",
    id: `jump-${position}`,
  });
  field.addEventListener("keydown", ({ key }) => {
    const iteration = instance[field.valueAsNumber];
    if (key === "Enter" && iteration) viewer.goToIteration(iteration);
  });
  return field;
}

/**
 * @param {Contents & {history: History}} list
 * @param {Step} step
 */
function listRow({ history, size, items, changed }, step) {
  const room = Math.floor(LIST_LETTERS / (largest(items, (item) => item.length) + 2));
  const shown = items.slice(-Math.max(room, 1));
  const cells = [...(size > shown.length ? [`+${size - shown.length}`] : []), ...shown];
  return html(
    "div",
    { class: classes("list-row", { changed: changed === step.number }) },
    sourceName(history.saved),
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
  const missing = listed(lacks.map(sourceName), takesAny ? "or" : "and");
  const words = say`${tagBadge(iteration)}${nodeName(node)} lacks ${missing}`;
  return html("p", { class: "link", click: () => viewer.select(node) }, words);
}

/** @param {Iteration} iteration */
function tagBadge(iteration) {
  return iteration.parent ? [html("span", { class: "badge" }, tagOf(iteration))] : [];
}

/**
 * @param {Viewer} viewer
 * @param {GraphNode} node
 */
function nodeDetails(viewer, node) {
  const source = node.rule === "fetch" ? node.inputs[0].from : node;
  const firings = viewer.replay.stepsByNode.get(source) ?? [];
  const done = firings.filter(({ number }) => number <= viewer.step.number).length;
  const first = Math.max(Math.min(done - MOST_ROWS / 2, firings.length - MOST_ROWS), 0);
  const inputs = source.inputs.length > 0 ? say` of ${listed(source.inputs.map(sourceName))}` : [];
  const count = firings.length === 1 ? "once" : `${firings.length} times`;
  return html(
    "div",
    {},
    html("p", {}, html("code", {}, source.name), ` ${source.op}`, inputs),
    source.attrs.map((attr) => html("p", { class: "quiet" }, attr)),
    html("p", {}, source.host ? "It is drawn inside its consumer." : `It fires ${count}.`),
    firings.slice(first, first + MOST_ROWS).map((firing) => firingRow(viewer, firing)),
  );
}

/**
 * @param {Viewer} viewer
 * @param {Step} firing
 */
function firingRow(viewer, firing) {
  const outputs = firing.outputs.map((value) => value?.text ?? "dead").join("; ");
  const text = firing.failure ? "fails" : firing.isDead ? "dead" : outputs || "done";
  const attributes = {
    id: `firing-${firing.number}`,
    class: classes("firing", { current: firing === viewer.step }),
    click: () => viewer.goTo(firing.number),
  };
  return html("button", attributes, tagBadge(firing.iteration), text);
}
