// The overview's side: budgets, loans, holds, gates and warnings.

import { app } from "./app.js";
import { button, counted, element, figure, h, meter, prose, shortName } from "./dom.js";
import { noSelection } from "./place.js";
import { actionButtons, releaseAction } from "./steer.js";
import { clock, millis, roughly } from "./time.js";

/** The cards that someone has opened beyond their first few items. */
const openedCards = new Set();
const cardLength = 6;

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} items
 * @param {string} [none] what to say if there are no items; without it the card is left out
 */
function listCard(id, title, items, none) {
  if (!items.length && !none) return null;
  const shown = openedCards.has(id) ? items : items.slice(0, cardLength);
  return h("section", { key: id, id, class: "card" },
    element("div", "heading", element("h2", "", title)),
    items.length ? element("ul", "items", shown) : element("p", "calm", none),
    shown.length < items.length && button({ class: "more" }, () => {
      openedCards.add(id);
      app.redraw();
    }, `Show ${figure(items.length - shown.length)} more`));
}

/**
 * @param {"about" | "machine"} kind
 * @param {string} name
 */
const explained = (kind, name) =>
  (app.source.explains(name) ? button({ class: "name" }, () => app.go({ ...noSelection, [kind]: name }), name) : element("b", "", name));

/**
 * Says who put something in place, when and why.
 * @param {Note} note
 */
export const signature = ({ by, since, until, note }) =>
  `${by ? `by ${by} ` : ""}since ${clock(since, false)}${until ? `, until ${clock(until, false)}` : ""}${note ? `: “${note}”` : ""}`;

/** @param {Overview} o */
export function limitCards(o) {
  const fullness = (/** @type {Budget} */ b) => b.used / Math.max(b.allowed, 1);
  const holds = o.holds ?? [];
  return [
    listCard("budgets", "Budgets", o.budgets.toSorted((a, b) => fullness(b) - fullness(a)).map(budgetItem), "No budget is declared."),
    listCard("loans", "Borrowed", o.requests.filter((r) => r.state === "Granted").map((r) => loanItem(r, o.at)), "No machine is borrowed."),
    listCard("waiters", "Waiting to borrow", o.requests.filter((r) => r.state !== "Granted").map((r) => loanItem(r, o.at))),
    listCard("holds", o.held > holds.length ? `Held: the first ${holds.length} of ${figure(o.held)}` : "Held", holds.map((hold) => h("li", { key: hold.name },
      element("div", "title", explained("machine", hold.name ?? ""), element("span", "gap"), actionButtons([releaseAction(hold.name ?? "")])),
      element("small", "", signature(hold))))),
    listCard("gates", "Closed gates", (o.closedGates ?? []).map((gate) => h("li", { key: gate.name },
      element("div", "title", explained("about", gate.name ?? "")), element("small", "", signature(gate))))),
    listCard("warnings", "Warnings", o.warnings.map((text) => element("li", "", prose(text, o.at)))),
  ];
}

/** @param {Budget} b */
function budgetItem(b) {
  const [tone, word] = b.used > b.allowed ? ["bad", "exceeded"] : b.used === b.allowed ? ["warn", "full"] : ["busy", ""];
  return h("li", { key: b.name },
    element("div", "title", explained("about", b.name), word && element("span", `badge ${tone}`, word), element("span", "gap"), `${figure(b.used)} of ${figure(b.allowed)}`),
    meter({ [tone]: b.used / Math.max(b.allowed, 1) }),
    element("small", "", [b.counts && `${figure(b.used)} ${b.counts}`, b.limits, `covers ${counted(b.members, "machine")}`].filter(Boolean).join(" · ")),
    b.downMachines && element("p", "soft", `Down: ${firstFew(b.downMachines, b.down)}`));
}

/**
 * @param {string[]} machines
 * @param {number} count of all, which may be more than are named
 */
const firstFew = (machines, count) => machines.slice(0, 4).map(shortName).join(", ") + (count > 4 ? ` and ${figure(count - 4)} more` : "");

/**
 * @param {Loan} r
 * @param {string} at
 */
function loanItem(r, at) {
  const names = firstFew(r.machines, r.machines.length);
  return h("li", { key: r.id },
    element("div", "title", explained("about", r.id), r.overdue && element("span", "badge warn", "overdue"), element("span", "gap"),
      element("span", "soft", `for ${roughly(millis(at) - millis(r.since))}`)),
    element("p", "", `${r.by || "Someone"} ${r.state === "Granted" ? "has" : "wants"} ${names}${r.note ? `: “${r.note}”` : ""}`),
    r.waiting && element("small", "", prose(r.waiting.summary.replace(`Request ${r.id} is waiting`, "It waits"), at)));
}
