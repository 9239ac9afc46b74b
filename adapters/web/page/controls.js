// Starts the page, and turns the pointer and the keyboard into changes of place.

import { App } from "./app.js";
import { placed } from "./chart.js";
import { byId, field } from "./dom.js";
import { breachKey, everything, linkTo, noSelection, toBreach, toDecision } from "./place.js";
import { keepToken } from "./source.js";
import { iso, millis } from "./time.js";

const app = new App();
const themeKey = "foldout-theme";
/** A press that moves fewer pixels than this is a click. */
const leastDrag = 6;
const narrowestZoom = 10;

/**
 * Moves the cursor. At the end of the history it follows the present again.
 * @param {number} t
 */
function scrubTo(t) {
  const following = t >= app.scale.until && !app.place.until;
  app.go({ decision: "", breach: "", at: following ? "" : iso(app.scale.clamp(t)) });
}

/**
 * @param {number} since
 * @param {number} until
 */
function zoomTo(since, until) {
  if (!app.view || until - since < narrowestZoom) return;
  app.go({
    since: since > millis(app.view.begin) ? iso(since) : "",
    until: until < millis(app.view.end) ? iso(until) : "",
    skip: "", take: "", // they count the machines of one range of time
  });
}

/** @param {number} factor */
function zoomBy(factor) {
  const { cursor, scale } = app;
  const width = scale.width * factor;
  const until = Math.min(cursor + width / 2, millis(app.view?.end ?? ""));
  const since = Math.max(until - width, millis(app.view?.begin ?? ""));
  if (width) zoomTo(since, since + width);
}

/**
 * Selects the neighbour of the selected item or, if there is none, of the cursor.
 * @param {{key: string, at: string, to: Place}[]} items
 * @param {1 | -1} direction
 * @param {boolean} wrap
 */
function stepThrough(items, direction, wrap) {
  const selected = items.findIndex((item) => item.key === (app.place.breach || app.place.decision));
  const nearest = direction > 0
    ? items.find((item) => millis(item.at) >= app.cursor) ?? items[0]
    : items.findLast((item) => millis(item.at) <= app.cursor);
  const next = selected < 0 ? nearest : items[selected + direction] ?? (wrap ? items[0] : undefined);
  if (next) app.go(next.to);
}

/** @param {1 | -1} direction */
function nextDecision(direction) {
  const marks = (app.view?.marks ?? []).filter((m) => app.scale.shows(m.at));
  stepThrough(marks.map((m) => ({ key: m.id, at: m.at, to: toDecision(m.id, m.at) })), direction, false);
}

function nextWait() {
  const waits = (app.view?.bands ?? []).flatMap((band) => band.waits).filter((w) => app.scale.shows(w.from, w.to));
  waits.sort((a, b) => millis(a.from) - millis(b.from));
  stepThrough(waits.map((w) => ({ key: w.decision, at: w.from, to: toDecision(w.decision, w.from) })), 1, true);
}

function nextBreach() {
  stepThrough((app.view?.breaches ?? []).map((b) => ({ key: breachKey(b), at: b.at, to: toBreach(b) })), 1, true);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  storage()?.setItem(themeKey, root.theme);
}

/** A file shown in a sandboxed preview has no storage, and throws if asked for it. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

async function copyLink() {
  history.replaceState(null, "", linkTo(app.place));
  const copy = byId("copy");
  try {
    await navigator.clipboard.writeText(location.href);
    copy.textContent = "Copied";
  } catch {
    copy.textContent = "Copy the address bar"; // there is no clipboard over plain HTTP
  }
  setTimeout(() => (copy.textContent = "Copy link"), 2000);
}

/** Also leads out of a link to a fleet or deployment that is not there. */
const showAll = () => app.go(app.view ? everything : { ...everything, fleet: "", deployment: "" });

const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();

/** @param {KeyboardEvent} event */
const stride = (event) => Math.max(app.scale.width / (event.shiftKey ? 10 : 100), 1);

/** @type {Record<string, (event: KeyboardEvent) => void>} */
const keyActions = {
  ArrowLeft: (event) => scrubTo(app.cursor - stride(event)),
  ArrowRight: (event) => scrubTo(app.cursor + stride(event)),
  Home: () => scrubTo(app.scale.since),
  End: () => scrubTo(app.scale.until),
  Escape: () => app.go(noSelection),
  j: () => nextDecision(1),
  k: () => nextDecision(-1),
  w: nextWait,
  b: nextBreach,
  t: switchTheme,
  "+": () => zoomBy(0.5),
  "=": () => zoomBy(0.5),
  "-": () => zoomBy(2),
  0: showAll,
  "/": () => field("match").focus(),
  "?": showKeys,
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.closest("select, dialog, input:not([type=range])");
  const action = keyActions[event.key];
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
}

/** @param {MouseEvent} event */
function fractionAt(event) {
  const { left, width } = byId("chart").getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

/**
 * A click on the chart moves the cursor, and a drag zooms.
 * @param {PointerEvent} press
 */
function onChartPress(press) {
  if (press.button || press.target instanceof HTMLButtonElement) return;
  const [chart, selection] = [byId("chart"), byId("selection")];
  const drag = new AbortController();
  const range = (/** @type {PointerEvent} */ now) => [fractionAt(press), fractionAt(now)].sort((a, b) => a - b);
  chart.setPointerCapture(press.pointerId);
  chart.addEventListener("pointermove", (move) => {
    const [left, right] = range(move);
    placed(selection, { left, width: right - left }).hidden = false;
  }, drag);
  chart.addEventListener("pointerup", (release) => {
    const [since, until] = range(release).map((x) => app.scale.time(x));
    if (Math.abs(release.clientX - press.clientX) < leastDrag) scrubTo(since);
    else zoomTo(since, until);
  }, drag);
  chart.addEventListener("lostpointercapture", () => {
    selection.hidden = true;
    drag.abort();
  }, drag);
}

/** @param {MouseEvent} event */
function onLaneClick(event) {
  const machine = event.target instanceof Element && event.target.closest("[data-machine]")?.getAttribute("data-machine");
  if (machine) app.go({ ...noSelection, machine, at: iso(app.scale.time(fractionAt(event))) });
}

function listen() {
  /** @type {(id: string, type: string, act: (event: Event) => void) => void} */
  const on = (id, type, act) => byId(id).addEventListener(type, act);
  const afresh = { ...everything, ...noSelection, at: "" };
  let typing = 0;
  on("fleet", "change", () => app.go({ ...afresh, deployment: "", fleet: field("fleet").value }));
  on("deployment", "change", () => app.go({ ...afresh, deployment: field("deployment").value }));
  on("match", "input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => app.go({ match: field("match").value.trim(), skip: "", take: "" }), 200);
  });
  on("scrubber", "input", () => scrubTo(app.scale.time(field("scrubber").valueAsNumber / Number(field("scrubber").max))));
  on("zoom-in", "click", () => zoomBy(0.5));
  on("zoom-out", "click", () => zoomBy(2));
  on("reset", "click", showAll);
  on("breaches", "click", nextBreach);
  on("copy", "click", copyLink);
  on("theme", "click", switchTheme);
  on("help", "click", showKeys);
  on("login", "submit", (event) => {
    event.preventDefault();
    keepToken(field("token").value);
    field("token").value = "";
    app.load();
  });
  byId("chart").addEventListener("pointerdown", onChartPress);
  byId("lanes").addEventListener("click", onLaneClick);
  addEventListener("keydown", onKey);
  addEventListener("popstate", () => app.open());
  addEventListener("resize", () => app.draw());
}

const theme = storage()?.getItem(themeKey);
if (theme) document.documentElement.dataset.theme = theme;
listen();
app.load();
