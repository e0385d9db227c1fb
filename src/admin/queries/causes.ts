import type { Dialect } from '../../store/dialect.js';
import { fromColumn, HAS_CAUSE, STATE_CODES, type TaskRow } from '../../store/rows.js';
import type { CauseGroup, TaskFilter } from './contract.js';
import { matchesIn, select, smallestRange } from './indexes.js';

/** The first columns of the index `tasks_causes`, in its order, so that grouping needs no sort. */
const GROUP = 'code, error_name, failed_operation, agent, state, paused';

type GroupRow = Pick<TaskRow, 'code' | 'error_name' | 'failed_operation' | 'agent' | 'state' | 'paused'> &
  Record<'total' | 'newest', number>;

export async function groupCauses(db: Dialect, filter: TaskFilter, limit: number): Promise<CauseGroup[]> {
  const selection = await select(db, filter);
  if (!selection) return [];
  const range = (await smallestRange(db, selection)) ?? {
    from: `${db.table('tasks', 'tasks_causes')} WHERE TRUE`,
  };
  // Paused tasks are one group whatever state their callers see.
  const rows = await db.rows<GroupRow>(
    `SELECT code, error_name, failed_operation, agent, CASE WHEN paused IS NULL THEN state END AS state, paused,
       CAST(sum(total) AS bigint) AS total, max(newest) AS newest
     FROM (SELECT ${GROUP}, count(*) AS total, max(created_at) AS newest
       FROM ${matchesIn(range, selection)} AND ${HAS_CAUSE} GROUP BY ${GROUP}) AS groups
     GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 7 DESC, 8 DESC, 1, 2, 3, 4, 5, 6 LIMIT :limit`,
    { ...selection.values, limit },
  );
  return rows.map((row) => ({
    agent: row.agent,
    state: row.paused ? 'paused' : row.state === STATE_CODES.TASK_STATE_FAILED ? 'failed' : 'rejected',
    pauseCause: row.paused,
    code: row.code && fromColumn(row.code),
    errorName: row.error_name && fromColumn(row.error_name),
    failedOperation: row.failed_operation && fromColumn(row.failed_operation),
    count: row.total,
    newestAt: row.newest,
  }));
}
