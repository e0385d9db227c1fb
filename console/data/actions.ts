/** The admin API's actions, on one task or on all that match a filter. */
import type { ActionBatch, ActionCount, ActionResult } from '../../src/admin/operations/action.js';
import type { TaskSummary } from '../../src/admin/operations/task-summary.js';
import { adminApi, ApiError, delay, post, request } from './request.js';
import type { ListPage } from './steady-rows.js';
import { toInput, type TaskFilter } from './task-filter.js';

const RATE_LIMIT_WAIT_MS = 1000;

export const ACTIONS = {
  pause: { verb: 'Pause', done: 'Paused', effect: 'A paused task finishes its running steps, and starts no new one.' },
  resume: { verb: 'Resume', done: 'Resumed', effect: 'A resumed task carries on, and tries a failed step afresh.' },
  retry: { verb: 'Retry', done: 'Retried', effect: 'A retry is a new task, which keeps the work that was finished.' },
  cancel: { verb: 'Cancel', done: 'Canceled', effect: 'A canceled task ends for good, and its caller sees that.' },
};

export type ActionName = keyof typeof ACTIONS;

/** Lists the actions that may change a task in this state, as the admin API names it, or in any state. */
export function actionsFor(state: string | undefined): ActionName[] {
  if (state === undefined) return ['pause', 'resume', 'retry', 'cancel'];
  if (['completed', 'failed', 'rejected', 'canceled'].includes(state)) return ['retry'];
  return [state === 'paused' ? 'resume' : 'pause', 'cancel'];
}

export function actOnTask(action: ActionName, id: string, from?: string): Promise<ActionResult> {
  return post(adminApi(['tasks', id, action]), { from });
}

/** The tasks that an operator is asked about. `input` selects none that was opened after they were counted. */
export interface Selection {
  input: TaskFilter;
  matched: number;
}

export async function countTasks(action: ActionName, filter: TaskFilter, from?: string): Promise<Selection> {
  const given = toInput(filter);
  // The bound is the newest task's own time, because the browser's clock may differ from the server's.
  const [newest] = (await request<ListPage<TaskSummary>>(adminApi(['tasks'], { ...given, limit: 1 }))).items;
  if (!newest) return { input: given, matched: 0 };
  const input = { ...given, until: newest.createdAt };
  return { input, ...(await post<ActionCount>(adminApi(['tasks', action]), { ...input, from })) };
}

/** Changes the batch after `last`, and resolves to the totals so far. A batch that failed is safe to ask for again. */
export async function actOnBatch(action: ActionName, input: object, last?: ActionBatch): Promise<ActionBatch> {
  const { changed = 0, unchanged = 0, refused = [], next } = last ?? {};
  try {
    const body = { ...input, yes: true, cursor: next ?? undefined };
    const batch = await post<ActionBatch>(adminApi(['tasks', action]), body);
    return {
      changed: changed + batch.changed,
      unchanged: unchanged + batch.unchanged,
      refused: [...refused, ...batch.refused],
      next: batch.next,
    };
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 429)) throw error;
    await delay(RATE_LIMIT_WAIT_MS);
    return actOnBatch(action, input, last);
  }
}
