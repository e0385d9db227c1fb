import { z } from 'zod';
import { invalidParams, ProtocolError } from '../../protocol/errors.js';
import { id, string, wholeNumber } from '../../protocol/fields.js';
import { finishPending, newFiring, overlappingTask } from '../../runtime/schedules/firing.js';
import type { ScheduleRow, StoredSchedule } from '../../store/schedules.js';
import { isoTime } from '../../util/clock.js';
import { listSchedules, type ListedSchedule } from '../queries/schedules.js';
import { operatorState } from './filters.js';
import { DEFAULT_LIMIT, MAX_PAGE_SIZE } from './list.js';
import { defineOperation, findTask, type AdminContext } from './operation.js';
import { readSummary, taskSummary, toSummary } from './task-summary.js';

const scheduleSummary = z.object({
  agent: z.string(),
  id: z.string(),
  cron: z.string(),
  timezone: z.string(),
  overlap: z.enum(['skip', 'allow']),
  missed: z.enum(['once', 'skip']),
  last: z
    .object({
      at: z.iso.datetime(),
      taskId: z.string(),
      state: operatorState.nullable().describe('null if the task has been pruned'),
    })
    .nullable()
    .describe('the last firing that made a task'),
  skipped: z
    .object({ at: z.iso.datetime(), reason: z.enum(['overlap', 'missed']) })
    .nullable()
    .describe('the last firing that made none, if it came after that one'),
  nextAt: z.iso.datetime(),
  noLiveNode: z.boolean().describe('no live node has the schedule, so it will not fire'),
});

export type ScheduleSummary = z.output<typeof scheduleSummary>;

const agent = id.optional().describe("only this agent's schedules");

export const schedules = defineOperation({
  name: 'schedules',
  summary: 'list schedules with their last and next firing, or fire one now',
  access: 'read',
  paths: ['/schedules'],
  input: z.strictObject({
    agent,
    limit: wholeNumber(1).optional().describe(`the most schedules to list (default: ${DEFAULT_LIMIT})`),
    cursor: string
      .regex(/^\d{1,9}$/, 'must be the cursor that an earlier page gave')
      .optional()
      .describe('carry on after the page that gave this cursor'),
  }),
  output: z.object({ items: z.array(scheduleSummary), next: z.string().nullable() }),
  async run(context, { agent, limit = DEFAULT_LIMIT, cursor = '0' }) {
    const all = (await listSchedules(context.reader)).filter((each) => agent === undefined || each.agent === agent);
    const end = Number(cursor) + Math.min(limit, MAX_PAGE_SIZE);
    const items = await Promise.all(all.slice(Number(cursor), end).map((each) => summarize(context, each)));
    return { items, next: all.length > end ? String(end) : null };
  },
});

export const fire = defineOperation({
  name: 'fire',
  summary: 'fire a schedule now, and leave its next firing as it is',
  access: 'act',
  paths: ['/schedules/{schedule}/fire'],
  flagOf: { command: 'schedules', field: 'schedule' },
  input: z.strictObject({ schedule: id.describe("the schedule's id"), agent }),
  output: taskSummary,
  async run(context, input) {
    const { reader, writer } = context;
    const firing = newFiring(context.now());
    for (;;) {
      const { row, schedule } = findSchedule(await reader.schedules.list(), input);
      if (await finishPending(reader, writer, row, context.now())) continue;
      const taskId = await reader.findMessage(firing.messageKey);
      if (taskId) return readSummary(context, await findTask(context, taskId));
      const unfinished = await overlappingTask(reader, schedule);
      if (unfinished) {
        const message = `The schedule's last task, ${unfinished.id}, has not ended. Wait for it, or cancel it.`;
        throw new ProtocolError('UNSUPPORTED_OPERATION', message);
      }
      const schedules = row.schedules.map((each) => (each === schedule ? { ...each, pending: firing } : each));
      await reader.schedules.save({ ...row, schedules });
    }
  },
});

function findSchedule(
  rows: ScheduleRow[],
  { schedule: id, agent }: { schedule: string; agent?: string | undefined },
): { row: ScheduleRow; schedule: StoredSchedule } {
  const found = rows
    .filter((row) => agent === undefined || row.agent === agent)
    .flatMap((row) => row.schedules.filter((each) => each.definition.id === id).map((schedule) => ({ row, schedule })));
  if (found.length > 1) {
    const description = `is needed, because these agents have that schedule: ${found.map(({ row }) => row.agent).join(', ')}`;
    throw invalidParams({ field: 'agent', description });
  }
  if (found[0]) return found[0];
  throw new ProtocolError('TASK_NOT_FOUND', 'The store has no such schedule. A server stores its own as it starts.');
}

async function summarize({ reader }: AdminContext, schedule: ListedSchedule): Promise<ScheduleSummary> {
  const { agent, definition, last, skipped, nextAt, served } = schedule;
  const { id, cron, timezone, overlap, missed } = definition;
  const task = last && (await reader.get(last.taskId));
  const state = task ? toSummary(task, () => true).state : null;
  return {
    agent,
    id,
    cron,
    timezone,
    overlap,
    missed,
    last: last ? { at: isoTime(last.at), taskId: last.taskId, state } : null,
    skipped: skipped ? { at: isoTime(skipped.at), reason: skipped.reason } : null,
    nextAt: isoTime(nextAt),
    noLiveNode: !served,
  };
}
