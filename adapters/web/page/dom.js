// Describes elements for Preact, which changes only what differs. Text only ever becomes text nodes, so no name can be markup.

import { localTime, spokenTime } from "./time.js";

export const { h } = preact;

/**
 * @param {string} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export const element = (tag, classes, ...children) => h(tag, { class: classes || undefined }, ...children);

/**
 * @param {import("preact").JSX.ButtonHTMLAttributes & import("preact").Attributes & {"data-key"?: string}} attributes
 * @param {() => void} act
 * @param {Child[]} children
 */
export function button(attributes, act, ...children) {
  const onClick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    act();
  };
  return h("button", { type: "button", ...attributes, onClick }, ...children);
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string[][]} options values and their names
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export const choice = (id, label, options, chosen, choose) =>
  h("select", { id, "aria-label": label, value: chosen, onChange: () => choose(field(id).value) },
    options.map(([value, name]) => h("option", { key: value, value }, name)));

/**
 * Draws a bar whose parts are fractions of its width.
 * @param {Record<string, number>} parts by class
 */
export const meter = (parts) =>
  h("span", { class: "meter", "aria-hidden": true }, Object.entries(parts).map(([part, share]) => h("i", { class: part, style: { width: percent(Math.min(share || 0, 1)) } })));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** Finds commands, times, and someone's quoted words, which are left as they are. */
const sentenceParts = new RegExp(`(\`[^\`]+\`|"[^"]*"|${spokenTime.source})`);

/**
 * Sets a sentence of the server's, with its `commands` as code and its times in the zone shown.
 * @param {string} text
 * @param {string} at when it was said
 * @returns {Child[]}
 */
export function prose(text, at) {
  return text.split(sentenceParts).map((part, i) => {
    // A number that ticks gets a node of its own, or each tick would drop a selection in the text around it.
    if (i % 2 === 0) return part.split(/(\S*\d\S*)/);
    return part[0] === "`" ? element("code", "", part.slice(1, -1)) : part[0] === '"' ? part : localTime(part, at);
  });
}

/**
 * Is prose for where there can be only text.
 * @param {string} text
 * @param {string} at
 */
export const plain = (text, at) =>
  text.split(sentenceParts).map((part, i) => (i % 2 === 0 || part[0] === '"' ? part : part[0] === "`" ? part.slice(1, -1) : localTime(part, at))).join("");

/**
 * Makes a sentence of an error. A first word that may be someone's name keeps its case.
 * @param {string} text
 */
export const sentence = (text) =>
  text.replace(/^(the|this|that|there|it|stage|history|parameter|nothing|no) /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/([^.])$/, "$1.");

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A file shown in a sandboxed preview has no storage, and throws if asked for it. */
export function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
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
