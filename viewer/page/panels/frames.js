// The panel of frames and their iterations.

import { groupBy } from "../model/data.js";
import { isThereAt, nestOf } from "../model/replay.js";
import { frameName, say } from "../model/words.js";
import { classes, html } from "../picture/dom.js";
import { rendered, showRows } from "./prose.js";

/** @import { Iteration, Step } from "../model/replay.js" */
/** @import { Viewer } from "../viewer.js" */

const MOST_CHIPS = 14;

/** @param {Viewer} viewer */
export function showFrames(viewer) {
  const { replay, step, quiz } = viewer;
  // How many iterations are to come would give away the answers.
  const horizon = quiz.isOn ? step.number : replay.last.number;
  const known = replay.iterations.filter(({ parent, born }) => parent && born <= horizon);
  const byParent = groupBy(known, ({ parent }) => parent);
  /** @type {(around: Iteration) => Iteration[][]} */
  const instancesIn = (around) =>
    [...groupBy(byParent.get(around) ?? [], ({ frame }) => frame).values()].flatMap((instance) => [
      instance,
      ...instancesIn(focusIn(instance, step)),
    ]);
  showRows("frames", instancesIn(replay.iterations[0]), (all, i) => frameRow(viewer, all, i));
}

/**
 * The iteration of an instance whose inner loops are listed: the step's own, or else the nearest.
 * @param {Iteration[]} instance
 * @param {Step} step
 */
function focusIn(instance, step) {
  const nest = nestOf(step.iteration);
  return (
    instance.find((i) => nest.includes(i)) ??
    instance.find((i) => isThereAt(i, step)) ??
    instance.findLast((i) => i.born <= step.number) ??
    instance[0]
  );
}

/**
 * @param {Viewer} viewer
 * @param {Iteration[]} instance The iterations of a frame, within one of the frame around it.
 * @param {number} position
 */
function frameRow(viewer, instance, position) {
  const { step } = viewer;
  const nest = nestOf(step.iteration);
  const focus = focusIn(instance, step);
  const middle = instance.indexOf(focus);
  const first = Math.max(Math.min(middle - MOST_CHIPS / 2, instance.length - MOST_CHIPS), 0);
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
  const { frame, parent } = focus;
  const around = parent?.parent ? say` in ${frameName(parent.frame)} ${parent.number}` : [];
  const heading = html(
    "p",
    {},
    rendered(viewer, [frameName(frame)]),
    html("span", { class: "quiet" }, rendered(viewer, say`${around} · ${status}`)),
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
  const [min, max] = [instance[0].number, instance[instance.length - 1].number];
  const attributes = { type: "number", min, max, placeholder: `${min}–${max}` };
  const field = html("input", {
    ...attributes,
    "aria-label": "Go to iteration",
    id: `jump-${position}`,
  });
  field.addEventListener("keydown", ({ key }) => {
    const iteration = instance.find(({ number }) => number === field.valueAsNumber);
    if (key !== "Enter" || !iteration) return;
    field.blur(); // So that the keys are the viewer's again.
    viewer.goToIteration(iteration);
  });
  return field;
}
