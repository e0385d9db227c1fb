/**
 * The times of a cron expression in a time zone. croner only finds the local times that match. This file turns them into
 * instants, by the rule for daylight saving:
 *
 * - A time that the clocks skip comes when they jump, and one that they repeat comes only the first time.
 * - An expression that matches every hour of the day keeps its pace, through both passes of a repeated hour.
 */
import { createRequire } from 'node:module';
import type * as Croner from 'croner';
import { firstWhere, TimeZone } from './time-zone.js';

const HOUR_MS = 3_600_000;

/** Says what is wrong with an expression, as the end of a sentence, if anything is. */
export function cronProblem(expression: string): string | undefined {
  const fields = expression.trim().split(/\s+/);
  // croner would take a text with a colon for a date.
  if (expression.includes(':') || !(fields.length === 5 || fields.length === 6 || /^\s*@\w+\s*$/.test(expression)))
    return 'must have five fields, or six with seconds first, such as "0 7 * * 1-5"';
  try {
    return parse(expression).nextRun() ? undefined : 'names a date that never comes';
  } catch (error) {
    return `is not valid: ${(error as Error).message.replace(/^\w+: |\.$/g, '')}`;
  }
}

/** The same for the name of a time zone. */
export function timeZoneProblem(name: string): string | undefined {
  try {
    new TimeZone(name);
    return undefined;
  } catch {
    return 'is not a time zone. Give a name such as Europe/Paris or UTC';
  }
}

export class CronTimes {
  private readonly cron: Croner.Cron;
  private readonly zone: TimeZone;
  private readonly everyHour: boolean;

  constructor(expression: string, timeZone: string) {
    this.cron = parse(expression);
    this.zone = new TimeZone(timeZone);
    // Every day that matches has the same hours, so it is enough to look at one.
    const first = this.nextLocal(Date.UTC(2000, 0) - 1);
    const hours = Array.from({ length: 23 }, (_, index) => first + (index + 1) * HOUR_MS);
    this.everyHour = hours.every((time) => this.nextLocal(time - 1) === time);
  }

  /** The first time that is later than `after`. */
  next(after: number): number {
    for (let local = after + this.zone.offsetAt(after); ;) {
      local = this.nextLocal(local);
      const time = this.instantsOf(local).find((each) => each > after);
      if (time !== undefined) return this.everyHour ? Math.min(time, this.firstRepeated(after)) : time;
    }
  }

  /** The last time that is not later than `now`, given an earlier one. */
  latest(earlier: number, now: number): number {
    return firstWhere(earlier - 1, now, (time) => this.next(time) > now);
  }

  private instantsOf(local: number): number[] {
    const instants = this.zone.instantsOf(local);
    return this.everyHour ? instants : [instants[0] ?? this.zone.changeNear(local) ?? local];
  }

  /** The first match among the local times that will come again, if the clocks are about to go back. */
  private firstRepeated(after: number): number {
    const change = this.zone.changeNear(after);
    if (change === undefined || change <= after) return Infinity;
    return this.zone.instantsOf(this.nextLocal(change - 1 + this.zone.offsetAt(change)))[1] ?? Infinity;
  }

  private nextLocal(after: number): number {
    const next = this.cron.nextRun(new Date(after));
    if (!next) throw new RangeError(`The cron expression "${String(this.cron.getPattern())}" has no more times.`);
    return next.getTime();
  }
}

function parse(expression: string): Croner.Cron {
  // `defineAgent` is synchronous, and a program with no schedule should not load croner.
  const { Cron } = createRequire(import.meta.url)('croner') as typeof Croner;
  return new Cron(expression.trim(), { utcOffset: 0, mode: '5-or-6-parts' });
}
