import type { Dialect } from '../../store/dialect.js';
import { TASK_COLUMNS, toRecord, type TaskRow } from '../../store/rows.js';
import type { KeyedTask } from './contract.js';

/** One statement looks at this many tasks, so that a long queue for another scope does not block SQLite's process. */
const TASKS_PER_STATEMENT = 2000;
const ROWS_PER_STATEMENT = 100;

export async function* tasksWithApprovals(
  db: Dialect,
  from: number,
  scopes: readonly string[] | undefined,
): AsyncIterable<KeyedTask> {
  const waiting = `${db.table('tasks', 'tasks_approvals')} WHERE approvals IS NOT NULL AND key >= :from`;
  // The two databases share no function for JSON, or for finding a text. So this looks for the scope's JSON by removing it.
  const needles = JSON.stringify(scopes?.map((scope) => `"scope":${JSON.stringify(scope)}`));
  const hasScope = `AND EXISTS (
    SELECT 1 FROM ${db.strings(':needles')} AS needles WHERE replace(approvals, value, '') <> approvals)`;
  for (;;) {
    const [range] = await db.rows<{ last: number | null }>(
      `SELECT max(key) AS last FROM (SELECT key FROM ${waiting} ORDER BY key LIMIT ${TASKS_PER_STATEMENT}) AS block`,
      { from },
    );
    if (range?.last == null) return;
    const rows = await db.rows<TaskRow>(
      `SELECT ${TASK_COLUMNS} FROM ${waiting} AND key <= :last ${scopes ? hasScope : ''}
       ORDER BY key LIMIT ${ROWS_PER_STATEMENT}`,
      { from, last: range.last, needles },
    );
    for (const row of rows) yield { key: row.key, task: toRecord(row) };
    from = (rows[ROWS_PER_STATEMENT - 1]?.key ?? range.last) + 1;
  }
}
