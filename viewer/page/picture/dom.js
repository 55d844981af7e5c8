// Making elements. Text only ever enters the page as text nodes and attribute values, so no name
// can be taken for markup.

/** @typedef {Record<string, string | number | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {(Node | string)[]} children
 */
export function filled(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, String(value));
  }
  for (const child of children) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string | (Node | string)[])[]} children
 */
export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children.flat());
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string | (Node | string)[])[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return filled(element, attributes, children.flat());
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * The class attribute that has the names whose conditions hold.
 * @param {string} always
 * @param {Record<string, unknown>} conditions
 */
export function classes(always, conditions) {
  return [always, ...Object.keys(conditions).filter((name) => conditions[name])].join(" ");
}

/**
 * Gives a function that measures text in one of the page's fonts.
 * @param {string} style The weight and size, as "600 13px".
 */
export function ruler(style) {
  const context = document.createElement("canvas").getContext("2d");
  if (!context) throw new Error("the browser cannot measure text");
  context.font = `${style} ${getComputedStyle(document.body).fontFamily}`;
  return (/** @type {string} */ text) => Math.ceil(context.measureText(text).width);
}
