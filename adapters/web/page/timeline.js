// The timeline screen: one deployment or pool over time.

import { app } from "./app.js";
import { chart, isOutline, placed, readout } from "./chart.js";
import { button, choice, element, field, figure, h, meter, percent, prose } from "./dom.js";
import { historyList } from "./log.js";
import { everything, noSelection, toScreen } from "./place.js";
import { bands, lanes, legend } from "./rows.js";
import { actionButtons, rolloutActions, returning } from "./steer.js";
import { storyPanel } from "./story.js";
import { Scale, iso } from "./time.js";
import { fractionAt, nextBreach, onChartPress, scrubTo, zoomBy } from "./travel.js";

const scrubberSteps = 500;

/** @type {Record<string, string[]>} */
const stateBadges = {
  Halted: ["bad", "halted"], RolledBack: ["bad", "rolled back"], Frozen: ["cold", "frozen"], Paused: ["warn", "paused"],
  RollingOut: ["busy", "rolling out"], Adjusting: ["busy", "adjusting"], Settled: ["good", "settled"],
};

/** @param {Rollout} r */
export const stateLook = (r) => (r.state === "RolledBack" && returning(r) ? ["bad", "rolling back"] : stateBadges[r.state] ?? ["", r.state]);

/** @param {Rollout} r */
export function stateBadge(r) {
  const [tone, text] = r.wait === "AwaitingPromote" ? ["warn", "awaiting approval"] : stateLook(r);
  return element("span", `badge ${tone}`, text);
}

export function timelineScreen() {
  const { scale, timeline: { value: view, error } } = app;
  return [timelineTools(view), h("main", { key: "timeline", id: "timeline", class: "split", tabIndex: -1 },
    !view?.deployment
      ? element("section", "card whole", element("p", "empty", view ? prose("This history has no deployment or pool yet. `foldout apply` adds one.", "") : error ? "Nothing to show." : "Reading the history…"))
      : [board(view, scale), element("aside", "card", storyPanel(), historyList(view, scale))])];
}

/** @param {View | undefined} view */
function timelineTools(view) {
  const { place } = app;
  const chosen = view?.deployment || place.deployment || "";
  const names = new Set([...(app.overview.value?.rollouts ?? []).map((r) => r.name), ...(view?.deployments ?? []), chosen]);
  const r = app.moment ? undefined : app.rollout(chosen);
  const options = [...names].filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare).map((name) => [name, name]);
  return element("div", "tools",
    options.length > 0 && choice("deployment", "Deployment or pool", options, chosen, (name) => app.go(toScreen({}, "timeline", name))),
    r && stateBadge(r),
    view?.shadow && h("span", { class: "badge", title: "Another controller is in charge. foldout only watched and advised." }, "shadow"),
    view?.breachCount ? button({ id: "breaches", class: "badge bad", title: "Next breach (b)" }, nextBreach, `${figure(view.breachCount)} ${view.breachCount === 1 ? "breach" : "breaches"}`) : null,
    r && actionButtons(rolloutActions(r)),
    element("span", "gap"),
    place.match && button({ class: "control", title: "Show all machines" }, () => app.go({ match: "", skip: "", take: "" }), `Only “${place.match}” ×`),
    element("span", "group",
      button({ class: "control", "aria-label": "Zoom out", title: "Zoom out (−)" }, () => zoomBy(2), "−"),
      button({ class: "control", "aria-label": "Zoom in", title: "Zoom in (+), or drag across the chart" }, () => zoomBy(0.5), "+"),
      button({ class: "control", title: "All machines, all time (0)" }, () => app.go(everything), "All")));
}

/**
 * @param {View} view
 * @param {Scale} scale
 */
function board(view, scale) {
  const { cursor, place } = app;
  const x = (scale.clamp(cursor) - scale.since) / scale.width;
  const key = place.breach || place.decision;
  const machine = place.machine || view.marks.find((m) => m.id === key)?.machine || key?.slice(0, key.lastIndexOf("@"));
  const onPick = (/** @type {string} */ name, /** @type {MouseEvent} */ event) => app.go({ ...noSelection, machine: name, at: iso(scale.time(fractionAt(event))) });
  const onInput = () => scrubTo(scale.time(field("scrubber").valueAsNumber / scrubberSteps));
  return h("section", { id: "board", class: "card", "aria-label": "Timeline", style: { "--cursor": percent(x) } },
    h("div", { id: "top" },
      element("div", "row chart", readout(view, cursor), h("div", { id: "chart", class: "plot", onPointerDown: onChartPress }, chart(view, scale))),
      element("div", "row axis",
        h("div", { id: "moment" }, scale.describe(cursor)),
        element("div", "plot",
          h("div", { id: "ticks" }, scale.ticks().map((tick) => h("span", { style: placed({ left: scale.x(tick.at) }) }, tick.label))),
          h("input", {
            id: "scrubber", type: "range", min: 0, max: scrubberSteps, value: Math.round(x * scrubberSteps),
            "aria-label": "Moment shown", "aria-valuetext": scale.describe(cursor), onInput,
          }))),
      !isOutline(view) && bands(view, scale),
      element("div", "overlay", h("div", { id: "selection" }), element("div", "cursor"))),
    readingProgress(view),
    h("div", { id: "scroll" }, !isOutline(view) && h("div", { id: "machines" }, lanes(view, scale, machine, onPick),
      element("div", "overlay",
        view.breaches.filter((b) => scale.shows(b.at)).map((b) => h("div", { class: "rule", style: placed({ left: scale.x(b.at) }) })),
        element("div", "cursor")))),
    !isOutline(view) && legend(view));
}

/** @param {View} view */
function readingProgress(view) {
  const { reading } = view;
  if (!reading) return null;
  const share = reading.records / reading.of;
  return h("p", { id: "reading", role: "status" }, meter({ busy: share }), isOutline(view)
    ? `Reading the history: ${Math.floor(100 * share)}%. The dots are the counts at some moments; lines, lanes and breaches follow.`
    : "Looking for breaches…");
}
