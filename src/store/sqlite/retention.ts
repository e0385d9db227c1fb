/** The queries of retention. Keys rise with time, so a prune walks them from the lowest and needs no index by age. */
import type { Pruned, PruneRequest, TaskRecord } from '../contract.js';
import { prunableContexts, pruneBatch, type PruneCandidate } from '../pruning.js';
import { HOLDS_REFERENCES, referredIds } from '../references.js';
import { ASKING, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import { LOG_SPAN } from './log-span.js';
import type { Sql } from './statements.js';
import { deleteTask } from './tasks.js';

const PENDING_DELIVERY = `SELECT 1 FROM cursors WHERE task = this.key
  AND (due_at IS NOT NULL OR node IS NOT NULL OR (given_up = 1 AND NOT :givenUp))`;
const UNFINISHED_IN_RUN = `SELECT 1 FROM tasks WHERE id = this.correlation_id AND ${UNFINISHED} UNION ALL
  SELECT 1 FROM tasks INDEXED BY tasks_run_unfinished
  WHERE correlation_id = this.correlation_id AND correlation_id <> id AND ${UNFINISHED}`;
const NEXT_TASKS = `SELECT key, id, context_id, created_at, seq, bytes,
  NOT (${UNFINISHED} OR turn IS NOT NULL OR status_at >= :before OR EXISTS (${PENDING_DELIVERY}) OR EXISTS (${UNFINISHED_IN_RUN})) AS prunable
  FROM tasks AS this WHERE key > :from ORDER BY key LIMIT :limit`;
const REFERENCES = `SELECT body FROM tasks INDEXED BY tasks_in_context CROSS JOIN log
  WHERE context_id IN (SELECT value FROM json_each(?)) AND ${UNFINISHED}
    AND position > tasks.key * ${LOG_SPAN} AND position < (tasks.key + 1) * ${LOG_SPAN} AND ${HOLDS_REFERENCES}`;

export function pruneTasks(sql: Sql, request: PruneRequest, now: number): Pruned {
  const { before, limit, from = 0, givenUp = false } = request;
  const tasks = sql<PruneCandidate>(NEXT_TASKS).all({ before, from, limit, givenUp: Number(givenUp) });
  const references = sql<{ body: string }>(REFERENCES).all(JSON.stringify(prunableContexts(tasks)));
  const { toDelete, next } = pruneBatch(tasks, referredIds(references), request, now);
  for (const { key } of toDelete) deleteTask(sql, key);
  return { deleted: toDelete.length, next };
}

export function unansweredTasks(sql: Sql, before: number, limit: number): TaskRecord[] {
  return sql<TaskRow>(
    `SELECT ${TASK_COLUMNS} FROM tasks INDEXED BY tasks_asking WHERE ${ASKING} AND status_at < ? ORDER BY status_at LIMIT ?`,
  )
    .all(before, limit)
    .map(toRecord);
}
