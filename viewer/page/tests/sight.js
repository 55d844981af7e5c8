// What a reader sees on the page. These functions are sent to the browser as text, so they use
// nothing but each other.

/** @typedef {ReturnType<typeof look>} Sight */

/**
 * The text of what a selector picks, with " | " between one element and the next.
 * @param {string} selector
 */
export function textOf(selector) {
  return [...document.querySelectorAll(selector)].map((e) => e.textContent.trim()).join(" | ");
}

export function look() {
  const tokens = [...document.querySelectorAll("#stage .token")].map((token) => {
    const texts = [...token.querySelectorAll("text")].map((text) => text.textContent);
    return `${token.getAttribute("data-from")}>${token.getAttribute("data-to")} ${texts.join(":")}`;
  });
  return {
    current: textOf("#stage .node.current > title"),
    beside: textOf("#stage2 .node.current > title"),
    besideSentence: textOf("#beside"),
    counters: ["#stage", "#stage2"].map((stage) => textOf(`${stage} .frame .counter`)),
    switchMap: textOf("#switch-map .link"),
    built: document.querySelectorAll("#stage .node:not(.unbuilt)").length,
    openEdges: document.querySelectorAll("#stage .edge.open").length,
    where: textOf("#where"),
    sentence: textOf("#sentence"),
    remarks: textOf("#remarks"),
    history: textOf("#lists .cells span"),
    /** Each is "from>to tag:value", or "from>to value" outside all loops. */
    tokens: tokens.sort(),
  };
}

/** Says which labels overlap, which are larger than their nodes, and which are out of view. */
export function findFlaws() {
  const holds = (/** @type {DOMRect | undefined} */ a, /** @type {DOMRect | undefined} */ b) =>
    !b || (a && a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom);

  const stage = document.querySelector("#stage")?.getBoundingClientRect();
  const labels = [...document.querySelectorAll("#stage :is(.node, .title, .token)")].map((e) => ({
    name: e.textContent,
    box: (e.querySelector("rect") ?? e).getBoundingClientRect(),
    words: e.querySelector(".node > text")?.getBoundingClientRect(),
  }));
  return labels.flatMap(({ name, box, words }, i) => [
    ...(holds(stage, box) ? [] : [`${name} is out of view`]),
    ...(holds(box, words) ? [] : [`${name} is cut off`]),
    ...labels
      .filter((other, j) => j < i && overlap(box, other.box))
      .map((other) => `${name} overlaps ${other.name}`),
  ]);
}

/**
 * Says what keeps a node or a box from being read: it is missing, tiny, out of view or covered.
 * @param {string} selector
 */
export function findObstacles(selector) {
  const thing = document.querySelector(selector);
  const words = thing?.querySelector("text")?.getBoundingClientRect();
  const stage = thing?.closest("svg");
  if (!thing || !words || !stage) return [`there is no ${selector}`];
  const name = thing.querySelector("title")?.textContent;
  const fontSize = 13 * (stage.getScreenCTM()?.a ?? 0);
  const isAtDesk = innerWidth > 1200 && !thing.matches(".selected");
  const isSeen = [words.left + 1, words.right - 1].every((x) =>
    [words.top + 1, words.bottom - 1].every((y) => stage.contains(document.elementFromPoint(x, y))),
  );
  return [
    ...(fontSize < (isAtDesk ? 8 : 9) ? [`${name} is tiny`] : []),
    ...(isSeen ? [] : [`${name} is hidden`]),
  ];
}

/** Says which parts of the page overlap, and which controls are off the screen. */
export function findClashes() {
  const boxesOf = (/** @type {string} */ selector) =>
    [...document.querySelectorAll(selector)]
      .map((e) => ({ name: e.id || e.tagName, box: e.getBoundingClientRect() }))
      .filter(({ box }) => box.width > 0 && box.height > 0);
  const controls = boxesOf("footer :is(button, input, select, output)");
  const groups = [
    boxesOf(".pane, aside, footer"),
    boxesOf("aside > *"),
    boxesOf("#step > *"),
    controls,
  ];
  const overlaps = groups.flatMap((group) =>
    group.flatMap(({ name, box }, i) =>
      group
        .slice(0, i)
        .flatMap((other) => (overlap(box, other.box) ? `${name} overlaps ${other.name}` : [])),
    ),
  );
  const { clientWidth, clientHeight } = document.documentElement;
  const lost = controls.filter(({ box }) => box.right > clientWidth || box.bottom > clientHeight);
  return [...overlaps, ...lost.map(({ name }) => `${name} is off the screen`)];
}

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
export function overlap(a, b) {
  return (
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1
  );
}

/**
 * Steps to the end, and looks after each step. No time goes in painting, as it would between keys.
 * @template T
 * @param {() => T} observe
 */
export function walk(observe) {
  const seen = [];
  for (let position = textOf("#position"); ; position = textOf("#position")) {
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    if (textOf("#position") === position) return seen;
    seen.push(observe());
  }
}
