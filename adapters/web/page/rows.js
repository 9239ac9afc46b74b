// Draws the rows under the chart: waits, decisions, machines, and their legend.

import { app } from "./app.js";
import { placed } from "./chart.js";
import { briefName, button, counted, element, figure, h, plain } from "./dom.js";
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
export const markStyle = (mark) => (mark.action ? "action" : markStyles[mark.kind] ?? "");

/** @param {string} key */
export const chosenIf = (key) => (key === (app.place.breach || app.place.decision) ? "chosen" : "");

/**
 * These hundreds of buttons are out of the tab order. Keys of their own reach them.
 * @param {View} view
 * @param {Scale} scale
 */
export function bands(view, scale) {
  const marks = view.marks.filter((m) => scale.shows(m.at)).map((mark) => button({
    key: mark.id, class: `mark ${markStyle(mark)} ${chosenIf(mark.id)}`, title: plain(mark.text, mark.at), tabIndex: -1, style: placed({ left: scale.x(mark.at) }),
  }, () => app.go(toDecision(mark.id, mark.at))));
  return h("div", { id: "bands" },
    view.bands.map((band) => element("div", "row", caption(band.check ? "Repair waits" : "Rollout waits", band.name),
      element("div", "plot", band.waits.filter((w) => scale.shows(w.from, w.to)).map((wait) => button({
        key: wait.decision, class: `wait ${wait.tone} ${chosenIf(wait.decision)}`, title: plain(wait.text, wait.from), tabIndex: -1, style: stretched(scale, wait),
      }, () => app.go(toDecision(wait.decision, wait.from)), element("span", "", wait.label)))))),
    element("div", "row", caption("Decisions", ""), element("div", "plot", marks)));
}

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {string | undefined} chosen the machine to pick out
 * @param {(machine: string, event: MouseEvent) => void} onPick
 */
export function lanes(view, scale, chosen, onPick) {
  const shared = view.machines > view.lanes.length;
  const canOpen = !app.source.file;
  const style = { "--lanes": view.lanes.length || 1, "--least": shared ? "4px" : "14px" };
  return h("div", { id: "lanes", class: shared ? "shared" : view.lanes.length > 24 ? "dense" : "", style },
    view.lanes.map((lane, i) => {
      const single = lane.machines === 1;
      const open = () => app.go({ skip: String(lane.skip), take: String(lane.machines) });
      const [range, title] = [`${figure(lane.skip + 1)}–${figure(lane.skip + lane.machines)}`, `${lane.machine} and ${figure(lane.machines - 1)} more`];
      const label = single ? button({ class: "label", title: lane.machine }, () => app.go({ ...noSelection, machine: lane.machine }), briefName(lane.machine, view.deployment))
        : canOpen ? button({ class: "label", title }, open, range) : caption(range, title);
      return h("div", {
        key: single ? `${lane.machine} ${view.lanes.findIndex((other) => other.machine === lane.machine) === i || i}` : i,
        class: single && lane.machine === chosen ? "row chosen" : "row",
        onClick: (/** @type {MouseEvent} */ event) => (single ? onPick(lane.machine, event) : canOpen && open()),
      }, label, element("div", "plot", lane.spans.filter((s) => scale.shows(s.from, s.to)).map((span) => laneSpan(view.sets[span.set], scale, span))));
    }),
    !view.lanes.length && !view.reading && element("p", "empty", "No machines to show."));
}

/**
 * @param {MachineSet} set
 * @param {Scale} scale
 * @param {Span} span
 */
const laneSpan = (set, scale, span) => h("div", {
  class: `span ${fills.find((f) => f.phases.includes(span.phase))?.style ?? ""}`,
  title: `${span.phase}, ${clock(span.from)} to ${clock(span.to)}\n${set.name}`, style: { ...stretched(scale, span), ...tinted(set) },
});

/** @param {View} view */
export function legend(view) {
  const phases = new Set(view.lanes.flatMap((lane) => lane.spans.map((span) => span.phase)));
  const each = Math.max(1, ...view.lanes.map((lane) => lane.machines));
  const sharing = `, up to ${figure(each)} a lane${app.source.file ? "" : ". Click a lane to open it."}`;
  return h("footer", { id: "legend", class: "legend" },
    view.sets.map((set) =>
      element("span", "", h("i", { class: "swatch", style: tinted(set) }), element("b", "", briefName(set.name, view.deployment) || "no set"), set.about)),
    element("span", "break"),
    fills.filter((f) => f.phases.some((phase) => phases.has(phase))).map((f) => element("span", "", element("i", `swatch ${f.style}`), f.label)),
    element("span", "gap"),
    element("span", "", `${counted(view.machines, "machine")}${each > 1 ? sharing : ""}`));
}

/**
 * @param {string} text
 * @param {string} title
 */
const caption = (text, title) => h("span", { class: "label", title }, text);

/**
 * @param {Scale} scale
 * @param {{from: string, to: string}} time
 */
const stretched = (scale, { from, to }) => placed({ left: scale.x(from), width: scale.x(to) - scale.x(from) });

/** @param {MachineSet} set */
const tinted = (set) => ({ "--hue": `var(--set-${set.order % setHues})` });
