// Finding a node by its name or its op.

import { elided } from "./model/data.js";
import { byId, html, inputById } from "./picture/dom.js";

/** @import { GraphNode } from "./model/data.js" */
/** @import { Viewer } from "./viewer.js" */

const MOST_MATCHES = 10;

/** @param {Viewer} viewer */
export function connectSearch(viewer) {
  const [field, list] = [inputById("search"), byId("matches")];
  const close = () => {
    field.value = "";
    field.blur();
    list.replaceChildren();
  };
  const buttonFor = (/** @type {GraphNode} */ node) => {
    const click = () => {
      close();
      viewer.select(node);
    };
    const side = viewer.titles[viewer.panes.indexOf(viewer.paneOf(node))];
    const kind = html("span", { class: "quiet" }, side ? `${node.op}, ${side}` : node.op);
    return html("button", { click }, elided(node.name, 34), kind);
  };
  field.addEventListener("input", () => {
    const found = field.value ? matchesFor(viewer, field.value.toLowerCase()) : [];
    const note =
      found.length > MOST_MATCHES ? `and ${found.length - MOST_MATCHES} more` : "No node matches";
    const needsNote = field.value && (found.length === 0 || found.length > MOST_MATCHES);
    list.replaceChildren(
      ...found.slice(0, MOST_MATCHES).map(buttonFor),
      ...(needsNote ? [html("p", { class: "quiet" }, note)] : []),
    );
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") list.querySelector("button")?.click();
    if (event.key !== "Escape" || !field.value) return;
    event.stopPropagation(); // Or, with the field now empty, it would also let the selection go.
    close();
  });
}

/**
 * The nodes whose names or ops hold the text: first those whose names do, and the shortest first.
 * @param {Viewer} viewer
 * @param {string} text
 */
function matchesFor({ panes }, text) {
  const isNamed = (/** @type {GraphNode} */ { name }) => name.toLowerCase().includes(text);
  return panes
    .flatMap(({ graph, step }) => graph.nodes.filter(({ born }) => born <= step.number))
    .filter(
      (node) => node.rule !== "fetch" && `${node.name} ${node.op}`.toLowerCase().includes(text),
    )
    .sort((a, b) => Number(isNamed(b)) - Number(isNamed(a)) || a.name.length - b.name.length);
}
