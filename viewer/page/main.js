// Starts the page: where its address says; or else at its failure or first difference, if any.

import { connectAddress } from "./address.js";
import { connectControls } from "./controls.js";
import { connectPanels } from "./panels/panels.js";
import { byId, html, svg } from "./picture/dom.js";
import { connectSearch } from "./search.js";
import { Viewer } from "./viewer.js";

/** @import { Data } from "./model/data.js" */

/**
 * Adds the element for a pane. The first has ids, by which a script can find it.
 * @param {string} title
 * @param {number} position
 */
function addPane(title, position) {
  const named = (/** @type {string} */ name) => ({
    class: name,
    id: name + (position > 0 ? "2" : ""),
  });
  const element = html(
    "div",
    { class: "pane" },
    title ? html("button", { class: "caption", title: "Step through this side" }, title) : [],
    svg("svg", { ...named("stage"), role: "img", "aria-label": "The graph, with its tokens" }),
    svg("svg", { ...named("map"), "aria-hidden": "true" }),
  );
  byId("view").append(element);
  return element;
}

function start() {
  /** @type {Data} */
  const data = JSON.parse(byId("data").textContent ?? "");
  document.body.dataset.kind = data.events ? "run" : data.construction ? "construction" : "graph";
  byId("name").textContent = byId("name").title = document.title;

  const viewer = new Viewer(data, (data.comparison?.titles ?? [""]).map(addPane));
  connectPanels(viewer);
  connectControls(viewer);
  connectSearch(viewer);

  if (data.isCut) {
    const firings = data.events?.filter(([kind]) => kind === "f").length ?? 0;
    byId("cut").textContent =
      `Cut after ${firings.toLocaleString("en")} events. The run went further.`;
  }
  const endsBadly = data.failure || viewer.twins?.disagreement;
  const step = viewer.twins?.difference[0]?.number ?? (endsBadly ? Infinity : 0);
  connectAddress(viewer, { step, predicts: data.predicts ?? false });
}

start();
