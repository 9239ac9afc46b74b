// The first screen: what needs a person, and then every deployment and pool.

import { app } from "./app.js";
import { button, counted, element, field, figure, h, meter, plain, prose, shortName } from "./dom.js";
import { limitCards } from "./limits.js";
import { linkTo, noSelection, toScreen } from "./place.js";
import { actionButtons, rolloutActions } from "./steer.js";
import { hasSelection, storyPanel } from "./story.js";
import { clock, fromWall, iso, millis, roughly, wall } from "./time.js";
import { stateBadge, stateLook } from "./timeline.js";

/** How many rollouts, and needs of each kind, are shown before a click asks for more. */
const listLengths = { needs: 3, rollouts: 400 };
const moreAtOnce = 400;
/** With more needs than this, each has only its lead sentence. */
const needsInFull = 3;

/** @type {Record<string, string[]>} */
const needBadges = { Halted: ["bad", "halted"], Approval: ["warn", "awaiting approval"], Overdue: ["warn", "overdue"], Stuck: ["warn", "stuck"] };

const statesByUrgency = ["Halted", "RolledBack", "Paused", "RollingOut", "Adjusting", "Frozen", "Settled"];
const urgency = (/** @type {Rollout} */ r) => statesByUrgency.indexOf(r.state);
const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * A link to another place of the page, which can also be opened in a tab of its own.
 * @param {Place} change
 * @param {import("preact").JSX.AnchorHTMLAttributes} attributes
 * @param {Child[]} children
 */
export function link(change, attributes, ...children) {
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    app.go(change);
  };
  return h("a", { ...attributes, href: linkTo({ ...app.place, ...change }), onClick }, ...children);
}

/** Offers to show the screen as it was at an earlier moment. */
export function lookBack() {
  if (app.source.file) return null;
  const onChange = () => {
    const t = fromWall(field("at").value);
    // A year that is half typed is not yet a wish.
    if (t > 0) app.glide({ at: iso(t), until: "" });
  };
  const shown = app.moment ? wall(millis(app.moment)).slice(0, 19) : "";
  // The field is left alone while someone types in it.
  const ref = (/** @type {HTMLInputElement | null} */ input) => {
    if (input && input !== document.activeElement) input.value = shown;
  };
  return element("label", "look-back", "Look back to", h("input", { id: "at", type: "datetime-local", step: 1, ref, onChange }));
}

export function overviewScreen() {
  const { value: o, error } = app.overview;
  return [
    element("div", "tools", o && fleetSummary(o), element("span", "gap"), lookBack()),
    h("main", { key: "overview", id: "overview", class: "split", tabIndex: -1 },
      !o ? element("section", "card whole", element("p", "empty", error ? "Nothing to show." : "Reading the fleet…")) : [
        element("div", "stack", needsCard(o), rolloutsCard(o)),
        element("aside", "stack", hasSelection() && element("div", "card story", storyPanel()), limitCards(o)),
      ]),
  ];
}

/** @param {Overview} o */
function fleetSummary({ rollouts, disrupted, maxDisrupted }) {
  const fact = (/** @type {string} */ value, /** @type {string} */ text) => element("span", "", element("b", "", value), ` ${text}`);
  const states = rollouts.toSorted((a, b) => urgency(a) - urgency(b)).map((r) => stateLook(r)[1]);
  return element("p", "facts",
    [...new Set(states)].map((state) => fact(figure(states.filter((other) => other === state).length), state)),
    fact(figure(disrupted), maxDisrupted ? `of at most ${counted(maxDisrupted, "machine")} taken` : disrupted === 1 ? "machine taken" : "machines taken"));
}

/**
 * @param {keyof listLengths} list
 * @param {number} hidden
 */
function showMore(list, hidden) {
  return hidden > 0 && button({ class: "more stop" }, () => {
    listLengths[list] += moreAtOnce;
    app.redraw();
  }, `Show ${figure(Math.min(hidden, moreAtOnce))} more`);
}

/** @param {Overview} o */
function needsCard(o) {
  const tally = Object.entries(needBadges).flatMap(([kind, [, text]]) => {
    const n = o.needs.filter((need) => need.kind === kind).length;
    return n ? [`${figure(n)} ${text}`] : [];
  });
  // They are sorted by kind, and many of one kind must not hide the others.
  const shown = o.needs.filter((need, i) => o.needs[i - listLengths.needs]?.kind !== need.kind);
  return h("section", { id: "needs", class: "card" },
    element("div", "heading", element("h2", "", app.moment || !o.live ? "Needed a person" : "Needs you"), element("span", "soft", tally.join(" · "))),
    o.needs.length ? element("ul", "", shown.map((need) => needItem(need, o)))
      : element("p", "calm", "Nothing is halted, awaiting approval, overdue or stuck."),
    showMore("needs", o.needs.length - shown.length));
}

/**
 * @param {Need} need
 * @param {Overview} o
 */
function needItem(need, o) {
  const [tone, text] = needBadges[need.kind] ?? ["warn", need.kind];
  const r = app.rollout(need.name);
  const overdueCommand = need.kind === "Overdue" && !o.requests.some((request) => request.id === need.name);
  const target = r ? toScreen(app.place, "timeline", r.name) : { ...noSelection, [overdueCommand ? "machine" : "about"]: need.name };
  return h("li", { key: `${need.kind} ${need.name}`, class: `need ${tone}` },
    element("div", "title", link(target, { class: "name stop" }, need.name), element("span", `badge ${tone}`, text),
      need.since && element("span", "soft", `for ${roughly(millis(o.at) - millis(need.since))}`)),
    element("div", "reason", element("p", "", prose(need.summary, o.at)), (need.details ?? []).slice(0, o.needs.length > needsInFull ? 0 : 3).map((detail) => element("p", "soft", prose(detail, o.at)))),
    r && actionButtons(rolloutActions(r).filter((action) => action.event.kind !== "Pause" || r.rolledBack)));
}

/** @param {Overview} o */
function rolloutsCard(o) {
  const needy = new Set(o.needs.map((need) => need.deployment));
  const rank = (/** @type {Rollout} */ r) => urgency(r) - (needy.has(r.name) ? statesByUrgency.length : 0);
  const rows = o.rollouts.toSorted((a, b) => rank(a) - rank(b) || byName(a.name, b.name)).slice(0, listLengths.rollouts);
  return h("section", { id: "rollouts", class: "card" },
    element("div", "heading", element("h2", "", "Deployments and pools"), element("span", "soft", figure(o.rollouts.length))),
    !rows.length ? element("p", "calm", prose("There is no deployment or pool yet. `foldout apply` adds one.", "")) : element("table", "",
      element("thead", "", element("tr", "", ["Name", "State", "Up to date", "Finish"].map((name) => h("th", { scope: "col" }, name)),
        app.steers && h("th", { scope: "col", class: "steering", "aria-label": "Actions" }))),
      element("tbody", "", rows.map((r) => rolloutRow(r, o.at)))),
    showMore("rollouts", o.rollouts.length - rows.length));
}

/**
 * @param {Rollout} r
 * @param {string} at
 */
function rolloutRow(r, at) {
  const kinds = [r.pool && "pool", r.shadow && "shadow"].filter(Boolean);
  // A halt or a freeze has the badge then, and must not hide the pause.
  const pause = r.paused && `${r.state === "Paused" ? "" : "paused "}${r.paused.by ? `by ${r.paused.by}, ` : ""}since ${clock(r.paused.since, false)}`;
  const version = r.target.about ?? (shortName(r.target.name) || r.next);
  const detail = pause ?? (r.state === "Settled" || r.wait === "AwaitingPromote" || r.halted || r.state === "Frozen" ? "" : r.label ?? plain(r.reason ?? "", at));
  const belowFloor = r.serving < r.floor ? { class: "broken", title: `Below the floor of ${figure(r.floor)}` } : {};
  return h("tr", { key: r.name, "data-name": r.name },
    h("th", { scope: "row" }, link(toScreen(app.place, "timeline", r.name), { class: "name stop" }, r.name), kinds.map((kind) => element("span", "tag", kind)),
      h("small", { title: version }, version)),
    element("td", "state", stateBadge(r), r.stage && element("span", "soft", `stage ${r.stage} of ${r.stages}`), detail && h("small", { title: plain(r.reason ?? detail, at) }, detail)),
    element("td", "progress", meter({ [r.halted ? "bad" : r.done >= r.wanted ? "good" : "busy"]: r.wanted ? r.done / r.wanted : 0 }),
      element("small", "", `${figure(r.done)} of ${figure(r.wanted)}`, r.excluded && ` · ${figure(r.excluded)} excluded`, r.borrowed && ` · ${figure(r.borrowed)} lent`,
        r.serving < r.wanted && [" · ", h("span", belowFloor, `${figure(r.wanted - r.serving)} not serving`)])),
    element("td", "finish", finishTime(r, at)),
    app.steers && element("td", "steering", actionButtons(rolloutActions(r))));
}

/**
 * @param {Rollout} r
 * @param {string} at
 */
function finishTime({ finish, finished, state, wait }, at) {
  if (!finish) return state === "Settled" && finished && element("span", "soft", `done ${roughly(millis(at) - millis(finished))} ago`);
  const title = plain(finish.summary, at);
  if (!finish.earliest || !finish.latest) return h("span", { class: "soft", title }, "not known");
  const [from, to] = [clock(finish.earliest, false), clock(finish.latest, false)];
  const sameDay = from.slice(0, -5) === to.slice(0, -5);
  return h("span", { title }, from === to ? `about ${to}` : `${from}–${sameDay ? to.slice(-5) : to}`,
    element("small", "", finish.assumes?.length ? (wait === "AwaitingPromote" ? "if promoted now" : "if people act") : `within ${roughly(millis(finish.latest) - millis(at), Math.ceil)}`));
}
