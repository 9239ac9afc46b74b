// Builds elements. Text only ever becomes text nodes, so no name can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  node.append(...children);
  return node;
}

/**
 * @param {string} classes
 * @param {string} title
 * @param {() => void} act
 * @param {(Node | string)[]} children
 */
export function button(classes, title, act, ...children) {
  const node = element("button", classes, ...children);
  node.title = title;
  node.addEventListener("click", (event) => {
    event.stopPropagation();
    act();
  });
  return node;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Replaces an element's children, and keeps the focus in the same position among them.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function fill(parent, children) {
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().findIndex((node) => node === document.activeElement);
  parent.replaceChildren(...children);
  buttons()[focused]?.focus({ preventScroll: true });
}

/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(3)}%`;

/** @param {number} n */
export const figure = (n) => n.toLocaleString("en");

/**
 * Drops a name's namespace.
 * @param {string} name
 */
export const shortName = (name) => name.slice(name.indexOf("/") + 1);

/**
 * Drops from a name what it shares with its deployment's, if that is long.
 * @param {string} name
 * @param {string} deployment
 */
export const briefName = (name, deployment) => abridged(shortName(name), deployment);

/**
 * Does the same for every name in a sentence.
 * @param {string} text
 * @param {string} deployment
 */
export function abridged(text, deployment) {
  const prefix = `${shortName(deployment)}-`;
  return prefix.length > 10 ? text.replaceAll(prefix, "…") : text;
}
