/** Finding what has grown old. Keys rise with time, so a prune walks them from the lowest and needs no index by age. */
import type { Pruned, PruneRequest, TaskRecord } from '../contract.js';
import { ASKING, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import type { Sql } from './statements.js';
import { deleteTask } from './tasks.js';

/** A batch ends with the task that passes either, so that long logs do not hold up other writes. */
const BATCH_LOG = { entries: 10_000, bytes: 8 * 2 ** 20 };

const OWES = `SELECT 1 FROM cursors WHERE task = this.key
  AND (due_at IS NOT NULL OR node IS NOT NULL OR (given_up = 1 AND NOT :givenUp))`;
const RUN_GOES_ON = `SELECT 1 FROM tasks WHERE id = this.correlation_id AND ${UNFINISHED} UNION ALL
  SELECT 1 FROM tasks INDEXED BY tasks_run_unfinished
  WHERE correlation_id = this.correlation_id AND correlation_id <> id AND ${UNFINISHED}`;
const NEXT_TASKS = `SELECT key, created_at, seq, bytes,
  NOT (${UNFINISHED} OR status_at >= :before OR EXISTS (${OWES}) OR EXISTS (${RUN_GOES_ON})) AS spent
  FROM tasks AS this WHERE key > :from ORDER BY key LIMIT :limit`;

type Candidate = Pick<TaskRow, 'key' | 'created_at' | 'seq' | 'bytes'> & { spent: number };

export function pruneTasks(sql: Sql, { before, limit, from = 0, givenUp = false }: PruneRequest, now: number): Pruned {
  const tasks = sql<Candidate>(NEXT_TASKS).all({ before, from, limit, givenUp: Number(givenUp) });
  let [deleted, entries, bytes] = [0, 0, 0];
  for (const task of tasks.filter(({ spent }) => spent)) {
    deleteTask(sql, task.key);
    deleted++;
    entries += task.seq;
    bytes += task.bytes;
    if (entries > BATCH_LOG.entries || bytes > BATCH_LOG.bytes) return { deleted, next: task.key };
  }
  const last = tasks[limit - 1];
  // A time in the future came from a wrong clock, and says nothing of the tasks after it.
  const done = !last || (last.created_at >= before && last.created_at <= now);
  return { deleted, next: done ? undefined : last.key };
}

export function unansweredTasks(sql: Sql, before: number, limit: number): TaskRecord[] {
  return sql<TaskRow>(
    `SELECT ${TASK_COLUMNS} FROM tasks INDEXED BY tasks_asking WHERE ${ASKING} AND status_at < ? ORDER BY status_at LIMIT ?`,
  )
    .all(before, limit)
    .map(toRecord);
}
