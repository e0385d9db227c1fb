import { z } from 'zod';
import { isTerminal, stateName } from '../../protocol/states.js';
import type { TaskRecord } from '../../store/contract.js';
import { isoTime } from '../../util/clock.js';
import type { Runnable } from '../queries/contract.js';
import { adminQueries } from '../queries/queries.js';
import { operatorState } from './filters.js';
import type { AdminContext } from './operation.js';

/** What every operation says of a task. */
export const taskSummary = z.object({
  id: z.string(),
  agent: z.string(),
  version: z.int(),
  state: operatorState,
  caller: z.string(),
  contextId: z.string(),
  tags: z.record(z.string(), z.string()),
  createdAt: z.iso.datetime(),
  statusAt: z.iso.datetime(),
  code: z.string().nullable().describe('the code of its failure, rejection or pause'),
  pauseCause: z.enum(['operator', 'mismatch', 'error']).nullable(),
  retryOf: z.string().nullable(),
  retriedAs: z.string().nullable(),
  noLiveNode: z.boolean().describe('it is unfinished, and no live node runs its agent at its version or a higher one'),
});

export type TaskSummary = z.output<typeof taskSummary>;

export function toSummary(task: TaskRecord, runnable: Runnable): TaskSummary {
  const { id, agent, version, state, owner, contextId, pause, code, retryOf, retriedAs } = task;
  return {
    id,
    agent,
    version,
    state: pause ? 'paused' : stateName(state),
    caller: owner,
    contextId,
    tags: task.tags ?? {},
    createdAt: isoTime(task.createdAt),
    statusAt: isoTime(task.statusAt),
    code,
    pauseCause: pause?.cause ?? null,
    retryOf,
    retriedAs,
    noLiveNode: !isTerminal(state) && !runnable(task),
  };
}

export async function readSummary({ reader }: AdminContext, task: TaskRecord): Promise<TaskSummary> {
  return toSummary(task, await adminQueries(reader).runnable());
}
