// Words as elements, in which each node's name is a link; and the rows of a panel.

import { tagOf } from "../model/replay.js";
import { byId, html } from "../picture/dom.js";

/** @import { Iteration } from "../model/replay.js" */
/** @import { Name, Words } from "../model/words.js" */
/** @import { Viewer } from "../viewer.js" */

/**
 * @param {Viewer} viewer
 * @param {Words} words
 */
export function rendered(viewer, words) {
  return words.map((word) => (typeof word === "string" ? word : renderedName(viewer, word)));
}

/**
 * A link selects its node. If it names one firing, it also goes to that step.
 * @param {Viewer} viewer
 * @param {Name} name
 */
function renderedName(viewer, { kind, text, title, node, firing }) {
  if (!node) return html(kind === "value" ? "b" : "code", { title }, text);
  const follow = () => {
    if (firing) viewer.jumpTo(firing.number, viewer.paneOf(node));
    viewer.select(node);
  };
  const keydown = (/** @type {Event} */ event) =>
    event instanceof KeyboardEvent && event.key === "Enter" && follow();
  return html("code", { title, role: "link", tabindex: 0, click: follow, keydown }, text);
}

/** @param {Iteration} iteration */
export function tagBadge(iteration) {
  return iteration.parent ? [html("span", { class: "badge" }, tagOf(iteration))] : [];
}

/**
 * Fills a panel, which is hidden while it has nothing to show.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T, position: number) => HTMLElement} rowFor
 * @param {number} most
 */
export function showRows(id, items, rowFor, most = Infinity) {
  const more =
    items.length > most ? [html("p", { class: "quiet" }, `and ${items.length - most} more`)] : [];
  byId(id).hidden = items.length === 0;
  byId(id).lastElementChild?.replaceChildren(...items.slice(0, most).map(rowFor), ...more);
}
