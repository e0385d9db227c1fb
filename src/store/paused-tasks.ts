import type { Dialect } from './dialect.js';
import { TASK_COLUMNS, toRecord, type TaskRow } from './rows.js';
import type { TaskRecord } from './task-record.js';

const PAGE_SIZE = 500;

/** Pages through the tasks that code, not an operator, paused at or after a time. The longest paused come first. */
export async function* pausedByCode(db: Dialect, since: number): AsyncIterable<TaskRecord[]> {
  for (let [at, key] = [since, -1]; ;) {
    const rows = await db.rows<TaskRow>(
      `SELECT ${TASK_COLUMNS} FROM ${db.table('tasks', 'tasks_paused')}
       WHERE paused IS NOT NULL AND paused <> 'operator' AND (paused_at, key) > (:at, :key)
       ORDER BY paused_at, key LIMIT ${PAGE_SIZE}`,
      { at, key },
    );
    const last = rows.at(-1);
    if (last) yield rows.map(toRecord);
    if (!last || rows.length < PAGE_SIZE) return;
    [at, key] = [last.paused_at ?? 0, last.key];
  }
}
