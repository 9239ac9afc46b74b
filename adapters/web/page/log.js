// Lists a timeline's decisions, actions and breaches.

import { app } from "./app.js";
import { abridged, button, element, figure, h, plain, prose } from "./dom.js";
import { breachKey, linkTo, toBreach, toDecision } from "./place.js";
import { chosenIf, markStyle } from "./rows.js";
import { timeCell } from "./story.js";
import { Scale, millis } from "./time.js";

/**
 * @param {View} view
 * @param {Scale} scale
 */
export function historyList(view, scale) {
  const entries = [
    ...view.breaches.map((b) => ({ at: b.at, key: breachKey(b), style: "trouble", text: `Breach: ${b.text}`, to: toBreach(b) })),
    ...view.marks.map((m) => ({ at: m.at, key: m.id, style: markStyle(m), text: m.text, to: toDecision(m.id, m.at) })),
  ].filter((entry) => scale.shows(entry.at)).sort((a, b) => millis(a.at) - millis(b.at));
  const { cursor } = app;
  return [
    h("h2", { id: "log-title" }, view.marks.length < view.decisions ? `History: ${figure(view.marks.length)} of ${figure(view.decisions)} entries` : "History"),
    h("ol", { id: "log", "aria-labelledby": "log-title" }, entries.map(({ at, key, style, text, to }, i) => h("li", { key, class: style },
      // The list is one stop for Tab, and j and k move through it.
      button({ class: `${chosenIf(key)} ${millis(at) > cursor ? "later" : ""}`, title: plain(text, at), "data-key": key, tabIndex: i === entries.length - 1 ? 0 : -1 }, () => app.go(to),
        timeCell(at), element("span", "", prose(abridged(text, view.deployment), at)))))),
  ];
}

let followed = "";

/** Scrolls the lists, and never the page, to what is at the cursor. A list that someone is reading stays put. */
export function followInLists() {
  const [log, lanes] = [document.getElementById("log"), document.getElementById("scroll")];
  if (!log?.firstChild || !lanes) {
    followed = "";
    return;
  }
  const moved = followed !== linkTo(app.place);
  followed = linkTo(app.place);
  const growing = !app.moment && log.dataset.atEnd !== "false" && !log.matches(":hover, :focus-within");
  log.onscroll = () => (log.dataset.atEnd = String(log.scrollTop + log.clientHeight >= log.scrollHeight - 4));
  if (moved || growing) reveal(log, log.querySelector(".chosen") ?? [...log.querySelectorAll("button:not(.later)")].at(-1));
  if (moved) reveal(lanes, lanes.querySelector(".chosen"));
}

/**
 * @param {HTMLElement} list
 * @param {Element | null | undefined} item
 */
function reveal(list, item) {
  const [frame, box] = [list.getBoundingClientRect(), item?.getBoundingClientRect()];
  if (box && (box.bottom <= frame.top + 1 || box.bottom > frame.bottom + 1)) list.scrollTop += box.top - frame.top - frame.height / 2;
}
