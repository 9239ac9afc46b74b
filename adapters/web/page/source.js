// Asks the server, or finds the answers in an exported page.

import { viewKeys } from "./place.js";

/** The server wants a token, or another one. */
export class Unauthorized extends Error {}

/** The server is there, and finds fault with the question. */
export class Unanswerable extends Error {}

const tokenKey = "foldout-token";

/**
 * Keeps a token for as long as the tab lives. It is never part of a link.
 * @param {string} token
 */
export const keepToken = (token) => sessionStorage.setItem(tokenKey, token.trim());

/** @returns {Record<string, string>} */
function credentials() {
  // A mistyped token must reach the server to be refused, and a header takes only ASCII.
  const token = sessionStorage.getItem(tokenKey)?.replace(/[^!-~]/g, "?");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/**
 * @param {string} path
 * @param {Record<string, string | undefined>} params
 * @param {AbortSignal} signal
 */
async function get(path, params, signal) {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) {
    if (value !== undefined) query.set(key, value);
  }
  const headers = credentials();
  const response = await fetch(`v1/fleets${path}?${query}`, { signal, headers }).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.status === 401) throw new Unauthorized(headers.Authorization ? "That token was refused." : "");
  // What stands between the page and the server may answer in its place, and not in JSON.
  const body = await response.json().catch(() => {
    throw new Error(`the answer was broken off or unreadable, with status ${response.status}`);
  });
  if (response.ok) return body;
  if (response.status === 403 && headers.Authorization) throw new Unauthorized(`That token was refused: ${body.error}.`);
  throw response.status < 429 ? new Unanswerable(body.error) : new Error(body.error);
}

/** @param {Place} place */
const fleetPath = (place) => `/${encodeURIComponent(place.fleet ?? "")}`;

/**
 * Publishes one event, and returns what the engine made of it.
 * @param {Place} place
 * @param {OperatorEvent} event
 * @param {AbortSignal} signal
 * @returns {Promise<Receipt>}
 */
export async function publish(place, event, signal) {
  const headers = { ...credentials(), "Content-Type": "application/json" };
  const response = await fetch(`v1/fleets${fleetPath(place)}/events`, { method: "POST", headers, body: JSON.stringify(event), signal });
  return { ...(await response.json()), status: response.status };
}

/** @type {Source} */
const server = {
  file: false,
  explains: () => true,
  access: (signal) => get("", {}, signal),
  overview: (place, at, signal) => get(`${fleetPath(place)}/overview`, { at }, signal),
  // A link gives its group after an "=", since the machines without the label are a group too.
  map: (place, at, signal) =>
    get(`${fleetPath(place)}/map`, { at, by: place.by, deployment: place.deployment, group: place.group ? place.group.slice(1) : undefined }, signal),
  view: (place, signal) => get(`${fleetPath(place)}/timeline`, { ...Object.fromEntries(viewKeys.map((key) => [key, place[key]])), early: "true" }, signal),
  why: (place, name, at, signal) => get(`${fleetPath(place)}/why`, { name, at }, signal),
  member: (place, name, signal) => get(`${fleetPath(place)}/member`, { name }, signal),
  search: (place, text, signal) => get(`${fleetPath(place)}/search`, { text }, signal),
};

/**
 * @param {string} name
 * @param {string} text
 */
export const contains = (name, text) => name.toLowerCase().includes(text.toLowerCase());

/**
 * @param {Archive} archive
 * @returns {Source}
 */
function exported(archive) {
  const explanations = new Map(Object.entries(archive.why));
  return {
    file: true,
    explains: (name) => explanations.has(name),
    access: async () => ({ fleets: [], steer: false }),
    overview: async () => archive.overview,
    map: async (place) => archive.maps.find((m) => m.by === place.by) ?? archive.maps[0],
    member: async () => null,
    async view({ deployment, match }) {
      const view = deployment ? archive.views.find((v) => v.deployment === deployment || v.deployment.endsWith(`/${deployment}`)) : archive.views[0];
      if (!view) throw new Unanswerable(`this file has no deployment or pool named "${deployment}"`);
      const lanes = view.lanes.filter((lane) => contains(lane.machine, match ?? ""));
      const machines = lanes.reduce((sum, lane) => sum + lane.machines, 0);
      return { ...view, begin: view.since, end: view.until, now: archive.overview.at, lanes, machines };
    },
    async why(_, name, at) {
      const found = explanations.get(`${name}@${at}`) ?? explanations.get(name);
      if (!found) throw new Unanswerable("this file does not hold that explanation. `foldout why` gives it from the history");
      return found;
    },
    async search(_, text) {
      const exact = (/** @type {Match} */ m) => Number(`/${m.name}`.toLowerCase().endsWith(`/${text.toLowerCase()}`));
      const matches = archive.names.filter((m) => contains(m.name, text)).sort((a, b) => exact(b) - exact(a));
      return { matches: matches.slice(0, 12), count: matches.length };
    },
  };
}

export function openSource() {
  const data = document.getElementById("archive")?.textContent;
  return data ? exported(JSON.parse(data)) : server;
}
