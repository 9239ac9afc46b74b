// Keeps the page's state in the URL's fragment, so that any view is a link.

import { millis } from "./time.js";

/** The parts of a place that decide which view is fetched. */
export const viewKeys = /** @type {const} */ (["deployment", "since", "until", "match", "skip", "take"]);

/** @type {Place} */
export const noSelection = { decision: "", breach: "", machine: "", about: "" };

/** @type {Place} */
export const everything = { since: "", until: "", match: "", skip: "", take: "" };

export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {Place} */
  const place = {};
  for (const key of /** @type {const} */ (["view", "fleet", ...viewKeys, "by", "group", "at", "decision", "breach", "machine", "about"])) {
    place[key] = given.get(key) ?? "";
  }
  for (const key of /** @type {const} */ (["since", "until", "at"])) {
    if (Number.isNaN(millis(place[key] ?? ""))) place[key] = "";
  }
  // A link that names no screen, and yet a part of the timeline, is to the timeline.
  if (!["overview", "map", "timeline"].includes(place.view ?? "")) {
    place.view = [...viewKeys, "decision", "breach", "machine"].some((key) => given.get(key)) ? "timeline" : "overview";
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

/**
 * Returns the moment shown, or "" for the present.
 * @param {Place} place
 */
export const momentOf = (place) => place.at || place.until || "";

/**
 * Leads to a screen with nothing narrowed or selected, at the same moment.
 * @param {Place} from
 * @param {string} view
 * @param {string} [deployment]
 * @returns {Place}
 */
export const toScreen = (from, view, deployment = "") => ({ ...everything, ...noSelection, view, deployment, group: "", at: momentOf(from) });

/** @type {Place} */
export const thePresent = { at: "", until: "", decision: "", breach: "" };
