// Starts the page: at the step that its address gives, as in "#12"; or else at its failure, if any.

import { connectControls } from "./controls.js";
import { byId } from "./dom.js";
import { Viewer } from "./viewer.js";

function start() {
  /** @type {import("./data.js").Data} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const viewer = new Viewer(data);
  connectControls(viewer);

  byId("name").textContent = byId("name").title = document.title;
  if (data.isCut) {
    const firings = data.events.filter(([kind]) => kind === "f").length;
    byId("cut").textContent =
      `Cut after ${firings.toLocaleString("en")} events. The run went further.`;
  }
  const followAddress = () => {
    const [, step] = /^#(\d+)$/.exec(location.hash) ?? [];
    viewer.goTo(Number(step ?? (data.failure ? Infinity : 0)));
  };
  window.addEventListener("hashchange", followAddress);
  followAddress();
}

start();
