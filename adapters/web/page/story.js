// The side panel: the why of what is selected.

import { app } from "./app.js";
import { button, counted, element, figure, h, prose, sentence, shortName } from "./dom.js";
import { noSelection, toDecision, toScreen } from "./place.js";
import { actionButtons, machineActions } from "./steer.js";
import { clock, millis, stamp } from "./time.js";

export const hasSelection = () => Boolean(app.place.machine || app.place.about || app.place.decision || app.place.breach);

/** Drops the selection. The moment that came with a decision or a breach goes with it. */
export const dropSelection = () => app.go({ ...noSelection, ...(app.place.decision || app.place.breach ? { at: "" } : {}) });

export function storyPanel() {
  const selected = hasSelection();
  return h("article", { id: "why", class: selected ? "selected" : "", "aria-label": "Why", tabIndex: 0 },
    selected && button({ class: "close", "aria-label": "Close", title: "Close (Esc)" }, dropSelection, "×"),
    h("div", { key: app.topic?.name }, storyContent()));
}

function storyContent() {
  const { topic, story: { value: why, error } } = app;
  if (topic?.action) return [element("div", "kicker", `Action · ${stamp(topic.action.at)}`), element("h1", "", prose(topic.action.text, topic.action.at))];
  if (topic && !topic.name) return element("p", "aside", app.place.decision ? "That action is not in the range shown." : "Nothing had been decided by this moment.");
  if (error && !why) return element("p", "aside", prose(app.story.cutOff ? `No answer yet: ${error.message}. Trying again…` : sentence(error.message), ""));
  if (!why || !topic) return element("p", "aside", "Reading…");

  const { breach } = topic;
  const breaches = why.kind !== "Machine" ? []
    : (app.timeline.value?.breaches ?? []).filter((b) => b.machine === why.name && millis(b.at) <= millis(why.at));
  const lead = breach?.text ?? rollingLead(why);
  const links = [...why.chain, ...breaches.map((b) => ({ at: b.at, text: `Breach: ${b.text}`, broken: true }))].sort((a, b) => millis(a.at) - millis(b.at));
  return [
    element("div", breach ? "kicker broken" : "kicker", `${breach ? `${breach.kind} breach` : why.kind.replace("HealthCheck", "Health check")} · `, stamp(why.at)),
    element("h1", "", prose(lead ?? why.summary, why.at)),
    machineFacts(why),
    [...(lead ? [why.summary] : []), ...(why.details ?? [])].map((text) => element("p", "", prose(text, why.at))),
    links.length > 0 && [element("h2", "", "What led to it"), element("ol", "chain", links.map((link) => chainLink(link, why)))],
    why.decision && element("p", "aside", prose(`\`foldout replay ${why.decision.slice(0, 8)}\` shows the state that the decision saw.`, why.at)),
  ];
}

/**
 * A rollout at its usual pace always waits for some machine, which is not the news about it.
 * @param {Explanation} why
 */
function rollingLead({ kind, name, reason }) {
  if (kind !== "Deployment" && kind !== "Pool") return undefined;
  const r = app.moment ? undefined : app.rollout(name);
  if (r) {
    const moving = r.state === "RollingOut" && !app.overview.value?.needs.some((need) => need.name === name);
    return moving ? `${shortName(name)} is rolling out: ${figure(r.done)} of ${counted(r.wanted, "machine")} up to date.` : undefined;
  }
  const behind = reason?.budget?.old || (reason?.slots && reason.slots.updated < reason.slots.machines);
  return reason?.stalled && behind ? `${shortName(name)} is rolling out.` : undefined;
}

/** @param {Explanation} why */
function machineFacts(why) {
  const m = app.member.value;
  if (m?.name !== why.name) return null;
  const owner = m.deployment || m.pool;
  return [
    !app.moment && element("div", "labels", Object.entries(m.labels).map(([key, value]) => element("span", "tag", `${key}=${value}`))),
    element("div", "offers", actionButtons(machineActions(m)), app.place.view !== "timeline" && owner &&
      button({ class: "control" }, () => app.go({ ...toScreen(app.place, "timeline", owner), machine: m.name }), "Timeline")),
  ];
}

/**
 * @param {{at: string, text: string, decision?: string, broken?: boolean}} link
 * @param {Explanation} why
 */
function chainLink({ at, text, decision, broken }, why) {
  // Only a timeline has a cursor to move to the decision.
  const open = () => app.go(toDecision(decision ?? "", app.place.view === "timeline" ? at : app.place.at ?? ""));
  return element("li", broken ? "broken" : "", timeCell(at),
    decision && decision !== why.name && app.source.explains(decision)
      ? button({ title: "Explain this decision" }, open, prose(text, at))
      : element("span", "", prose(text, at)));
}

/**
 * Gives a time for a list, with any date on a line of its own.
 * @param {string} at
 */
export const timeCell = (at) => h("time", { dateTime: at }, clock(at).replace(/ (?=\S+$)/, "\n"));
