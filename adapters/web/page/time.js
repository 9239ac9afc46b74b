// Times are computed in milliseconds, and shown in the reader's zone or in UTC.

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;

/** @param {string} text */
export const millis = (text) => Date.parse(text);

/** @param {number} t */
export const iso = (t) => new Date(t).toISOString();

export const zone = { utc: false };

/** @param {number} t */
const offsetAt = (t) => (zone.utc ? 0 : -new Date(t).getTimezoneOffset() * minute);

/**
 * Gives the reading of a clock in the zone shown, in the form of iso.
 * @param {number} t
 */
export const wall = (t) => iso(t + offsetAt(t)).slice(0, -1);

/**
 * Reads what wall gives.
 * @param {string} text
 */
export const fromWall = (text) => millis(zone.utc ? `${text}Z` : text);

const zoneNames = new Intl.DateTimeFormat("en", { timeZoneName: "short" });
const dayNames = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} t */
export const zoneName = (t) => (zone.utc ? "UTC" : zoneNames.formatToParts(t).find((part) => part.type === "timeZoneName")?.value ?? "");

/**
 * Gives a time's date, or nothing if that is today.
 * @param {number} t
 */
export function dateOf(t) {
  const [then, today] = [wall(t), wall(Date.now())];
  if (then.slice(0, 4) !== today.slice(0, 4)) return then.slice(0, 10);
  return then.slice(0, 10) === today.slice(0, 10) ? "" : dayNames.format(t + offsetAt(t));
}

/**
 * Gives a time of day, after its date unless that is today.
 * @param {string} text
 * @param {boolean} [seconds]
 */
export const clock = (text, seconds = true) => `${dateOf(millis(text))} ${wall(millis(text)).slice(11, seconds ? 19 : 16)}`.trim();

/** @param {string} text */
export const stamp = (text) => `${clock(text)} ${zoneName(millis(text))}`;

/**
 * Gives a length of time in one unit, so that it changes seldom.
 * @param {number} ms
 * @param {(n: number) => number} [round]
 */
export function roughly(ms, round = Math.floor) {
  const [unit, name] = ms >= 2 * day ? [day, "d"] : ms >= 2 * hour ? [hour, "h"] : ms >= 2 * minute ? [minute, "m"] : [second, "s"];
  return `${Math.max(round(ms / unit), 0)}${name}`;
}

/** Matches the times in the server's sentences, which are in UTC. One without a date is on the day of its sentence. */
export const spokenTime = /(?:\w{3} \d{4}-\d\d-\d\d \d\d:\d\d|\d\d:\d\d:\d\d) UTC|\d{4}-\d\d-\d\dT[\d:.]+Z/;

/**
 * Puts what spokenTime has matched into the zone shown.
 * @param {string} text
 * @param {string} at the time of the sentence
 */
export function localTime(text, at) {
  const parts = text.split(" ");
  const full = parts.length === 1 ? text : parts.length === 2 ? `${at.slice(0, 10)}T${parts[0]}Z` : `${parts[1]}T${parts[2]}Z`;
  return Number.isNaN(millis(full)) ? text : `${clock(full, parts.length < 3)} ${zoneName(millis(full))}`;
}

/** Maps a stretch of time to fractions of a plot's width. */
export class Scale {
  /**
   * @param {number} since
   * @param {number} until
   */
  constructor(since, until) {
    this.since = since;
    this.until = Math.max(until, since + 1);
    this.width = this.until - since;
  }

  /** @param {number} t */
  clamp(t) {
    return Math.min(Math.max(t, this.since), this.until);
  }

  /** @param {string} at */
  x(at) {
    return (this.clamp(millis(at)) - this.since) / this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.clamp(Math.round(this.since + x * this.width));
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  shows(from, to = from) {
    return millis(to) >= this.since && millis(from) <= this.until;
  }

  /** @param {number} t */
  describe(t) {
    return `${wall(t).slice(11, this.width < 10 * second ? 23 : 19)} ${zoneName(t)}\n${wall(t).slice(0, 10)}`;
  }

  /** Returns round times for an axis. */
  ticks() {
    const most = 8;
    const steps = [
      ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
      ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
      ...[1, 2, 3, 6, 12].map((n) => n * hour),
    ];
    const step = steps.find((s) => this.width / s <= most) ?? Math.ceil(this.width / most / day) * day;
    const ticks = [];
    const offset = offsetAt(this.since);
    for (let t = Math.ceil((this.since + offset) / step) * step - offset; t <= this.until; t += step) {
      const end = step < 100 ? 23 : step < second ? 21 : step < minute ? 19 : 16;
      const midnight = step >= day || (t + offset) % day === 0;
      ticks.push({ at: iso(t), label: midnight ? dayNames.format(t + offset) : wall(t).slice(11, end) });
    }
    return ticks;
  }
}
