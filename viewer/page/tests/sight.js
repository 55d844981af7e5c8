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
    current: textOf(".node.current > title"),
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
  const overlap = (/** @type {DOMRect} */ a, /** @type {DOMRect} */ b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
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
