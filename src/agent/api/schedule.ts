import { toParts, type Content } from '../../protocol/content.js';
import { cronProblem, timeZoneProblem } from '../../util/cron.js';
import { isObject } from '../../util/json.js';

/**
 * Starts a task of an agent at set times. Each firing is one task, however many nodes run, owned by the caller `schedule`.
 *
 * @example
 * ```ts
 * const morning: Schedule = { id: 'morning', cron: '0 7 * * 1-5', timezone: 'Europe/Paris', content: 'Daily brief' };
 * ```
 */
export interface Schedule {
  /** Names the schedule among those of its agent. Its tasks have it as their tag `schedule`. */
  id: string;
  /** A cron expression: five fields, or six with seconds first. */
  cron: string;
  /** The time zone of `cron`, such as `Europe/Paris`. Default `UTC`. */
  timezone?: string;
  /** What each task is sent. Default: an empty text. */
  content?: Content;
  /** The id of the skill to ask for. */
  skill?: string;
  /** What a firing does while the schedule's last task has not ended. Default `'skip'`. */
  overlap?: 'skip' | 'allow';
  /** Whether the firings that came while no node ran make one task, or none. Default `'once'`. */
  missed?: 'once' | 'skip';
}

export const SCHEDULE_ID = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,99}$/u;
export const SCHEDULE_ID_ADVICE = 'must be one word of up to 100 letters, digits, dots, dashes and underscores';

type Check = (value: unknown) => string | undefined;

const text =
  (check: (value: string) => string | undefined): Check =>
  (value) =>
    typeof value === 'string' ? check(value) : 'must be a string';

const oneOf =
  (...choices: string[]): Check =>
  (value) =>
    choices.includes(value as string) ? undefined : `must be '${choices.join("' or '")}'`;

const CHECKS: Record<keyof Schedule, Check> = {
  id: text((id) => (SCHEDULE_ID.test(id) ? undefined : SCHEDULE_ID_ADVICE)),
  cron: text(cronProblem),
  timezone: text(timeZoneProblem),
  content(content) {
    try {
      toParts(content as Content);
      return undefined;
    } catch {
      return 'must be a string, JSON or parts(…)';
    }
  },
  skill: text(() => undefined),
  overlap: oneOf('skip', 'allow'),
  missed: oneOf('once', 'skip'),
};

/** Says what is wrong with a schedule, if anything. An unknown key is wrong, since `timeZone` would silently mean UTC. */
export function scheduleProblem(schedule: unknown): string | undefined {
  if (!isObject(schedule) || schedule.id === undefined || schedule.cron === undefined)
    return 'it needs an id and a cron expression: { id, cron, content }';
  for (const [key, value] of Object.entries(schedule)) {
    if (!Object.hasOwn(CHECKS, key)) return `"${key}" is not one of its keys: ${Object.keys(CHECKS).join(', ')}`;
    const problem = value === undefined ? undefined : CHECKS[key as keyof Schedule](value);
    if (problem) return `${key}${typeof value === 'string' ? ` ${JSON.stringify(value)}` : ''} ${problem}`;
  }
  return undefined;
}
