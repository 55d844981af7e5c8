// The panel that tells of the step: what happened, or else a question on what is about to.

import { accountOf } from "../model/construction.js";
import { elided, frameAround, isOnlyShape } from "../model/data.js";
import { nestOf, tagOf } from "../model/replay.js";
import { remarksOn, sentenceFor } from "../model/sentences.js";
import { frameName, nodeName, say } from "../model/words.js";
import { byId, html } from "../picture/dom.js";
import { rendered } from "./prose.js";

/** @import { Question } from "../model/quiz.js" */
/** @import { Step } from "../model/replay.js" */
/** @import { Words } from "../model/words.js" */
/** @import { Viewer } from "../viewer.js" */

/** @param {Viewer} viewer */
export function showStep(viewer) {
  const { replay, step, quiz } = viewer;
  const { asked } = quiz;
  const { sentence, remarks } = asked
    ? questionWords(asked)
    : step.piece
      ? accountOf(step.piece)
      : { sentence: sentenceFor(step, replay), remarks: remarksOn(step, replay) };
  const fill = (/** @type {string} */ id, /** @type {Words} */ words) =>
    byId(id).replaceChildren(...rendered(viewer, words));
  byId("where").textContent = placeInRun(asked?.step ?? step);
  fill("sentence", sentence);
  const fold = viewer.lead.foldAround(step.node);
  fill(
    "remarks",
    fold && !asked ? say`${remarks} This is inside the folded box ${frameName(fold)}.` : remarks,
  );
  fill("beside", asked ? [] : besideWords(viewer));
  fill("difference", differenceWords(viewer));
  const tensor = step.outputs.find((value) => value && isOnlyShape(value));
  byId("elements").textContent = (!asked && tensor?.text) || "";
  byId("failure").textContent = step.failure ?? "";
  showQuiz(viewer);
}

/** @param {Step} step */
function placeInRun({ node, iteration, piece }) {
  if (piece) {
    const frame = piece.subject && frameAround(piece.subject.box);
    return `building the gradient${frame ? ` of ${elided(frame.label, 28)}` : ""}`;
  }
  const nest = nestOf(iteration).map(
    ({ frame, number }) => `${elided(frame.label, 28)}, iteration ${number}`,
  );
  return node ? nest.join(" › ") || "outside all loops" : "";
}

/** @param {Question} question */
function questionWords({ node }) {
  const ask = node.rule === "switch" ? "Which of its outputs will be live?" : "Will it be live?";
  return {
    sentence: say`${nodeName(node)} fires next. ${ask}`,
    remarks: say`Look at the tokens on its inputs. Step forward to pass.`,
  };
}

/** @param {Viewer} viewer */
function showQuiz(viewer) {
  const { quiz, step } = viewer;
  const buttons = (quiz.asked?.choices ?? []).map((choice, i) => {
    const attributes = { title: i < 9 ? `Key ${i + 1}` : "", click: () => viewer.guess(i) };
    return html("button", attributes, choice);
  });
  byId("choices").replaceChildren(...buttons);
  const made = quiz.isOn && !quiz.asked ? quiz.guesses.get(step) : undefined;
  const verdict = made?.isRight ? "Right." : `Not so: you chose “${made?.guess}”.`;
  byId("verdict").textContent = made
    ? `${verdict} ${quiz.score} of ${quiz.guesses.size} so far.`
    : "";
  byId("verdict").className = made?.isRight ? "right" : "wrong";
}

/**
 * What the other pane does at this step.
 * @param {Viewer} viewer
 * @returns {Words}
 */
function besideWords({ twins, follower, panes, titles, step }) {
  if (!twins || !follower || !step.node) return [];
  const title = titles[panes.indexOf(follower)];
  const twin = twins.firingFor(step, follower.replay);
  if (twin) return say`In ${title}: ${sentenceFor(twin, follower.replay)}`;
  const rules = new Set(follower.graph.nodes.map(({ rule }) => rule));
  if (step.isDead && rules.has("call") && !rules.has("switch"))
    return say`In ${title}: nothing. That form has no dead tokens, and calls only what is taken.`;
  const isPartial = follower.replay.isCut || follower.replay.skipped > 0;
  return say`In ${title}: no ${isPartial ? "recorded " : ""}firing matches this one.`;
}

/**
 * @param {Viewer} viewer
 * @returns {Words}
 */
function differenceWords({ twins, titles, replay }) {
  if (!twins?.disagreement) return [];
  const [first] = twins.difference;
  if (!first?.node)
    return say`${twins.disagreement}. No two recorded firings show where that begins.`;
  const where = first.iteration.parent ? `, iteration ${tagOf(first.iteration)}` : "";
  const firing = nodeName(first.node, first);
  const culprit = twins.differing?.host
    ? say`the constant ${nodeName(twins.differing)}, an input of ${firing}`
    : firing;
  const recorded = replay.skipped > 0 ? "recorded " : "";
  return say`The results differ. The first ${recorded}difference is at ${culprit}${where}: in ${titles[1] ?? ""}, ${twins.fault}.`;
}
