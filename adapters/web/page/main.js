// Starts the page, and draws it whenever its state has changed.

import { app } from "./app.js";
import { byId, h, shortName } from "./dom.js";
import { notices, pageHeader, restorePreferences, shell, tokenForm } from "./frame.js";
import { keysDialog, onKey } from "./keys.js";
import { followInLists } from "./log.js";
import { mapScreen } from "./map.js";
import { overviewScreen } from "./overview.js";
import { linkTo } from "./place.js";
import { finishSearch } from "./search.js";
import { steeringDialog } from "./steer.js";
import { timelineScreen } from "./timeline.js";

/** News waits up to this long for a press to end, so that nothing moves from under a click. */
const longestPress = 2000;

let pressedAt = 0;
let drawn = { link: "", freshness: "" };
let queued = false;

function draw() {
  const { place, freshness, unauthorized } = app;
  queued = false;
  if (Date.now() < pressedAt + longestPress && drawn.link === linkTo(place)) return;
  drawn = { link: linkTo(place), freshness };
  const screen = place.view === "map" ? mapScreen : place.view === "timeline" ? timelineScreen : overviewScreen;
  const root = byId("console");
  root.dataset.freshness = app.moment && freshness === "file" ? "past" : freshness;
  preact.render([
    pageHeader(), notices(), (unauthorized || shell.unlocking) && tokenForm(),
    !unauthorized && h(preact.Fragment, { key: place.view }, screen()), steeringDialog(), keysDialog(),
  ], root);
  const needs = freshness === "live" && app.overview.value?.needs.length;
  document.title = `${needs ? `(${needs}) ` : ""}${place.deployment ? `${shortName(place.deployment)} · ` : ""}foldout`;
  followInLists();
  finishSearch();
}

app.redraw = () => {
  if (!queued) queueMicrotask(draw);
  queued = true;
};

function endPress() {
  pressedAt = 0;
  setTimeout(app.redraw); // after the click
}

restorePreferences();
addEventListener("keydown", onKey);
addEventListener("popstate", () => app.open());
addEventListener("pointerdown", (event) => (pressedAt = event.target instanceof HTMLSelectElement ? 0 : Date.now()));
addEventListener("pointerup", endPress);
addEventListener("pointercancel", endPress);
// Silence is no event, so the page must look for itself whether it has gone stale.
setInterval(() => app.freshness !== drawn.freshness && app.redraw(), 250);
app.update();
