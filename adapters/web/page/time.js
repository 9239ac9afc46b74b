// Times are shown in UTC, like the sentences beside them, and computed in milliseconds.

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;

/** @param {string} text */
export const millis = (text) => Date.parse(text);

/** @param {number} t */
export const iso = (t) => new Date(t).toISOString();

/** @param {string} text */
export const clock = (text) => text.slice(11, 19);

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
    return `${iso(t).slice(11, this.width < minute ? 23 : 19)} UTC\n${iso(t).slice(0, 10)}`;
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
    for (let t = Math.ceil(this.since / step) * step; t <= this.until; t += step) {
      const at = iso(t);
      const end = step < 100 ? 23 : step < second ? 21 : step < minute ? 19 : 16;
      ticks.push({ at, label: t % day === 0 ? at.slice(0, 10) : at.slice(11, end) });
    }
    return ticks;
  }
}
