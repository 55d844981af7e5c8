// Prose in which the names of nodes, frames and values stay apart from the text around them, so
// that a panel can make them links. Nothing here needs a browser.

import { CONTROL, elided } from "./data.js";

/** @import { Box, Edge, GraphNode, Value } from "./data.js" */
/** @import { Step } from "./replay.js" */

/**
 * @typedef {object} Name
 * @property {"node" | "frame" | "value"} kind
 * @property {string} text
 * @property {string} title What it stands for, in full.
 * @property {GraphNode} [node]
 * @property {Step} [firing] The firing of that node that is meant.
 *
 * @typedef {(Name | string)[]} Words
 */

/**
 * A template whose parts may be names, or other Words.
 * @param {TemplateStringsArray} texts
 * @param {(Words | Name | string | number)[]} parts
 * @returns {Words}
 */
export function say(texts, ...parts) {
  return texts.flatMap((text, i) => {
    const part = parts[i] ?? [];
    return [text, typeof part === "number" ? String(part) : part].flat();
  });
}

/**
 * @param {GraphNode} node
 * @param {Step} [firing]
 * @returns {Name}
 */
export function nodeName(node, firing) {
  return { kind: "node", text: node.label, title: node.name, node, firing };
}

/**
 * "x", "x:1" or "^x", for the output that an edge comes from.
 * @param {Edge} edge
 * @param {Step} [firing]
 * @returns {Name}
 */
export function sourceName({ from, port }, firing) {
  const hasPort = port > 0 || (port === 0 && from.rule === "switch");
  const text = (port === CONTROL ? "^" : "") + from.label + (hasPort ? `:${port}` : "");
  return { ...nodeName(from, firing), text };
}

/**
 * @param {Box} frame
 * @returns {Name}
 */
export function frameName({ label }) {
  return { kind: "frame", text: elided(label, 28), title: label };
}

/**
 * A value in brief. One that has been rounded says so, as in "≈0.3333".
 * @param {Value | undefined} value
 * @param {boolean} isExact Whether to give every digit instead.
 * @returns {Name}
 */
export function valueName(value, isExact = false) {
  if (!value) return { kind: "value", text: "a dead token", title: "" };
  const { brief, exact = brief, text: title } = value;
  if (isExact || brief.endsWith("...")) return { kind: "value", text: exact, title };
  const [rounded, full] = [brief, exact].map((text) =>
    text
      .split(/[[\], ]+/)
      .map(Number)
      .join(),
  );
  return { kind: "value", text: rounded === full ? brief : `≈${brief}`, title };
}

/**
 * "a", "a and b" or "a, b and c"; a long list is cut short.
 * @param {Name[]} items
 * @returns {Words}
 */
export function listed(items, conjunction = "and") {
  const parts = items.length > 4 ? [...items.slice(0, 3), `${items.length - 3} more`] : items;
  const gapBefore = (/** @type {number} */ i) => (i < parts.length - 1 ? ", " : ` ${conjunction} `);
  return parts.flatMap((part, i) => (i === 0 ? [part] : [gapBefore(i), part]));
}
