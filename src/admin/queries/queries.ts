import type { Store, TaskRecord } from '../../store/contract.js';
import type { Dialect } from '../../store/dialect.js';
import { OUTBOX_COLUMNS, toOutboxEntry, type OutboxRow } from '../../store/outbox-rows.js';
import { ASKING, TASK_COLUMNS, toColumn, toRecord, UNFINISHED, type TaskRow } from '../../store/rows.js';
import { countActivity } from './activity.js';
import { tasksWithApprovals } from './approvals.js';
import { groupCauses } from './causes.js';
import type { AdminQueries, PendingEntry } from './contract.js';
import { countTasks } from './count.js';
import { liveNodes } from './nodes.js';
import { readRunnable } from './runnable.js';
import { searchTasks } from './search.js';
import { idsEndingWith } from './blocks.js';
import { searchText } from './text-search.js';
import { agentNames } from './time-index.js';
import { countWorkload } from './workload.js';

/** Creates the admin queries for a store of either kind. */
export function adminQueries({ dialect: db }: Pick<Store, 'dialect'>, now = Date.now): AdminQueries {
  return {
    agents: () => agentNames(db),
    search: (search) => (search.text === undefined ? searchTasks(db, search) : searchText(db, search.text, search)),
    count: (filter) => countTasks(db, filter),
    causes: (filter, limit) => groupCauses(db, filter, limit),
    idsEndingWith: (shortId) => idsEndingWith(db, shortId),
    runnable: () => readRunnable(db),
    nodes: (id) => liveNodes(db, id),
    run: (id, limit) => runTasks(db, id, limit),
    unfinishedInRun: (id, limit) => unfinishedInRun(db, id, limit),
    activity: (period) => countActivity(db, period),
    asking: () => count(db, `${db.table('tasks', 'tasks_asking')} WHERE ${ASKING}`),
    withApprovals: (from, scopes) => tasksWithApprovals(db, from, scopes),
    workload: () => countWorkload(db, now()),
    waiting: (limit) => waitingDeliveries(db, limit),
  };
}

async function count(db: Dialect, from: string): Promise<number> {
  return (await db.rows<{ total: number }>(`SELECT count(*) AS total FROM ${from}`))[0]?.total ?? 0;
}

async function runTasks(db: Dialect, id: string, limit: number): Promise<TaskRecord[]> {
  const rows = await db.rows<TaskRow>(
    `SELECT ${TASK_COLUMNS} FROM ${db.table('tasks', 'sqlite_autoindex_tasks_1')} WHERE id = :id UNION ALL SELECT * FROM (
       SELECT ${TASK_COLUMNS} FROM ${db.table('tasks', 'tasks_correlated')}
       WHERE correlation_id = :id AND correlation_id <> id ORDER BY key LIMIT :limit
     ) AS others ORDER BY key LIMIT :limit`,
    { id: toColumn(id), limit },
  );
  return rows.map(toRecord);
}

async function unfinishedInRun(db: Dialect, id: string, limit: number): Promise<TaskRecord[]> {
  const rows = await db.rows<TaskRow>(
    `SELECT ${TASK_COLUMNS} FROM ${db.table('tasks', 'tasks_run_unfinished')}
     WHERE correlation_id = :id AND correlation_id <> id AND ${UNFINISHED} LIMIT :limit`,
    { id: toColumn(id), limit },
  );
  return rows.map(toRecord);
}

async function waitingDeliveries(db: Dialect, limit: number): Promise<PendingEntry[]> {
  const ofTask = (column: string): string =>
    `(SELECT ${column} FROM ${db.table('tasks')} WHERE key = task) AS task_${column}`;
  const healthy = (
    index: string,
    condition: string,
  ): Promise<(OutboxRow & Record<'task_id' | 'task_agent', string>)[]> =>
    db.rows(
      `SELECT ${OUTBOX_COLUMNS}, ${ofTask('id')}, ${ofTask('agent')} FROM ${db.table('cursors', index)}
       WHERE failing_since IS NULL AND ${condition} LIMIT :limit`,
      { limit },
    );
  const claimed = await healthy('cursors_claimed', 'node IS NOT NULL');
  const due = await healthy('cursors_due', 'due_at IS NOT NULL ORDER BY kind, receiver, due_at');
  return [...claimed, ...due]
    .slice(0, limit)
    .map((row) => ({ task: { id: row.task_id, agent: row.task_agent }, entry: toOutboxEntry(row) }));
}
