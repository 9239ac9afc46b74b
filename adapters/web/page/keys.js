// The keyboard.

import { app } from "./app.js";
import { button, element, field, h } from "./dom.js";
import { setShell, shell, switchTheme, switchZone, toTab } from "./frame.js";
import { everything, thePresent } from "./place.js";
import { dropSelection } from "./story.js";
import { nextBreach, nextDecision, nextWait, scrubTo, zoomBy } from "./travel.js";

/** @typedef {Record<string, ((event: KeyboardEvent) => void) | undefined>} Keys */

/** @param {KeyboardEvent} event */
const stride = (event) => Math.max(app.scale.width / (event.shiftKey ? 10 : 100), 1);

/**
 * Moves the focus to the next need, rollout or group.
 * @param {1 | -1} direction
 */
function nextStop(direction) {
  const stops = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("main .stop, .tile .cell[tabindex='0']"))];
  const here = document.activeElement?.closest("li, tr, .tile, .more");
  const i = stops.findIndex((stop) => here?.contains(stop));
  stops.at(i < 0 ? Math.min(direction, 0) : Math.max(i + direction, 0))?.focus();
}

/** @type {Keys} */
const commonKeys = {
  1: () => app.go(toTab("overview")),
  2: () => app.go(toTab("map")),
  3: () => app.go(toTab("timeline")),
  j: () => nextStop(1),
  k: () => nextStop(-1),
  s: () => /** @type {HTMLElement | null} */ (document.querySelector("#why, aside button"))?.focus(),
  n: () => app.go(thePresent),
  t: switchTheme,
  u: switchZone,
  Escape: dropSelection,
  "/": () => field("match").focus(),
  "?": () => setShell({ showsKeys: true }),
};

/** @type {Keys} */
const timelineKeys = {
  ArrowLeft: (event) => scrubTo(app.scale.clamp(app.cursor) - stride(event)),
  ArrowRight: (event) => scrubTo(app.cursor + stride(event)),
  Home: () => scrubTo(app.scale.since),
  End: () => app.go(thePresent),
  j: () => nextDecision(1),
  k: () => nextDecision(-1),
  w: nextWait,
  b: nextBreach,
  "+": () => zoomBy(0.5),
  "=": () => zoomBy(0.5),
  "-": () => zoomBy(2),
  0: () => app.go(everything),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  // An open dialog has the keys even without the focus, which a button drops when it is disabled.
  const typing = document.querySelector("dialog[open]") || (event.target instanceof Element && event.target.closest("select, input:not([type=range])"));
  const action = (app.place.view === "timeline" && app.timeline.value ? timelineKeys[event.key] : undefined) ?? commonKeys[event.key];
  if (!action || typing || app.unauthorized || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
}

const keyHelp = [
  ["1 2 3", "Overview, map, timeline"], ["/", "Search the fleet"], ["j k", "Next and previous row, group or decision"],
  ["s", "Go to the side panel"], ["Esc", "Drop the selection"], ["n", "Back to the present"], ["u t", "UTC or your own zone; dark or light"],
  ["← → ↑ ↓", "Map: move among machines"], ["← →", "Timeline: move through time; with Shift, faster"], ["Home End", "Timeline: the beginning; the present"],
  ["w b", "Timeline: next wait; next breach"], ["+ − 0", "Timeline: zoom in, out, and to everything"],
];

/** @param {HTMLDialogElement | null} dialog */
const showHelp = (dialog) => dialog?.showModal();

export const keysDialog = () => shell.showsKeys &&
  h("dialog", { id: "keys", "aria-label": "Keys", ref: showHelp, onClose: () => setShell({ showsKeys: false }) },
    element("dl", "", keyHelp.map(([keys, text]) => [element("dt", "", keys.split(" ").map((key) => element("kbd", "", key))), element("dd", "", text)])),
    element("div", "buttons", button({ class: "control" }, () => document.querySelector("dialog")?.close(), "Close")));
