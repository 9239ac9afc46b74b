// Draws machines and serving machines against the ceiling and the floor.

import { app } from "./app.js";
import { button, element, figure, h, percent, plain } from "./dom.js";
import { breachKey, toBreach } from "./place.js";
import { Scale, millis } from "./time.js";

/**
 * Reports whether a view has only some moments, and nothing on the time between them.
 * @param {View} view
 */
export const isOutline = ({ reading }) => reading !== undefined && reading.records < reading.of;

/**
 * @param {View} view
 * @param {Scale} scale
 */
export function chart(view, scale) {
  const points = view.points.filter((p, i) => scale.shows(p.at, view.points[i + 1]?.at ?? view.until));
  const { low, high, levels } = rangeOf(view.pool, points);
  const y = (/** @type {number} */ n) => (high - n) / (high - low);
  const outline = isOutline(view);
  /** @param {(p: Point) => number} value */
  const corners = (value) =>
    points.flatMap((p, i) => [p.at, outline ? p.at : points[i + 1]?.at ?? view.until].map((at) => `${scale.x(at)},${y(value(p))}`));
  /** @type {(name: string, corners: string[]) => Child} */
  const path = (name, corners) => h("path", { class: name, d: corners.map((corner, i) => (i === 0 || (outline && name !== "grid" && i % 2 === 0) ? "M" : "L") + corner).join("") });

  const serving = corners((p) => p.serving);
  const floor = corners((p) => p.floor);
  const up = firstUp(view);
  return [
    h("svg", { class: outline ? "outline" : "", viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": "Machines and serving machines over time, against their limits" },
      levels.map((n) => path("grid", [`0,${y(n)}`, `1,${y(n)}`])),
      !outline && path("area", ["0,1", ...serving, `${scale.x(view.until)},1`]),
      !outline && path("short", [...floor, ...corners((p) => (millis(p.at) < up ? p.floor : Math.min(p.serving, p.floor))).reverse()]),
      path("machines", corners((p) => p.machines)),
      path("ceiling", view.pool ? [] : corners((p) => p.ceiling)),
      path("floor", floor),
      path("serving", serving)),
    levels.map((n) => h("span", { class: "level", style: placed({ top: y(n) }) }, figure(n))),
    view.breaches.filter((b) => scale.shows(b.at)).map((b) => button({
      key: breachKey(b), class: breachKey(b) === app.place.breach ? "breach chosen" : "breach", title: plain(b.text, b.at),
      style: placed({ left: scale.x(b.at), top: Math.min(Math.max(y(b.count), 0), 1) }),
    }, () => app.go(toBreach(b)))),
  ];
}

/**
 * Returns when a new deployment first reached its floor. Until then it was coming up, not falling short.
 * @param {View} view
 */
function firstUp(view) {
  if (view.since !== view.begin || view.points[0]?.serving) return 0;
  return millis(view.points.find((p) => p.serving > 0 && p.serving >= p.floor)?.at ?? view.since);
}

/**
 * Shows the counts at one moment.
 * @param {View} view
 * @param {number} t
 */
export function readout(view, t) {
  const p = view.points.findLast((point) => millis(point.at) <= t);
  const known = p && (!isOutline(view) || millis(p.at) >= Math.min(t, millis(view.end)));
  return h("dl", { id: "readout" }, known && [
    reading("serving", "Serving", p.serving, `floor ${figure(p.floor)}`, p.serving < p.floor && t >= firstUp(view)),
    view.pool
      ? reading("machines", "Nodes", p.machines, "", false)
      : reading("machines", "Machines", p.machines, `ceiling ${figure(p.ceiling)}`, p.machines > p.ceiling),
  ]);
}

/**
 * @param {string} line
 * @param {string} name
 * @param {number} count
 * @param {string} limit
 * @param {boolean} broken
 */
function reading(line, name, count, limit, broken) {
  const value = element("dd", broken ? "broken" : "", figure(count), limit && element("small", "", limit));
  return element("div", line, element("dt", "", name), value);
}

/**
 * Returns round bounds for the counts, and the levels to label.
 * @param {boolean} pool
 * @param {Point[]} points
 */
function rangeOf(pool, points) {
  const counts = points.length ? points.flatMap((p) => [p.serving, p.floor, p.machines, pool ? p.machines : p.ceiling]) : [0];
  const least = Math.max(Math.min(...counts) - 1, 0);
  const most = Math.max(...counts, least + 1);
  const rough = Math.max((most - least) / 5, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((n) => n * unit >= rough) ?? 10);
  const low = Math.floor(least / step) * step;
  const levels = [];
  for (let n = low; n <= most; n += step) levels.push(n);
  return { low, high: most + (most - low) / 25, levels };
}

/**
 * Positions an element by fractions of its plot.
 * @param {{left?: number, top?: number, width?: number}} where
 */
export const placed = (where) => Object.fromEntries(Object.entries(where).map(([side, fraction]) => [side, percent(fraction)]));
