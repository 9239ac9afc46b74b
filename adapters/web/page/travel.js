// Moves through a timeline: scrubbing, zooming, and stepping from one thing to the next.

import { app } from "./app.js";
import { placed } from "./chart.js";
import { byId } from "./dom.js";
import { breachKey, toBreach, toDecision } from "./place.js";
import { iso, millis } from "./time.js";

/** A press that moves fewer pixels than this is a click. */
const leastDrag = 6;
const narrowestZoom = 10;

/**
 * Moves the cursor. At the end of the history it follows the present again.
 * @param {number} t
 */
export function scrubTo(t) {
  const following = t >= app.scale.until && !app.place.until;
  app.glide({ decision: "", breach: "", at: following ? "" : iso(app.scale.clamp(t)) });
}

/**
 * @param {number} since
 * @param {number} until
 */
function zoomTo(since, until) {
  const view = app.timeline.value;
  if (!view || until - since < narrowestZoom) return;
  app.go({
    since: since > millis(view.begin) ? iso(since) : "",
    until: until < millis(view.end) ? iso(until) : "",
    skip: "", take: "", // they count the machines of one range of time
  });
}

/**
 * Zooms about the chosen moment or, without one, the latest activity: the present may have long been idle.
 * @param {number} factor
 */
export function zoomBy(factor) {
  const { scale, place, timeline: { value: view } } = app;
  if (!view) return;
  const width = scale.width * factor;
  const wanted = place.at ? app.cursor + width / 2 : Math.min(millis(view.latest), scale.until) + width / 4;
  const since = Math.max(Math.min(wanted, millis(view.end)) - width, millis(view.begin));
  zoomTo(since, Math.ceil(since + width));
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
  if (next) app.glide(next.to);
}

/** @param {1 | -1} direction */
export function nextDecision(direction) {
  const marks = (app.timeline.value?.marks ?? []).filter((m) => app.scale.shows(m.at));
  stepThrough(marks.map((m) => ({ key: m.id, at: m.at, to: toDecision(m.id, m.at) })), direction, false);
}

export function nextWait() {
  const waits = (app.timeline.value?.bands ?? []).flatMap((band) => band.waits).filter((w) => app.scale.shows(w.from, w.to));
  waits.sort((a, b) => millis(a.from) - millis(b.from));
  stepThrough(waits.map((w) => ({ key: w.decision, at: w.from, to: toDecision(w.decision, w.from) })), 1, true);
}

export function nextBreach() {
  stepThrough((app.timeline.value?.breaches ?? []).map((b) => ({ key: breachKey(b), at: b.at, to: toBreach(b) })), 1, true);
}

/** @param {MouseEvent} event */
export function fractionAt(event) {
  const { left, width } = byId("chart").getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

/**
 * A click on the chart moves the cursor, and a drag zooms.
 * @param {PointerEvent} press
 */
export function onChartPress(press) {
  if (press.button || press.target instanceof HTMLButtonElement) return;
  const [plot, selection] = [byId("chart"), byId("selection")];
  const drag = new AbortController();
  const range = (/** @type {PointerEvent} */ now) => [fractionAt(press), fractionAt(now)].sort((a, b) => a - b);
  plot.setPointerCapture(press.pointerId);
  plot.addEventListener("pointermove", (move) => {
    const [left, right] = range(move);
    Object.assign(selection.style, placed({ left, width: right - left }));
  }, drag);
  plot.addEventListener("pointerup", (release) => {
    const [since, until] = range(release).map((x) => app.scale.time(x));
    if (Math.abs(release.clientX - press.clientX) < leastDrag) scrubTo(since);
    else zoomTo(since, until);
  }, drag);
  plot.addEventListener("lostpointercapture", () => {
    selection.style.width = "0";
    drag.abort();
  }, drag);
}
