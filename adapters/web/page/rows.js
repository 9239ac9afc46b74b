// Draws the rows under the chart: waits, decisions, machines, and their legend.

import { placed } from "./chart.js";
import { briefName, button, byId, element, figure, fill } from "./dom.js";
import { noSelection, toDecision } from "./place.js";
import { Scale, clock } from "./time.js";

/** How phases are filled, in the legend's order. Any other is a plain fill. */
const fills = [
  { style: "", label: "serving", phases: ["Serving"] },
  { style: "coming", label: "starting", phases: ["Ordered", "Starting", "Warming"] },
  { style: "changing", label: "updating, borrowed or under repair", phases: ["Updating", "Repairing", "Borrowed"] },
  { style: "down", label: "not ready, cordoned or excluded", phases: ["NotReady", "Cordoned", "Excluded"] },
  { style: "failing", label: "unhealthy or failed", phases: ["Unhealthy", "Failed"] },
  { style: "going", label: "being deleted", phases: ["Deleting"] },
];

const setHues = 6;

/** @type {Record<string, string>} */
const markStyles = {
  CreateMachine: "adding", DeleteMachine: "taking", UpdateMachine: "taking", RepairMachine: "taking",
  CreateSet: "major", UseSet: "major", PassStage: "major", Finish: "major",
  Halt: "major trouble", Judge: "trouble", Alarm: "trouble", Reject: "trouble",
};

/** @param {Mark} mark */
export const markStyle = (mark) => markStyles[mark.kind] ?? "";

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {Go} go
 */
export function drawBands(view, scale, go) {
  const bands = view.bands.map((band) => {
    const waits = band.waits.filter((w) => scale.shows(w.from, w.to)).map((wait) => {
      const node = button(`wait ${wait.tone}`, wait.text, () => go(toDecision(wait.decision, wait.from)), element("span", "", wait.label));
      return stretched(pointerOnly(node, wait.decision), scale, wait);
    });
    return row(caption(band.check ? "Repair waits" : "Rollout waits", band.name), waits);
  });
  const marks = view.marks.filter((m) => scale.shows(m.at)).map((mark) => {
    const node = button(`mark ${markStyle(mark)}`, mark.text, () => go(toDecision(mark.id, mark.at)));
    return placed(pointerOnly(node, mark.id), { left: scale.x(mark.at) });
  });
  fill(byId("bands"), [...bands, row(caption("Decisions", ""), marks)]);
}

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {Go} go
 * @param {boolean} canOpen whether a shared lane can be opened
 */
export function drawLanes(view, scale, go, canOpen) {
  const lanes = byId("lanes");
  const shared = view.machines > view.lanes.length;
  const room = (byId("scroll").clientHeight - 20) / view.lanes.length;
  const height = Math.floor(Math.min(Math.max(room, shared ? 4 : 13), 28));
  lanes.className = shared ? "shared" : height < 16 ? "dense" : "";
  lanes.style.setProperty("--lane", `${height}px`);
  fill(lanes, view.lanes.map((lane) => {
    const spans = lane.spans.filter((s) => scale.shows(s.from, s.to)).map((span) => drawSpan(view, scale, span));
    const node = row(laneLabel(view, lane, go, canOpen), spans);
    if (lane.machines === 1) node.dataset.machine = lane.machine;
    else if (canOpen) node.addEventListener("click", () => go(opening(lane)));
    return node;
  }));
  if (!view.lanes.length) lanes.append(element("p", "label", "No machines to show."));
}

/** @param {Lane} lane */
const opening = (lane) => ({ skip: String(lane.skip), take: String(lane.machines) });

/**
 * @param {View} view
 * @param {Lane} lane
 * @param {Go} go
 * @param {boolean} canOpen
 */
function laneLabel(view, lane, go, canOpen) {
  if (lane.machines === 1) {
    return button("label", lane.machine, () => go({ ...noSelection, machine: lane.machine }), briefName(lane.machine, view.deployment));
  }
  const text = `${figure(lane.skip + 1)}–${figure(lane.skip + lane.machines)}`;
  const title = `${lane.machine} and ${figure(lane.machines - 1)} more`;
  return canOpen ? button("label", title, () => go(opening(lane)), text) : caption(text, title);
}

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {Span} span
 */
function drawSpan(view, scale, span) {
  const set = view.sets[span.set];
  const node = element("div", `span ${fills.find((f) => f.phases.includes(span.phase))?.style ?? ""}`);
  node.title = `${span.phase}, ${clock(span.from)} to ${clock(span.to)}\n${set.name}`;
  return stretched(tinted(node, set), scale, span);
}

/**
 * @param {View} view
 * @param {boolean} canOpen
 */
export function drawLegend(view, canOpen) {
  const phases = new Set(view.lanes.flatMap((lane) => lane.spans.map((span) => span.phase)));
  const each = Math.max(1, ...view.lanes.map((lane) => lane.machines));
  const sharing = `, up to ${figure(each)} a lane${canOpen ? ". Click a lane to open it." : ""}`;
  fill(byId("legend"), [
    ...view.sets.map((set) =>
      element("span", "", tinted(element("i", "swatch"), set), element("b", "", briefName(set.name, view.deployment) || "no set"), set.about ?? "")),
    element("span", "break"),
    ...fills.filter((f) => f.phases.some((phase) => phases.has(phase))).map((f) => element("span", "", element("i", `swatch ${f.style}`), f.label)),
    element("span", "gap"),
    element("span", "", `${figure(view.machines)} ${view.machines === 1 ? "machine" : "machines"}${each > 1 ? sharing : ""}`),
  ]);
}

/**
 * @param {HTMLElement} label
 * @param {HTMLElement[]} items
 */
const row = (label, items) => element("div", "row", label, element("div", "plot", ...items));

/**
 * @param {string} text
 * @param {string} title
 */
const caption = (text, title) => Object.assign(element("span", "label", text), { title });

/**
 * Keeps one of hundreds of buttons out of the tab order. Keys of their own reach them.
 * @param {HTMLElement} node
 * @param {string} key
 */
function pointerOnly(node, key) {
  node.tabIndex = -1;
  node.dataset.key = key;
  return node;
}

/**
 * @param {HTMLElement} node
 * @param {Scale} scale
 * @param {{from: string, to: string}} time
 */
const stretched = (node, scale, { from, to }) => placed(node, { left: scale.x(from), width: scale.x(to) - scale.x(from) });

/**
 * @param {HTMLElement} node
 * @param {MachineSet} set
 */
function tinted(node, set) {
  node.style.setProperty("--hue", `var(--set-${set.order % setHues})`);
  return node;
}
