// The panel of the node that is selected.

import { deadInputOf } from "../model/causes.js";
import { isMerge } from "../model/data.js";
import { whyDead } from "../model/sentences.js";
import { nodeName, say, sourceName, valueName } from "../model/words.js";
import { classes, html } from "../picture/dom.js";
import { rendered, showRows, tagBadge } from "./prose.js";

/** @import { GraphNode } from "../model/data.js" */
/** @import { Step, Token } from "../model/replay.js" */
/** @import { Pane } from "../pane.js" */
/** @import { Viewer } from "../viewer.js" */

/** @typedef {{tokens: Token[], firing?: Step, isPast: boolean}} Inputs */

const MOST_FIRINGS = 8;

/** @param {Viewer} viewer */
export function showDetails(viewer) {
  showRows("details", viewer.selected ? [viewer.selected] : [], (selected) => {
    const node = selected.rule === "fetch" ? selected.inputs[0].from : selected;
    const pane = viewer.paneOf(node);
    const inputs = inputsAt(pane, node);
    return html(
      "div",
      {},
      html("p", {}, html("code", {}, node.name), ` ${node.op}`),
      deathNote(viewer, node, inputs),
      twinsNote(viewer, node),
      inputList(viewer, node, inputs),
      node.attrs.map((attr) => html("p", { class: "quiet" }, attr)),
      pane.replay.hasRun ? firingList(viewer, pane, node) : [],
    );
  });
}

/**
 * The tokens that a node has in the iteration that the picture shows, whether it has taken them or
 * not; or else those that it took when it last fired.
 * @param {Pane} pane
 * @param {GraphNode} node
 * @returns {Inputs}
 */
function inputsAt({ replay, step }, node) {
  const focus = replay.focusAt(step);
  const isShown = (/** @type {Step | Token} */ { iteration }) =>
    !iteration.parent || focus.get(iteration.frame) === iteration;
  const done = replay
    .firingsOf(node)
    .filter(({ number, failure }) => number <= step.number && !failure);
  const waiting = replay.tokensAt(step).filter((token) => token.edge.to === node && isShown(token));
  const firing = done.findLast(isShown) ?? (waiting.length > 0 ? undefined : done.at(-1));
  return { tokens: firing?.taken ?? waiting, firing, isPast: !!firing && !isShown(firing) };
}

/**
 * @param {Viewer} viewer
 * @param {GraphNode} node
 * @param {Inputs} inputs
 */
function deathNote(viewer, node, { tokens, firing, isPast }) {
  const dead = (firing?.isDead && deadInputOf(firing)) || tokens.find(({ isDead }) => isDead);
  if (!dead) return [];
  const input = sourceName(dead.edge, dead.sender);
  const isDoomed = !isMerge(node) && node.rule !== "trigger";
  const [it, its, is] = isPast
    ? ["When it last fired, it", "When it last fired, its", "was"]
    : ["It", "Its", "is"];
  const state =
    firing?.isDead || (!firing && isDoomed)
      ? say`${it} ${firing ? is : "will be"} dead, as its input ${input} ${is}.`
      : say`${its} input ${input} ${is} dead.`;
  const words = rendered(viewer, say`${state} ${whyDead(dead)}`);
  return html("p", { class: "why" }, tagBadge(dead.iteration), words);
}

/**
 * @param {Viewer} viewer
 * @param {GraphNode} node
 */
function twinsNote(viewer, node) {
  if (!viewer.twins) return [];
  const other = viewer.titles[viewer.panes[0].holds(node) ? 1 : 0];
  const twins = viewer.twins.of(node).map((twin) => {
    const place = twin.box.kind === "function" ? ` of ${twin.box.label}` : "";
    const words = rendered(viewer, say`${nodeName(twin)} ${twin.op}${place}`);
    return html("li", {}, words);
  });
  const heading = twins.length > 0 ? `In ${other}, it is:` : `Nothing in ${other} stands for it.`;
  return [html("p", {}, heading), html("ul", { class: "twins" }, twins)];
}

/**
 * @param {Viewer} viewer
 * @param {GraphNode} node
 * @param {Inputs} inputs
 */
function inputList(viewer, node, { tokens, isPast }) {
  const byEdge = new Map(tokens.map((token) => [token.edge, token]));
  const built = node.inputs.filter(({ from }) => from.born <= viewer.step.number);
  const rows = built.map((edge) => {
    const token = byEdge.get(edge);
    const value = token?.value ? valueName(token.value, true) : token?.isDead ? "dead" : "go";
    return html("li", {}, rendered(viewer, say`${sourceName(edge)} ${token ? value : ""}`));
  });
  const heading = isPast ? "Inputs, when it last fired:" : "Inputs:";
  return rows.length > 0 ? [html("p", {}, heading), html("ul", { class: "inputs" }, rows)] : [];
}

/**
 * @param {Viewer} viewer
 * @param {Pane} pane
 * @param {GraphNode} node
 */
function firingList(viewer, pane, node) {
  if (node.host)
    return [
      html(
        "p",
        {},
        node.caller ? "Its function makes no use of it." : "It is drawn inside its consumer.",
      ),
    ];
  const { replay, step } = pane;
  const all = replay.firingsOf(node).filter(({ number }) => number > 0);
  const done = all.filter(({ number }) => number <= step.number);
  const firings = viewer.quiz.isOn ? done : all;
  const first = Math.max(
    Math.min(done.length - MOST_FIRINGS / 2, firings.length - MOST_FIRINGS),
    0,
  );
  const count = firings.length === 1 ? "once" : `${firings.length} times`;
  const isPartial = replay.isCut || replay.skipped > 0;
  const tally = viewer.quiz.isOn
    ? `It has fired ${count}.`
    : `It fires ${count}${isPartial ? " in this recording" : ""}.`;
  const rows = firings.slice(first, first + MOST_FIRINGS).map((firing) => {
    const outputs = firing.outputs.map((value) => value?.text ?? "dead").join("; ");
    const text = firing.failure ? "fails" : firing.isDead ? "dead" : outputs || "done";
    const attributes = {
      id: `firing-${firing.number}`,
      class: classes("firing", { current: firing === step }),
      click: () => viewer.jumpTo(firing.number, pane),
    };
    return html("button", attributes, tagBadge(firing.iteration), text);
  });
  return [html("p", {}, tally), ...rows];
}
