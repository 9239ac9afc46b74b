// The search box, which finds any deployment, pool or machine of the fleet.

import { app } from "./app.js";
import { counted, element, field, h } from "./dom.js";
import { noSelection, toScreen } from "./place.js";

let highlighted = 0;
/** Enter was pressed before the answer came. */
let openFirst = false;

/** @param {string} text */
function seek(text) {
  [app.sought, highlighted, openFirst] = [text, 0, false];
  field("match").value = text;
  app.update();
}

function leaveSearch() {
  seek("");
  field("match").blur();
}

/** @param {Match} match */
function openMatch({ name, deployment, machine, gone }) {
  const { place } = app;
  leaveSearch();
  const stays = machine && (!deployment || (place.view === "map" && !gone));
  app.go(stays ? { ...noSelection, machine: name } : { ...toScreen({}, "timeline", deployment), machine: machine ? name : "" });
}

/** The matches, if they are for what is in the box. */
const currentMatches = () => (app.found.value?.sought === app.sought ? app.found.value.matches ?? [] : undefined);

/** @param {KeyboardEvent} event */
function onSearchKey(event) {
  const matches = currentMatches();
  if (event.key === "Escape") leaveSearch();
  else if (event.key === "Enter" && event.shiftKey && app.place.view === "timeline") narrowLanes();
  else if (event.key === "Enter" && matches?.[highlighted]) openMatch(matches[highlighted]);
  else if (event.key === "Enter") openFirst = !matches;
  else if (event.key === "ArrowDown") highlighted = Math.min(highlighted + 1, (matches?.length || 1) - 1);
  else if (event.key === "ArrowUp") highlighted = Math.max(highlighted - 1, 0);
  else return;
  event.preventDefault();
  app.redraw();
}

function narrowLanes() {
  const match = app.sought.trim();
  leaveSearch();
  app.go({ match, skip: "", take: "" });
}

/** Does what an early Enter asked for, once the answer is there. */
export function finishSearch() {
  const first = currentMatches()?.[0];
  if (openFirst && first) openMatch(first);
}

export function searchBox() {
  const { value: found, error } = app.found;
  const [open, matches] = [app.sought.trim() !== "", found?.matches ?? []];
  const note = error ? `No answer yet: ${error.message}.` : !found ? "Searching…"
    : found.partial ? "Still reading the history for machines that are gone…"
    : !found.count ? "Nothing in the fleet has that in its name." : found.count > matches.length && `${counted(found.count, "name")} in all. Type more to narrow them.`;
  // A press in the list must not take the focus from the box, which would close it.
  const onMouseDown = (/** @type {Event} */ event) => event.preventDefault();
  return element("div", "search",
    h("input", {
      id: "match", type: "search", placeholder: "Search the fleet", "aria-label": "Search the fleet", autocomplete: "off", spellcheck: false,
      role: "combobox", "aria-expanded": open, "aria-controls": "matches", "aria-activedescendant": open ? `match-${highlighted}` : undefined,
      onInput: () => seek(field("match").value), onKeyDown: onSearchKey,
    }),
    open && h("div", { id: "found", onMouseDown },
      h("ul", { id: "matches", role: "listbox" }, matches.map((match, i) =>
        h("li", { key: match.name, id: `match-${i}`, role: "option", "aria-selected": i === highlighted, onClick: () => openMatch(match) },
          element("b", "", match.name), element("span", "soft", match.machine ? `${match.gone ? "gone from " : ""}${match.deployment}` : "timeline")))),
      note && element("p", "soft", note),
      app.place.view === "timeline" && h("p", { class: "narrow", onClick: narrowLanes }, "Show only these lanes ", element("kbd", "", "Shift+Enter"))));
}
