// Fetches views and explanations from the server, or finds them in an exported page.

import { viewKeys } from "./place.js";

/** The server wants a token, or another one. */
export class Unauthorized extends Error {}

/** The server is there, and asking it the same again will not help. */
export class Unanswerable extends Error {}

const tokenKey = "foldout-token";

/**
 * Keeps a token for as long as the tab lives. It is never part of a link.
 * @param {string} token
 */
export const keepToken = (token) => sessionStorage.setItem(tokenKey, token.trim());

/**
 * @param {string} path
 * @param {Record<string, string | undefined>} params
 * @param {AbortSignal} [signal]
 */
async function get(path, params, signal) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) {
    if (value) query.set(key, value);
  }
  const token = sessionStorage.getItem(tokenKey);
  const response = await fetch(`v1/fleets${path}?${query}`, { signal, headers: token ? { Authorization: `Bearer ${encodeToken(token)}` } : {} });
  if (response.status === 401) throw new Unauthorized(token ? "That token was refused." : "");
  const body = await response.json();
  if (response.ok) return body;
  throw response.status < 429 ? new Unanswerable(body.error) : new Error(body.error);
}

/**
 * A mistyped token must reach the server to be refused, and a header takes only ASCII.
 * @param {string} token
 */
const encodeToken = (token) => token.replace(/[^!-~]/g, "?");

/** @param {Place} place */
const fleetPath = (place) => `/${encodeURIComponent(place.fleet ?? "")}`;

/** @type {Source} */
const server = {
  file: false,
  fleets: async () => (await get("", {})).fleets,
  view: (place, signal) => get(`${fleetPath(place)}/timeline`, Object.fromEntries(viewKeys.map((key) => [key, place[key]])), signal),
  why: (place, name, at) => get(`${fleetPath(place)}/why`, { name, at }),
};

/**
 * @param {Archive} archive
 * @returns {Source}
 */
function exported(archive) {
  const explanations = new Map(Object.entries(archive.why));
  return {
    file: true,
    fleets: async () => [],
    async view(place) {
      const view = archive.views.find((v) => v.deployment === place.deployment) ?? archive.views[0];
      const lanes = view.lanes.filter((lane) => lane.machine.includes(place.match ?? ""));
      const machines = lanes.reduce((sum, lane) => sum + lane.machines, 0);
      return { ...view, begin: view.since, end: view.until, lanes, machines };
    },
    async why(_, name, at) {
      const found = explanations.get(`${name}@${at}`) ?? explanations.get(name);
      if (!found) throw new Unanswerable("This file does not hold that explanation. `foldout why` gives it from the history.");
      return found;
    },
  };
}

export function openSource() {
  const data = document.getElementById("archive")?.textContent;
  return data ? exported(JSON.parse(data)) : server;
}
