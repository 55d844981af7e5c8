// Keeps the state of the page in its address, as in "#12&node=route&theme=dark", so that a reload or
// a copied link shows the same. Only the step is always there.

/** @import { Viewer } from "./viewer.js" */

/** A browser refuses more than a hundred or so changes of address in ten seconds. */
const MOST_PROMPT_WRITES = 50;
const WRITE_MEMORY = 10_000;
const SLOW_WRITE_DELAY = 250;

/**
 * Shows what the address says, now and whenever it is edited, and from then on keeps it true.
 * @param {Viewer} viewer
 * @param {{step: number, predicts: boolean}} usual What holds unless the address says otherwise.
 */
export function connectAddress(viewer, usual) {
  const write = throttled(() => replaceAddress(addressOf(viewer, usual)));
  const follow = () => {
    viewer.removeEventListener("change", write);
    restore(viewer, location.hash, usual);
    viewer.addEventListener("change", write);
  };
  window.addEventListener("hashchange", follow);
  follow();
}

/**
 * @param {Viewer} viewer
 * @param {{predicts: boolean}} usual
 */
function addressOf(viewer, usual) {
  const { selected, theme, quiz, panes } = viewer;
  const settings = new URLSearchParams();
  if (viewer.lead !== panes[0]) settings.set("lead", "2");
  if (selected) settings.set(panes[0].holds(selected) ? "node" : "node2", selected.name);
  if (theme) settings.set("theme", theme);
  if (quiz.isOn !== usual.predicts) settings.set("predict", quiz.isOn ? "on" : "off");
  return [`#${viewer.step.number}`, settings.toString()].filter(Boolean).join("&");
}

/**
 * Whatever makes no sense in the address is ignored.
 * @param {Viewer} viewer
 * @param {string} hash
 * @param {{step: number, predicts: boolean}} usual
 */
function restore(viewer, hash, usual) {
  const settings = new URLSearchParams(hash.slice(1));
  const [, step = usual.step] = /^#(\d+)(?:&|$)/.exec(hash) ?? [];
  const theme = settings.get("theme");
  const [selected = null] = viewer.panes.flatMap(({ graph }, i) => {
    return graph.nodes.find(({ name }) => name === settings.get(i === 0 ? "node" : "node2")) ?? [];
  });
  viewer.setTheme(theme === "light" || theme === "dark" ? theme : null);
  viewer.setPredicting(settings.has("predict") ? settings.get("predict") === "on" : usual.predicts);
  viewer.jumpTo(Number(step), viewer.panes[settings.get("lead") === "2" ? 1 : 0] ?? viewer.lead);
  viewer.select(selected);
}

/** @param {string} hash */
function replaceAddress(hash) {
  // A page in a notebook's frame has no address of its own, and a sandbox may refuse any change.
  if (location.protocol === "about:" || hash === location.hash) return;
  try {
    history.replaceState(null, "", hash);
  } catch (refusal) {
    if (!(refusal instanceof DOMException)) throw refusal;
  }
}

/**
 * Gives a function that calls `write` at once, unless it has been called very often of late. It
 * then calls it a little later, and once for all the calls in between.
 * @param {() => void} write
 */
function throttled(write) {
  let recent = 0;
  let isPending = false;
  return () => {
    if (recent < MOST_PROMPT_WRITES) {
      ++recent;
      setTimeout(() => --recent, WRITE_MEMORY);
      write();
    } else if (!isPending) {
      isPending = true;
      setTimeout(() => {
        isPending = false;
        write();
      }, SLOW_WRITE_DELAY);
    }
  };
}
