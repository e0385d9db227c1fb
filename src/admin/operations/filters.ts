/** The filters that `list` and the bulk actions share, and the cursor with which they page through the matches. */
import { z } from 'zod';
import { expected, id, wholeNumber } from '../../protocol/fields.js';
import { LIMITS } from '../../protocol/limits.js';
import { isAsking, stateName, TASK_STATES } from '../../protocol/states.js';
import type { TaskState } from '../../protocol/types.js';
import type { TaskRecord } from '../../store/contract.js';
import { toMilliseconds } from '../../util/duration.js';
import type { Cause, Search, TaskFilter } from '../queries/contract.js';
import { adminQueries } from '../queries/queries.js';
import { parseTag } from '../queries/text-search.js';
import type { AdminContext } from './operation.js';

const DAY_MS = 86_400_000;
const STATE_NAMES = [...TASK_STATES.map(stateName), 'paused'];
const [DATE, DATE_TIME] = [z.iso.date(), z.iso.datetime({ offset: true })];

/** A task's state as an operator sees it. A paused task is `paused` and nothing else, whatever its caller sees. */
export const operatorState = z.enum(STATE_NAMES);

/** `asking` is input-required and auth-required together. */
const STATE_FILTERS = [...STATE_NAMES, 'asking'];
const state = z.enum(STATE_FILTERS, expected(`one of ${STATE_FILTERS.join(', ')}`));

const TIME_FORMS = 'a time such as 2030-01-31T12:00:00Z, a date in UTC such as 2030-01-31, or an age such as 2h';
const time = z.string(expected(TIME_FORMS)).refine((text) => !Number.isNaN(timeOf(text, 0)), `must be ${TIME_FORMS}`);

const TAG_FORM = 'a key and a value, such as order=A-17';
const tags = z
  .array(z.string(expected(TAG_FORM)).regex(/^[^=]+=/, `must be ${TAG_FORM}`), expected('an array'))
  .min(1, 'must not be empty')
  .max(LIMITS.tagsPerTask, `must have at most ${LIMITS.tagsPerTask} tags`);

const CAUSE_FORM = 'CODE/ERROR/OPERATION, such as internal/TypeError/step:charge';
const cause = z.string(expected(CAUSE_FORM)).regex(/^[^/]*\/[^/]*\//, `must be ${CAUSE_FORM}`);

export const FILTERS = {
  agent: id.optional().describe("only this agent's tasks"),
  state: state.optional().describe(`only tasks in this state: ${STATE_FILTERS.join(', ')}`),
  caller: z
    .string(expected('a string'))
    .min(1, 'must not be empty')
    .optional()
    .describe("only this caller's tasks, such as key:billing"),
  tag: tags.optional().describe('only tasks with this tag, as KEY=VALUE; repeat it for tasks that have several'),
  version: wholeNumber(0, Number.MAX_SAFE_INTEGER)
    .optional()
    .describe('only tasks of this version of their agent; 0 is an agent with none'),
  code: id.optional().describe('only tasks that failed, were rejected or paused with this code'),
  cause: cause
    .optional()
    .describe('only tasks that failed, were rejected or paused for this cause, as "causes" gives it'),
  since: time.optional().describe(`only tasks created at or after ${TIME_FORMS}`),
  until: time.optional().describe('only tasks created at or before this time, date or age'),
};

export type Filters = z.output<z.ZodObject<typeof FILTERS>>;

/** A cursor is the key at which a page ended, and the time of the first page, from which every page counts an age. */
export const cursor = z
  .string(expected('a string'))
  .regex(/^\d{1,15}-\d{1,15}$/, 'must be the cursor that an earlier page gave')
  .optional()
  .describe('carry on after the page that gave this cursor');

export function toTaskFilter(filters: Filters, now: number): TaskFilter {
  const { agent, state, caller, tag, version, code, cause, since, until } = filters;
  const wholeDay = DATE.safeParse(until).success ? DAY_MS - 1 : 0;
  return {
    agent,
    owner: caller,
    states: state === undefined || state === 'paused' ? undefined : statesNamed(state),
    paused: state === undefined ? undefined : state === 'paused',
    tags: tag?.map(parseTag).filter((pair) => pair !== undefined),
    version,
    code,
    cause: cause === undefined ? undefined : parseCause(cause),
    since: since === undefined ? undefined : timeOf(since, now),
    until: until === undefined ? undefined : timeOf(until, now) + wholeDay,
  };
}

function statesNamed(name: string): TaskState[] {
  return TASK_STATES.filter((each) => (name === 'asking' ? isAsking(each) : stateName(each) === name));
}

/**
 * Finds one page of tasks, newest first. Later pages hold only older tasks, so a walk through them meets each task once,
 * and meets none that was created after its first page.
 */
export async function findPage(
  context: AdminContext,
  filterAt: (now: number) => TaskFilter,
  { cursor, ...page }: { cursor: string | undefined } & Pick<Search, 'limit' | 'text'>,
): Promise<{ tasks: TaskRecord[]; next: string | null }> {
  const [before, now = context.now()] = cursor?.split('-').map(Number) ?? [];
  const { tasks, next } = await adminQueries(context.reader).search({ ...filterAt(now), before, ...page });
  return { tasks, next: next === undefined ? null : `${next}-${now}` };
}

/** Writes a cause as the filter `cause` takes it. A part that the cause lacks is empty. */
export function formatCause({ code, errorName, failedOperation }: Cause): string {
  const escaped = [code, errorName].map((part) => part?.replace(/[%/]/g, encodeURIComponent));
  return [...escaped, failedOperation].join('/');
}

function parseCause(text: string): Cause {
  const [code = '', errorName = '', ...operation] = text.split('/');
  const unescaped = (part: string): string | null => part.replace(/%(25|2F)/g, decodeURIComponent) || null;
  return { code: unescaped(code), errorName: unescaped(errorName), failedOperation: operation.join('/') || null };
}

/** Returns NaN for a text that has none of the `TIME_FORMS`. */
function timeOf(text: string, now: number): number {
  if (DATE.safeParse(text).success || DATE_TIME.safeParse(text).success) return Date.parse(text);
  try {
    return now - toMilliseconds(text, 'The age');
  } catch {
    return NaN;
  }
}
