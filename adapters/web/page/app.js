// Keeps the page in step with its place and with the history.

import { drawChart, drawReadout } from "./chart.js";
import { byId, field, figure, fill, percent, shortName } from "./dom.js";
import { drawLog, drawNoWhy, drawWhy, followInLog, questionFor } from "./panel.js";
import { linkTo, readPlace, viewKeys } from "./place.js";
import { drawBands, drawLanes, drawLegend } from "./rows.js";
import { Unanswerable, Unauthorized, openSource } from "./source.js";
import { Scale, millis } from "./time.js";

const pollEvery = 1000;
/** A slow server is asked less often: the page rests this many times as long as it waited. */
const pollRest = 5;
/** Scrubbing changes the place faster than browsers let a page change its URL. */
const linkDelay = 150;

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} text */
function notify(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

/**
 * @param {string} id
 * @param {string[]} names
 * @param {string} chosen
 * @param {number} fewest how many it takes to be worth showing
 */
function offer(id, names, chosen, fewest) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  // Filling it again would close it under the pointer.
  if ([...select.options].map((option) => option.value).join("\n") !== names.join("\n")) {
    fill(select, names.map((name) => new Option(name, name)));
  }
  if (select.value !== chosen) select.value = chosen;
  select.hidden = names.length < fewest;
}

export class App {
  source = openSource();
  place = readPlace();
  scale = new Scale(0, 1);
  /** @type {View | undefined} */
  view;

  /** @type {string[] | undefined} */
  #fleets;
  #loading = new AbortController();
  #poll = 0;
  #linking = 0;
  #drawn = "";
  #asked = "";
  #asking = false;

  /** @type {Go} */
  go = (change) => {
    const before = this.place;
    this.place = { ...before, ...change };
    clearTimeout(this.#linking);
    if (before.fleet !== this.place.fleet || viewKeys.some((key) => before[key] !== this.place[key])) {
      history.pushState(null, "", linkTo(this.place));
      this.load();
    } else {
      this.#linking = setTimeout(() => history.replaceState(null, "", linkTo(this.place)), linkDelay);
      this.#point(true);
    }
  };

  /** The moment shown, which without a choice follows the present. */
  get cursor() {
    return this.place.at ? this.scale.clamp(millis(this.place.at)) : this.scale.until;
  }

  /** Goes where the URL says. */
  open() {
    clearTimeout(this.#linking);
    this.place = readPlace();
    this.load();
  }

  /** Fetches and draws the view, and goes on doing so while it is live. */
  async load() {
    clearTimeout(this.#poll);
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    const began = performance.now();
    const slow = setTimeout(() => this.view || notify("Reading the history…"), 300);
    let again;
    try {
      again = await this.#refresh(signal);
    } catch (error) {
      if (signal.aborted) return;
      again = this.#fail(error);
    } finally {
      clearTimeout(slow);
    }
    if (again) {
      const rest = Math.min(Math.max(pollEvery, pollRest * (performance.now() - began)), 30 * pollEvery);
      // A hidden tab gets no animation frames, and so costs the server nothing.
      this.#poll = setTimeout(() => requestAnimationFrame(() => signal.aborted || this.load()), rest);
    }
  }

  /** @param {AbortSignal} signal */
  async #refresh(signal) {
    this.#fleets ??= await this.source.fleets();
    this.place.fleet ||= this.#fleets[0] ?? "";
    offer("fleet", this.#fleets, this.place.fleet, 2);
    const view = await this.source.view(this.place, signal);
    signal.throwIfAborted();
    this.view = view;
    this.place.deployment = view.deployment;
    byId("login").hidden = true;
    byId("main").hidden = !view.deployment;
    byId("live").hidden = !view.live;
    notify(view.deployment ? (view.warnings ?? []).join(" ") : "This history has no deployment or pool yet. `foldout apply` adds one.");
    const drawn = JSON.stringify([view, this.place.since, this.place.until]);
    if (drawn !== this.#drawn) {
      this.#drawn = drawn;
      this.draw();
    } else {
      this.#point(false);
    }
    return view.live;
  }

  /**
   * Says what went wrong, and returns whether to try again.
   * @param {unknown} error
   */
  #fail(error) {
    byId("live").hidden = true;
    if (error instanceof Unauthorized) {
      byId("main").hidden = true;
      byId("login").hidden = false;
      byId("token").focus();
    }
    const final = error instanceof Unauthorized || error instanceof Unanswerable;
    notify(final ? error.message : `The server does not answer (${messageOf(error)}). Trying again…`);
    return !final;
  }

  draw() {
    const { view, place, go } = this;
    if (!view?.deployment) return;
    const within = new Scale(millis(view.since), millis(view.until));
    this.scale = new Scale(within.clamp(millis(place.since || view.since)), within.clamp(millis(place.until || view.until)));
    document.title = `${shortName(view.deployment)} · foldout`;
    offer("deployment", view.deployments, view.deployment, 1);
    byId("shadow").hidden = !view.shadow;
    byId("breaches").hidden = !view.breachCount;
    byId("breaches").textContent = `${figure(view.breachCount)} ${view.breachCount === 1 ? "breach" : "breaches"}`;
    if (document.activeElement !== field("match")) field("match").value = place.match ?? "";
    drawChart(view, this.scale, go);
    drawBands(view, this.scale, go);
    drawLegend(view, !this.source.file);
    drawLanes(view, this.scale, go, !this.source.file);
    drawLog(view, this.scale, go);
    this.#point(!byId("log").matches(":hover, :focus-within"));
  }

  /**
   * Shows the cursor and the selection.
   * @param {boolean} scroll
   */
  #point(scroll) {
    const { view, place, scale, cursor } = this;
    if (!view?.deployment) return;
    const x = (cursor - scale.since) / scale.width;
    byId("board").style.setProperty("--cursor", percent(x));
    const scrubber = field("scrubber");
    scrubber.valueAsNumber = x * Number(scrubber.max);
    byId("moment").textContent = scrubber.ariaValueText = scale.describe(cursor);
    drawReadout(view, cursor);

    const key = place.breach || place.decision;
    const machine = place.machine || view.marks.find((m) => m.id === key)?.machine || key?.slice(0, key.lastIndexOf("@"));
    for (const node of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-key], [data-machine]"))) {
      const chosen = node.dataset.key ? node.dataset.key === key : node.dataset.machine === machine;
      if (chosen && node.dataset.machine && !node.matches(".chosen") && scroll && !view.live) node.scrollIntoView({ block: "nearest" });
      node.classList.toggle("chosen", chosen);
    }
    followInLog(cursor, scroll);
    this.#explain();
  }

  /** Asks one question at a time, so that scrubbing cannot flood the server. */
  async #explain() {
    if (this.#asking || !this.view) return;
    const question = questionFor(this.view, this.place, this.cursor, this.source.file);
    const timeless = question.at || this.place.decision;
    const asked = JSON.stringify([this.place.fleet, question, timeless ? "" : [this.view.record, this.view.end]]);
    if (asked === this.#asked) return;
    [this.#asked, this.#asking] = [asked, true];
    try {
      if (question.fallback) drawNoWhy(question.fallback);
      else drawWhy(await this.source.why(this.place, question.name, question.at), question.breach, this.go);
    } catch (error) {
      drawNoWhy(messageOf(error));
    }
    this.#asking = false;
    this.#explain();
  }
}
