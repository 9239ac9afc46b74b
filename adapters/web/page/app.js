// The page's state: its place, and the answers that the place calls for.

import { Feed } from "./feed.js";
import { breachKey, linkTo, momentOf, readPlace, viewKeys } from "./place.js";
import { Unauthorized, openSource } from "./source.js";
import { Scale, iso, millis } from "./time.js";

const pollEvery = 1000;
/** A slow server is asked less often. If the rest is longer than this, the page is not called live. */
const longestLiveRest = 4000;
/** Scrubbing changes the place faster than browsers let a page change its URL. */
const linkDelay = 150;

/**
 * Returns how long to rest after an answer. Even a history at rest is asked again, since its engine may start.
 * @param {boolean} live
 * @param {number} took
 */
const restAfter = (live, took) => Math.max(pollEvery, live ? Math.min(3 * took, longestLiveRest) : 10 * took);

/**
 * What the side panel shows: an answer of `why`, or a text that needs no question.
 * @typedef {{name: string, at?: string, breach?: Breach, action?: Mark}} Topic
 */

class App {
  source = openSource();
  place = readPlace();
  /** Draws the page, soon. */
  redraw = () => {};

  #changed = () => this.update();
  /** @type {Feed<Access>} */
  access = new Feed(this.#changed);
  /** @type {Feed<Overview>} */
  overview = new Feed(this.#changed);
  /** @type {Feed<MachineMap>} */
  map = new Feed(this.#changed);
  /** @type {Feed<View>} */
  timeline = new Feed(this.#changed);
  /** @type {Feed<Explanation>} */
  story = new Feed(this.#changed);
  /** @type {Feed<Member | null>} */
  member = new Feed(this.#changed);
  /** @type {Feed<Found>} */
  found = new Feed(this.#changed);
  /** What is in the search box. */
  sought = "";

  #linking = 0;
  #gliding = false;

  /**
   * Moves to a place that differs from this one by change. Back returns here.
   * @param {Place} change
   */
  go(change) {
    const before = linkTo(this.place);
    clearTimeout(this.#linking);
    if (this.#gliding) history.replaceState(null, "", before);
    [this.place, this.#gliding] = [{ ...this.place, ...change }, false];
    if (linkTo(this.place) !== before) history.pushState(null, "", linkTo(this.place));
    this.update();
  }

  /**
   * Is go for one of many small steps, all of which Back undoes at once.
   * @param {Place} change
   */
  glide(change) {
    if (!this.#gliding) this.go(change);
    [this.place, this.#gliding] = [{ ...this.place, ...change }, true];
    clearTimeout(this.#linking);
    this.#linking = setTimeout(() => history.replaceState(null, "", linkTo(this.place)), linkDelay);
    this.update();
  }

  /** Goes where the URL says. */
  open() {
    clearTimeout(this.#linking);
    [this.place, this.#gliding] = [readPlace(), false];
    this.update();
  }

  /** Asks everything again at once. */
  refresh() {
    for (const feed of [this.access, this.member, ...this.shown]) feed.refresh();
  }

  /** The feeds whose answers are on the screen. */
  get shown() {
    const { view } = this.place;
    return [this.overview, ...(view === "map" ? [this.map] : view === "timeline" ? [this.timeline] : []), this.story];
  }

  /** The moment shown, or "" for the present. A file has only its timeline for the past. */
  get moment() {
    return this.source.file && this.place.view !== "timeline" ? "" : momentOf(this.place);
  }

  /** The refusal of a server that wants a token. */
  get unauthorized() {
    return [this.access, ...this.shown].find((feed) => feed.error instanceof Unauthorized)?.error;
  }

  /** How far the screen can be trusted to show the present. */
  get freshness() {
    const live = this.overview.value?.live && (this.place.view !== "timeline" || this.timeline.value?.live !== false);
    if (this.source.file) return "file";
    if (this.access.cutOff || this.shown.some((feed) => feed.cutOff || (feed.late && (live || !this.overview.value)))) return "stale";
    if (!this.overview.value) return "unknown";
    if (this.moment) return "past";
    if (!live) return "ended";
    // Just after a return from the past, the chart that was zoomed in on it is still there.
    const view = this.timeline.value;
    if (view && millis(view.until) < millis(view.end)) return "unknown";
    return this.shown.some((feed) => feed.rest > longestLiveRest) ? "delayed" : "live";
  }

  /** Whether to offer controls: only to those who may use them, and only beside the present. */
  get steers() {
    return Boolean(this.access.value?.steer) && !this.moment;
  }

  get scale() {
    const { place, timeline: { value: view } } = this;
    if (!view?.deployment) return new Scale(0, 1);
    const within = new Scale(millis(view.since), millis(view.until));
    return new Scale(within.clamp(millis(place.since || view.since)), within.clamp(millis(place.until || view.until)));
  }

  /** The time that the timeline's readings are of. Without a choice it is the present, which may lie beyond the chart. */
  get cursor() {
    return millis(this.moment || this.timeline.value?.now || iso(0));
  }

  /** @param {string | undefined} name */
  rollout(name) {
    return this.overview.value?.rollouts.find((r) => r.name === name);
  }

  /**
   * What to explain: the selection or, in a timeline without one, the deployment at the cursor.
   * @returns {Topic | undefined}
   */
  get topic() {
    const { place, cursor, source: { file }, timeline: { value: view } } = this;
    // A moment stands for its whole millisecond.
    const at = this.moment && !file ? iso(millis(this.moment)).replace("Z", "999999Z") : "";
    const breach = view?.breaches.find((b) => breachKey(b) === place.breach);
    if (breach) return { name: breach.machine, at: breach.at, breach };
    if (place.decision?.startsWith("event-")) return { name: "", action: view?.marks.find((mark) => mark.id === place.decision) };
    if (place.decision) return { name: place.decision };
    const name = place.machine || place.about;
    if (name) return { name, at };
    if (place.view !== "timeline" || !view?.deployment) return undefined;
    if (!file || !this.moment) return { name: view.deployment, at };
    const wait = view.bands.flatMap((band) => band.waits).find((w) => millis(w.from) <= cursor && cursor <= millis(w.to));
    return { name: wait?.decision ?? view.marks.findLast((mark) => !mark.action && millis(mark.at) <= cursor)?.id ?? "" };
  }

  /** Brings the questions in line with the place, and the screen with the answers. */
  update() {
    const { source } = this;
    this.access.want({ subject: [], ask: (signal) => source.access(signal), rest: () => (source.file ? undefined : 5 * pollEvery) });
    // With no engine, a long reading ends with the request that began it, and others may wait behind it.
    for (const feed of this.shown) feed.patient = this.overview.value?.live === false;
    if (this.access.value) {
      this.#chooseDefaults();
      this.#askForScreen();
      this.#askForSelection();
    }
    this.redraw();
  }

  #chooseDefaults() {
    const { place } = this;
    place.fleet ||= this.access.value?.fleets[0] ?? "";
    if (place.view !== "timeline" || place.deployment) return;
    const { needs = [], rollouts = [] } = this.overview.value ?? {};
    const busy = rollouts.find((r) => r.state !== "Settled" || rollouts.length === 1);
    // If all is quiet the server chooses, since it knows where the breaches are.
    place.deployment = needs.find((need) => need.deployment)?.deployment ?? busy?.name ?? this.timeline.value?.deployment;
    if (place.deployment) history.replaceState(null, "", linkTo(place));
  }

  #askForScreen() {
    const { source, place, moment, sought } = this;
    const { fleet, view, deployment } = place;
    // The other screens use the overview for their controls, and scrubbing need not rebuild it.
    const at = view === "overview" ? moment : "";
    this.overview.want({
      subject: [fleet, at], ask: (signal) => source.overview(place, at, signal),
      rest: (o, took) => (at || source.file ? undefined : restAfter(o.live, took)),
    });
    this.map.want(view !== "map" ? undefined : {
      subject: [fleet, moment, deployment, place.by, place.group], ask: (signal) => source.map(place, moment, signal),
      // A map visits every machine, so this rests the longest.
      rest: (_, took) => (moment || source.file ? undefined : Math.max(pollEvery, 10 * took)),
    });
    // On any screen, a machine's story takes its breaches from its timeline.
    const owner = this.member.value?.deployment || this.member.value?.pool;
    const drawn = view === "timeline" ? (deployment || this.overview.value) && place : owner && { fleet, deployment: owner, match: place.machine };
    this.timeline.want(!drawn ? undefined : {
      subject: [fleet, view, drawn.deployment], detail: viewKeys.map((key) => /** @type {Place} */ (drawn)[key]), ask: (signal) => source.view(drawn, signal),
      rest: (v, took) => (source.file ? undefined : v.reading && (!v.live || v.reading.records < v.reading.of) ? 100 : restAfter(v.live && view === "timeline", took)),
    });
    this.found.want(!sought.trim() ? undefined : {
      subject: [fleet], detail: [sought], ask: async (signal) => ({ ...(await source.search(place, sought.trim(), signal)), sought }),
      rest: (found) => (found.partial ? pollEvery : undefined),
    });
  }

  #askForSelection() {
    const { source, place, topic } = this;
    const { name = "", at = "" } = topic ?? {};
    const rest = (/** @type {unknown} */ _, /** @type {number} */ took) =>
      (source.file || at || place.decision ? undefined : restAfter(this.overview.value?.live ?? false, took));
    this.story.want(!name ? undefined : { subject: [place.fleet, name, Boolean(at)], detail: [at], ask: (signal) => source.why(place, name, at, signal), rest });
    this.member.want(!place.machine ? undefined : { subject: [place.fleet, name], detail: [!at], ask: (signal) => source.member(place, name, signal), rest });
  }
}

export const app = new App();
