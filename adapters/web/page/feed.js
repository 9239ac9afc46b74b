// Keeps one answer fresh. Every question of the page goes through a Feed, so that each
// is asked again after any failure, and none can pass off an old answer as new.

import { Unanswerable, Unauthorized } from "./source.js";

/** An answer that is this much later than it was due makes the page stale. */
const lateAfter = 5000;
/** A request is given up after this long, and each next one gets twice the time. */
const firstTimeout = 10_000;
const lastTimeout = 120_000;
const retryAfter = 1000;

/**
 * @template T
 * @typedef {object} Question
 * @property {unknown[]} subject An answer is never shown under another subject than its own.
 * @property {unknown[]} [detail] While only this has changed, the last answer stays until the next comes.
 * @property {(signal: AbortSignal) => Promise<T>} ask
 * @property {(answer: T, took: number) => number | undefined} [rest] How long until it is asked again, if ever.
 */

/** @template T */
export class Feed {
  /** @type {T | undefined} */
  value;
  /** @type {Error | undefined} */
  error;
  /** How long it rests between answers, or 0 if this one is final. */
  rest = 0;
  /** Gives each request all the time there is. */
  patient = false;

  /** @type {Question<T> | undefined} */
  #question;
  #subject = "";
  #detail = "";
  /** @type {AbortController | undefined} */
  #asking;
  #again = false;
  #timer = 0;
  #timeout = firstTimeout;
  /** When the next answer should be asked for, by the wall clock, which also runs while a laptop sleeps. */
  #due = Infinity;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    document.addEventListener("visibilitychange", () => document.hidden || this.#due === Infinity || this.refresh());
  }

  /** Whether a newer answer should have come by now. */
  get late() {
    return Date.now() > this.#due + lateAfter;
  }

  /** Whether the server, and not the question, is at fault. */
  get cutOff() {
    return this.error !== undefined && !(this.error instanceof Unanswerable || this.error instanceof Unauthorized);
  }

  /**
   * Says what to keep fresh from now on, if anything.
   * @param {Question<T> | undefined} question
   */
  want(question) {
    const [subject, detail] = [JSON.stringify(question?.subject ?? null), JSON.stringify(question?.detail ?? null)];
    this.#question = question;
    if (subject === this.#subject && detail === this.#detail) return;
    if (subject !== this.#subject) {
      this.#asking?.abort();
      this.#asking = this.value = this.error = undefined;
      [this.#due, this.rest] = [Infinity, 0];
    }
    [this.#subject, this.#detail] = [subject, detail];
    this.refresh();
  }

  /** Asks now or, if a request is under way, after it. So scrubbing cannot flood the server. */
  refresh() {
    clearTimeout(this.#timer);
    this.#again = this.#asking !== undefined;
    if (!this.#question) return;
    this.#due = Math.min(this.#due, Date.now());
    if (!this.#asking) this.#ask(this.#question);
  }

  /** @param {Question<T>} question */
  async #ask(question) {
    const asking = (this.#asking = new AbortController());
    const [began, expiry] = [performance.now(), AbortSignal.timeout(this.patient ? lastTimeout : this.#timeout)];
    let rest;
    try {
      const value = await question.ask(AbortSignal.any([asking.signal, expiry]));
      if (asking.signal.aborted) return;
      rest = question.rest?.(value, performance.now() - began);
      [this.value, this.error, this.rest] = [value, undefined, rest ?? 0];
      this.#due = this.#again ? Date.now() : Date.now() + (rest ?? Infinity);
      this.#timeout = Math.min(Math.max(firstTimeout, 3 * Math.ceil(performance.now() - began)), lastTimeout);
    } catch (error) {
      if (asking.signal.aborted) return;
      this.error = error instanceof Error ? error : new Error(String(error));
      if (expiry.aborted) this.#timeout = Math.min(2 * this.#timeout, lastTimeout);
      // Even a refusal may not last: a name comes to exist, or a proxy gives way to the server again.
      rest = this.cutOff ? retryAfter : 3 * retryAfter;
      if (!this.cutOff) [this.value, this.#due] = [undefined, Date.now() + rest];
    }
    this.#asking = undefined;
    // A hidden tab costs the server nothing, and asks again when it is shown.
    if (this.#again) this.refresh();
    else if (rest !== undefined) this.#timer = setTimeout(() => document.hidden || this.refresh(), rest);
    this.#changed();
  }
}
