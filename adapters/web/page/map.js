// The map: every machine as a cell, in groups by a label. The shape tells its version, and a sign its phase.

import { app } from "./app.js";
import { button, choice, counted, element, figure, h, meter, shortName } from "./dom.js";
import { lookBack } from "./overview.js";
import { noSelection } from "./place.js";
import { hasSelection, storyPanel } from "./story.js";
import { stamp } from "./time.js";

/** How phases other than Serving are drawn, in the legend's order. */
const signs = [
  { style: "working", sign: "↑", label: "starting or updating", phases: ["Ordered", "Starting", "Warming", "Updating", "Repairing"] },
  { style: "leaving", sign: "−", label: "being deleted", phases: ["Deleting"] },
  { style: "lent", sign: "b", label: "borrowed", phases: ["Borrowed"] },
  { style: "ailing", sign: "!", label: "not ready or cordoned", phases: ["NotReady", "Cordoned"] },
  { style: "dead", sign: "×", label: "unhealthy or failed", phases: ["Unhealthy", "Failed", "Gone"] },
  { style: "spared", sign: "e", label: "excluded", phases: ["Excluded"] },
];

/** So many versions are named in the legend. With more, it would be no help. */
const versionsNamed = 8;

/** So many groups fit on a screen. With more, the tiles are smaller, and those where something happens come first. */
const groupsAtAGlance = 30;

/** @param {MachineMap} m */
function inMapOrder({ groups }) {
  const news = (/** @type {MapGroup} */ g) => (groups.length <= groupsAtAGlance ? 0 : g.down ? 3 : g.busy ? 2 : Number(g.current < g.machines));
  return groups.toSorted((a, b) => news(b) - news(a) || Number(!a.value) - Number(!b.value));
}

export function mapScreen() {
  const { place, source, map: { value: m, error } } = app;
  const by = m?.by ?? place.by ?? "";
  const labels = [...new Set([...(m?.labels ?? []), by])].filter(Boolean);
  const names = [...new Set([...(app.overview.value?.rollouts ?? []).map((r) => r.name), place.deployment ?? ""])].filter(Boolean);
  return [
    element("div", "tools",
      choice("group-by", "Group by", [["", "By deployment"], ...labels.map((label) => [label, `By ${label}`])], by, (label) => app.go({ by: label, group: "" })),
      !source.file && choice("deployment", "Deployment or pool", [["", "Whole fleet"], ...names.map((name) => [name, name])], place.deployment ?? "",
        (deployment) => app.go({ deployment, group: "" })),
      place.group && !source.file && button({ class: "control", title: "Show all groups" }, () => app.go({ group: "" }), `Only ${groupName(place.group.slice(1), by)} ×`),
      element("span", "gap"), lookBack()),
    h("main", { key: "map", id: "map", class: hasSelection() ? "split" : "split single", tabIndex: -1 },
      element("section", "card", !m?.machines ? element("p", "empty", m ? "No machines to show." : error ? "Nothing to show." : "Reading the fleet…")
        : [h("div", { id: "groups", class: m.groups.length > groupsAtAGlance ? "many" : "", onKeyDown: moveAmongCells }, inMapOrder(m).map((group) => groupTile(group, m))), mapLegend(m)]),
      hasSelection() && element("aside", "card story", storyPanel())),
  ];
}

/**
 * @param {string} value
 * @param {string} by
 */
const groupName = (value, by) => value || `no ${by || "deployment"}`;

/**
 * Gives the machines that are behind a hue for each version, so that two old ones can be told apart.
 * @param {MachineMap} m
 */
function versionStyles(m) {
  const hues = [0, 2, 3, 5];
  const named = m.versions.length <= versionsNamed;
  let old = 0;
  return m.versions.map((v) => ({ shape: v.current ? "current" : "behind", style: { "--hue": `var(--set-${v.current ? 1 : hues[named ? old++ % hues.length : 0]})` } }));
}

/** @type {WeakMap<MachineMap, ReturnType<typeof versionStyles>>} */
const stylesOfMaps = new WeakMap();

/** @param {MachineMap} m */
const stylesOf = (m) => stylesOfMaps.get(m) ?? stylesOfMaps.set(m, versionStyles(m)).get(m) ?? [];

/**
 * @param {MapGroup} group
 * @param {MachineMap} m
 */
function groupTile(group, m) {
  const { value, machines, current, busy, down, cells } = group;
  const name = groupName(value, m.by);
  const stop = Math.max(cells.findIndex((cell) => cell.name === app.place.machine), 0);
  const size = cells.length > 200 ? "whole" : cells.length > 40 ? "wide" : "";
  return h("section", { key: value, class: `tile ${size} ${down ? "hurt" : busy ? "wave" : ""}`, "aria-label": name },
    element("div", "title",
      app.source.file || app.place.group ? element("b", "", name) : button({ class: "name", title: `Show only ${name}` }, () => app.go({ group: `=${value}` }), name),
      element("span", "gap"), h("span", { class: "soft", title: "Machines on their target, of all" }, `${figure(current)}/${figure(machines)}`)),
    cells.length < machines && meter({ good: current / machines }),
    element("div", "cells", cells.map((cell, i) => machineCell(cell, m, i === stop))),
    element("small", down || busy ? "" : "quiet", !down && !busy && "all serving",
      down > 0 && element("span", "broken", `${figure(down)} down`), busy > 0 && element("span", "", `${figure(busy)} busy`),
      cells.length > 0 && cells.length < machines && element("span", "", `${figure(cells.length)} drawn`)));
}

/**
 * @param {Cell} cell
 * @param {MachineMap} m
 * @param {boolean} stop whether Tab stops here. Arrow keys reach the others.
 */
function machineCell({ name, phase, version, held }, m, stop) {
  const [look, { shape, style }, runs] = [signs.find((s) => s.phases.includes(phase)), stylesOf(m)[version], m.versions[version]];
  const title = `${name}: ${phase}${held ? ", held" : ""}, ${runs.about ?? (shortName(runs.name) || "no set")}${runs.current ? "" : " (behind)"}`;
  return button({
    key: name, class: `cell ${shape} ${look?.style ?? ""} ${name === app.place.machine ? "chosen" : ""}`, style, title, "aria-label": title, tabIndex: stop ? 0 : -1,
  }, () => app.go({ ...noSelection, machine: name }), look?.sign ?? (held ? "h" : ""));
}

/** @param {KeyboardEvent} event */
function moveAmongCells(event) {
  const cells = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#groups .cell"))];
  const i = cells.findIndex((cell) => cell === event.target);
  if (i < 0 || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const step = event.key === "ArrowRight" || event.key === "ArrowDown" ? 1 : -1;
  const onward = step > 0 ? cells.slice(i + 1) : cells.slice(0, i).reverse();
  const column = cells[i].getBoundingClientRect().left;
  const vertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  onward.find((cell) => !vertical || Math.abs(cell.getBoundingClientRect().left - column) < 4)?.focus();
}

/** @param {MachineMap} m */
function mapLegend(m) {
  const cells = m.groups.flatMap((group) => group.cells);
  const phases = new Set(cells.map((cell) => cell.phase));
  /** @type {(classes: string, sign: string, style: Record<string, string>, ...text: Child[]) => Child} */
  const key = (classes, sign, style, ...text) => element("span", "", h("i", { class: `cell ${classes}`, style }, sign), ...text);
  return element("footer", "legend",
    m.versions.length <= versionsNamed && [
      m.versions.map((v, i) => key(stylesOf(m)[i].shape, "", stylesOf(m)[i].style, element("b", "", shortName(v.name) || "no set"), v.about)),
      element("span", "break"),
    ],
    key("current", "", { "--hue": "var(--set-1)" }, "on its target"), key("behind", "", { "--hue": "var(--set-0)" }, "behind"),
    signs.filter((s) => s.phases.some((phase) => phases.has(phase))).map((s) => key(`current ${s.style}`, s.sign, {}, s.label)),
    cells.some((cell) => cell.held) && key("current", "h", { "--hue": "var(--set-1)" }, "held"),
    element("span", "gap"),
    element("span", "", counted(m.machines, "machine"), m.omitted && `; ${counted(m.omitted, "quieter group")} left out`, app.freshness === "delayed" && `, as of ${stamp(m.at)}`));
}
