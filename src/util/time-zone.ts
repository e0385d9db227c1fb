const DAY_MS = 86_400_000;

/** Converts between instants and local times. A local time is written as the instant at which UTC's clocks show it. */
export class TimeZone {
  private readonly format: Intl.DateTimeFormat;

  /** Throws a `RangeError` if there is no such zone. */
  constructor(timeZone: string) {
    this.format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  }

  /** By how many milliseconds the zone's clocks are ahead of UTC at an instant. */
  offsetAt(time: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.format.format(time)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  }

  /** When the clocks show a local time: never if they skip it, and twice if they go back over it. */
  instantsOf(local: number): number[] {
    const offsets = new Set([this.offsetAt(local - DAY_MS), this.offsetAt(local + DAY_MS)]);
    return [...offsets].map((offset) => local - offset).filter((time) => time + this.offsetAt(time) === local);
  }

  /** The instant at which the clocks change, if they do within a day of `time`. */
  changeNear(time: number): number | undefined {
    const before = this.offsetAt(time - DAY_MS);
    if (before === this.offsetAt(time + DAY_MS)) return undefined;
    return firstWhere(time - DAY_MS, time + DAY_MS, (each) => this.offsetAt(each) !== before);
  }
}

/** Bisects for the first time after `low` of which `holds` is true. It must be true of `high`, and stay true. */
export function firstWhere(low: number, high: number, holds: (time: number) => boolean): number {
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}
