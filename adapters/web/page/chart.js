// Draws machines and serving machines against the ceiling and the floor.

import { button, byId, element, figure, fill, percent } from "./dom.js";
import { breachKey, toBreach } from "./place.js";
import { Scale, millis } from "./time.js";

const svgSpace = "http://www.w3.org/2000/svg";

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {Go} go
 */
export function drawChart(view, scale, go) {
  const points = view.points.filter((p, i) => scale.shows(p.at, view.points[i + 1]?.at ?? view.until));
  const { low, high, levels } = rangeOf(view.pool, points);
  const y = (/** @type {number} */ n) => (high - n) / (high - low);
  /** @param {(p: Point) => number} value */
  const corners = (value) =>
    points.flatMap((p, i) => [p.at, points[i + 1]?.at ?? view.until].map((at) => `${scale.x(at)},${y(value(p))}`));

  const svg = document.createElementNS(svgSpace, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("role", "img");
  svg.ariaLabel = "Machines and serving machines over time, against their limits";
  const serving = corners((p) => p.serving);
  const floor = corners((p) => p.floor);
  const up = firstUp(view);
  svg.append(
    ...levels.map((n) => path("grid", [`0,${y(n)}`, `1,${y(n)}`])),
    path("area", ["0,1", ...serving, `${scale.x(view.until)},1`]),
    path("short", [...floor, ...corners((p) => (millis(p.at) < up ? p.floor : Math.min(p.serving, p.floor))).reverse()]),
    path("machines", corners((p) => p.machines)),
    path("ceiling", view.pool ? [] : corners((p) => p.ceiling)),
    path("floor", floor),
    path("serving", serving),
  );

  const breaches = view.breaches.filter((b) => scale.shows(b.at));
  fill(byId("chart"), [
    svg,
    ...levels.map((n) => placed(element("span", "level", figure(n)), { top: y(n) })),
    ...breaches.map((b) => placed(breachDot(b, go), { left: scale.x(b.at), top: Math.min(Math.max(y(b.count), 0), 1) })),
  ]);
  fill(byId("rules"), breaches.map((b) => placed(element("div", "rule"), { left: scale.x(b.at) })));
  fill(byId("ticks"), scale.ticks().map((tick) => placed(element("span", "", tick.label), { left: scale.x(tick.at) })));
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
export function drawReadout(view, t) {
  const p = view.points.findLast((point) => millis(point.at) <= t);
  fill(byId("readout"), !p ? [] : [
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
 * @param {string} name
 * @param {string[]} corners
 */
function path(name, corners) {
  const node = document.createElementNS(svgSpace, "path");
  node.setAttribute("class", name);
  if (corners.length) node.setAttribute("d", `M${corners.join("L")}`);
  return node;
}

/**
 * @param {Breach} breach
 * @param {Go} go
 */
function breachDot(breach, go) {
  const dot = button("breach", breach.text, () => go(toBreach(breach)));
  dot.dataset.key = breachKey(breach);
  return dot;
}

/**
 * Positions an element by fractions of its plot.
 * @template {HTMLElement} T
 * @param {T} node
 * @param {{left?: number, top?: number, width?: number}} where
 */
export function placed(node, where) {
  for (const [side, fraction] of Object.entries(where)) node.style.setProperty(side, percent(fraction));
  return node;
}
