// Keeps the page's state in the URL's fragment, so that any view is a link.

import { millis } from "./time.js";

/** The parts of a place that decide which view is fetched. */
export const viewKeys = /** @type {const} */ (["deployment", "since", "until", "match", "skip", "take"]);

/** @type {Place} */
export const noSelection = { decision: "", breach: "", machine: "" };

/** @type {Place} */
export const everything = { since: "", until: "", match: "", skip: "", take: "" };

export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {Place} */
  const place = {};
  for (const key of /** @type {const} */ (["fleet", ...viewKeys, "at", "decision", "breach", "machine"])) {
    place[key] = given.get(key) ?? "";
  }
  for (const key of /** @type {const} */ (["since", "until", "at"])) {
    if (Number.isNaN(millis(place[key] ?? ""))) place[key] = "";
  }
  return place;
}

/** @param {Place} place */
export function linkTo(place) {
  const params = new URLSearchParams(Object.entries(place).filter(([, value]) => value));
  return `#${params.toString().replaceAll("%3A", ":")}`;
}

/** @param {Breach} breach */
export const breachKey = (breach) => `${breach.machine}@${breach.at}`;

/**
 * @param {Breach} breach
 * @returns {Place}
 */
export const toBreach = (breach) => ({ ...noSelection, breach: breachKey(breach), at: breach.at });

/**
 * @param {string} decision
 * @param {string} at
 * @returns {Place}
 */
export const toDecision = (decision, at) => ({ ...noSelection, decision, at });
