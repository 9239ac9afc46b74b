// What is around every screen: the header, the notices and the request for a token.

import { app } from "./app.js";
import { button, choice, element, field, figure, h, prose, sentence, storage } from "./dom.js";
import { signature } from "./limits.js";
import { link } from "./overview.js";
import { linkTo, thePresent, toScreen } from "./place.js";
import { searchBox } from "./search.js";
import { Unanswerable, keepToken } from "./source.js";
import { actionButtons, fleetAction } from "./steer.js";
import { stamp, zone, zoneName } from "./time.js";

const themeKey = "foldout-theme";
const zoneKey = "foldout-utc";

/** What the header's controls have set going. */
export const shell = { copied: "", unlocking: false, showsKeys: false };

export function restorePreferences() {
  const theme = storage()?.getItem(themeKey);
  if (theme) document.documentElement.dataset.theme = theme;
  zone.utc = storage()?.getItem(zoneKey) === "true";
}

export function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  storage()?.setItem(themeKey, root.theme);
}

export function switchZone() {
  zone.utc = !zone.utc;
  storage()?.setItem(zoneKey, String(zone.utc));
  app.redraw();
}

/** @param {Partial<typeof shell>} change */
export function setShell(change) {
  Object.assign(shell, change);
  app.redraw();
}

async function copyLink() {
  history.replaceState(null, "", linkTo(app.place));
  try {
    await navigator.clipboard.writeText(location.href);
    setShell({ copied: "Copied" });
  } catch {
    setShell({ copied: "Copy the address bar" }); // there is no clipboard over plain HTTP
  }
  setTimeout(() => setShell({ copied: "" }), 2000);
}

/** @param {string} view */
export const toTab = (view) => toScreen(app.place, view, view === "overview" ? "" : app.place.deployment);

const freshnessBadges = {
  live: ["good", "live"], delayed: ["warn", "delayed"], stale: ["bad", "stale"], past: ["past", "past"],
  ended: ["", "not live"], file: ["", "exported"], unknown: ["", "loading"],
};

/** @param {Child[]} shapes */
const icon = (...shapes) => h("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, ...shapes);

export function pageHeader() {
  const { place, access: { value: access }, overview: { value: o } } = app;
  const [tone, text] = freshnessBadges[app.freshness];
  const needs = app.moment ? 0 : o?.needs.length ?? 0;
  const tab = (/** @type {string} */ view, /** @type {Child[]} */ ...label) => link(toTab(view), { "aria-current": view === place.view ? "page" : undefined }, ...label);
  const brand = element("span", "brand", icon([0, 1, 2].map((i) => h("rect", { x: 3.5 * i, y: 2 + 4.5 * i, width: 9, height: 3, rx: 1 }))), "foldout");
  if (app.unauthorized) return element("header", "", brand);
  return element("header", "", brand,
    access && access.fleets.length > 1 &&
      choice("fleet", "Fleet", access.fleets.map((name) => [name, name]), place.fleet ?? "", (fleet) => app.go({ ...toScreen({}, "overview"), fleet, by: "" })),
    element("nav", "", tab("overview", "Overview", needs > 0 && h("span", { class: "count", title: "Things that need a person" }, figure(needs))), tab("map", "Map"), tab("timeline", "Timeline")),
    h("span", { id: "live", class: `badge dot ${tone}`, role: "status" }, text),
    element("span", "gap"),
    searchBox(),
    element("span", "utilities",
      o && !o.frozen && actionButtons([fleetAction(o)]),
      access?.locked && button({ class: "control", title: "This token may only read" }, () => setShell({ unlocking: !shell.unlocking }), "Unlock"),
      button({ id: "zone", class: "control", title: zone.utc ? "Show times in your own zone (u)" : "Show times in UTC (u)" }, switchZone, zoneName(Date.now())),
      button({ id: "copy", class: "control" }, copyLink, shell.copied || "Copy link"),
      button({ id: "theme", class: "control", "aria-label": "Switch between dark and light", title: "Dark or light (t)" }, switchTheme,
        icon(h("circle", { cx: 8, cy: 8, r: 6, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }), h("path", { d: "M8 2a6 6 0 0 1 0 12z" }))),
      button({ id: "help", class: "control", "aria-label": "Keys", title: "Keys (?)" }, () => setShell({ showsKeys: true }), "?")));
}

export function notices() {
  const { freshness, moment, overview: { value: o } } = app;
  /** @type {(tone: string, text: Child, offer?: Child) => Child} */
  const notice = (tone, text, offer) => element("p", `notice ${tone}`, element("span", "", text), offer);
  if (app.unauthorized) return h("div", { id: "notice", role: "status" }, app.unauthorized.message && notice("bad", app.unauthorized.message));

  const cause = [...app.shown, app.access].find((feed) => feed.cutOff)?.error?.message ?? "the server is slow to answer";
  const refusal = app.shown.find((feed) => feed !== app.story && feed.error instanceof Unanswerable)?.error;
  const fleet = app.access.value?.fleets.find((name) => name === app.place.fleet) ?? "";
  const view = app.place.view === "timeline" ? app.timeline.value : undefined;
  const map = app.map.value;
  return h("div", { id: "notice", role: "status" },
    freshness === "stale" && notice("bad", [element("b", "", "This is not live: "), prose(`${cause}. Trying again…`, ""), o && ` The last answer was for ${stamp(o.at)}.`]),
    refusal && notice("warn", prose(sentence(refusal.message), ""),
      button({ class: "control" }, () => app.go({ ...toScreen({}, "overview"), fleet }), "Go to the overview")),
    moment && notice("past", ["This is the past: ", element("b", "", stamp(moment))],
      button({ id: "now", class: "control", title: "Back to the present (n)" }, () => app.go(thePresent), o?.live === false && app.place.view !== "overview" ? "Latest" : "Now")),
    o && !o.live && (freshness === "ended" || (freshness === "past" && app.place.view !== "overview")) && notice("", `No engine is running on this history, which ends at ${stamp(o.at)}.`),
    o && freshness === "file" && notice("", `This is an exported file, which ends at ${stamp(o.at)}.`),
    o?.frozen && (!moment || app.place.view === "overview") &&
      notice("cold", [element("b", "", "The fleet is frozen "), signature(o.frozen)], actionButtons([fleetAction(o)])),
    view?.warnings?.map((text) => notice("warn", prose(text, view.now))),
    map?.warnings?.map((text) => notice("warn", prose(text, map.at))));
}

/** @param {HTMLInputElement | null} input */
const takeFocus = (input) => input?.focus();

export function tokenForm() {
  const onSubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    keepToken(field("token").value);
    field("token").value = "";
    setShell({ unlocking: false });
    app.refresh();
  };
  return h("form", { id: "login", onSubmit },
    h("label", { for: "token" }, app.unauthorized ? "This server asks for a token. A read-only one will do to look." : "Steering needs the token that may write."),
    h("input", { id: "token", type: "password", autocomplete: "off", required: true, ref: takeFocus }),
    h("button", { class: "control solid" }, "Open"));
}
