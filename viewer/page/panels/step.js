// The panel that tells of the step: what happened, or else a question on what is about to.

import { accountOf } from "../model/construction.js";
import { elided, isOnlyShape } from "../model/data.js";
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
  if (piece) return "building the gradient";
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
  const hasDeadTokens = follower.graph.nodes.some(({ rule }) => rule === "switch");
  return step.isDead && !hasDeadTokens
    ? say`In ${title}: nothing. That form has no dead tokens, and calls only what is taken.`
    : say`In ${title}: no firing matches this one.`;
}

/**
 * @param {Viewer} viewer
 * @returns {Words}
 */
function differenceWords({ twins, titles }) {
  if (!twins?.disagreement) return [];
  const [first] = twins.difference;
  if (!first?.node)
    return say`${twins.disagreement}. No two recorded firings show where that begins.`;
  const where = first.iteration.parent ? `, iteration ${tagOf(first.iteration)}` : "";
  return say`The results differ. The first difference is at ${nodeName(first.node, first)}${where}: in ${titles[1] ?? ""}, ${twins.fault}.`;
}
