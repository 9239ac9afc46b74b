// Draws the side panel: the why of what is selected, and the list of decisions.

import { abridged, button, byId, element, figure, fill } from "./dom.js";
import { breachKey, toBreach, toDecision } from "./place.js";
import { markStyle } from "./rows.js";
import { Scale, clock, iso, millis } from "./time.js";

/**
 * A question for the source, with what to show above or in place of its answer.
 * @typedef {{name: string, at?: string, breach?: Breach, fallback?: string}} Question
 */

/**
 * Returns what to explain: the selection or, without one, the deployment at the cursor.
 * @param {View} view
 * @param {Place} place
 * @param {number} t
 * @param {boolean} file
 * @returns {Question}
 */
export function questionFor(view, place, t, file) {
  const breach = view.breaches.find((b) => breachKey(b) === place.breach);
  if (breach) return { name: breach.machine, at: breach.at, breach };
  if (place.decision) return { name: place.decision };
  // The cursor stands for its whole millisecond.
  const at = (place.at || place.until) && !file ? iso(t).replace("Z", "999999Z") : "";
  if (place.machine || !file) return { name: place.machine || view.deployment, at };
  const wait = view.bands.flatMap((band) => band.waits).find((w) => millis(w.from) <= t && t <= millis(w.to));
  const name = wait?.decision ?? view.marks.findLast((mark) => millis(mark.at) <= t)?.id;
  return name ? { name } : { name: "", fallback: "Nothing had been decided by this moment." };
}

/**
 * @param {Explanation} why
 * @param {Breach | undefined} breach
 * @param {Go} go
 */
export function drawWhy(why, breach, go) {
  const kind = breach ? `${breach.kind} breach` : why.kind.replace("HealthCheck", "Health check");
  const chain = why.chain.map(({ at, decision, text }) =>
    element("li", "", element("time", "", clock(at)),
      decision && decision !== why.name ? button("", "Explain this decision", () => go(toDecision(decision, at)), text) : element("span", "", text)));
  fill(byId("why"), [
    element("div", breach ? "kicker broken" : "kicker", `${kind} · ${clock(why.at)} UTC`),
    element("h1", "", ...prose(breach?.text ?? why.summary)),
    ...[...(breach ? [why.summary] : []), ...(why.details ?? [])].map((text) => element("p", "", ...prose(text))),
    ...(chain.length ? [element("h2", "", "What led to it"), element("ol", "chain", ...chain)] : []),
    ...(why.decision ? [element("p", "aside", ...prose(`\`foldout replay ${why.decision.slice(0, 8)}\` shows the state that the decision saw.`))] : []),
  ]);
}

/** @param {string} text */
export function drawNoWhy(text) {
  fill(byId("why"), [element("p", "aside", ...prose(text))]);
}

/**
 * Sets a sentence's `commands` as code.
 * @param {string} text
 */
const prose = (text) => text.split(/`(foldout [^`]*)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));

/**
 * @param {View} view
 * @param {Scale} scale
 * @param {Go} go
 */
export function drawLog(view, scale, go) {
  const entries = [
    ...view.breaches.map((b) => ({ at: b.at, key: breachKey(b), style: "trouble", text: `Breach: ${b.text}`, to: toBreach(b) })),
    ...view.marks.map((m) => ({ at: m.at, key: m.id, style: markStyle(m), text: m.text, to: toDecision(m.id, m.at) })),
  ].filter((entry) => scale.shows(entry.at)).sort((a, b) => millis(a.at) - millis(b.at));
  byId("log-title").textContent =
    view.marks.length < view.decisions ? `${figure(view.marks.length)} of ${figure(view.decisions)} decisions` : "Decisions";
  fill(byId("log"), entries.map(({ at, key, style, text, to }) => {
    const node = button("", text, () => go(to), element("time", "", clock(at)), element("span", "", abridged(text, view.deployment)));
    Object.assign(node.dataset, { key, at });
    return element("li", style, node);
  }));
}

/**
 * Dims the decisions after the cursor, and brings the one at the cursor into view.
 * @param {number} t
 * @param {boolean} scroll
 */
export function followInLog(t, scroll) {
  const log = byId("log");
  const buttons = [...log.querySelectorAll("button")];
  for (const node of buttons) node.classList.toggle("later", millis(node.dataset.at ?? "") > t);
  const current = buttons.find((node) => node.matches(".chosen")) ?? buttons.findLast((node) => !node.matches(".later"));
  const top = current?.offsetTop ?? 0;
  if (scroll && (top < log.scrollTop || top + (current?.offsetHeight ?? 0) > log.scrollTop + log.clientHeight)) {
    log.scrollTop = top - log.clientHeight / 2;
  }
}
