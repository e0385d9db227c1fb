import type { TaskQuery, TaskRecord } from '../contract.js';
import { STATE_CODES, TASK_COLUMNS, toColumn, toRecord, type TaskRow } from '../rows.js';
import type { Sql } from './sql.js';

const MATCHING = `FROM baton.tasks WHERE agent = $1 AND owner = $2 AND status_at >= $4 AND ($5::text IS NULL OR context_id = $5)`;

export async function listTasks(sql: Sql, query: TaskQuery): Promise<{ tasks: TaskRecord[]; total: number }> {
  const { agent, owner, contextId, state, statusSince = 0, before, limit } = query;
  const states = state ? [STATE_CODES[state]] : Object.values(STATE_CODES);
  const context = contextId === undefined ? null : toColumn(contextId);
  // This must be one statement, or a task that changes state meanwhile could be listed twice.
  const [found] = await sql<{ tasks: TaskRow[] | null; total: number }>(
    `SELECT (SELECT count(*) ${MATCHING} AND state = ANY($3::smallint[])) AS total, (
       SELECT json_agg(page) FROM (
         SELECT task.* FROM unnest($3::smallint[]) AS wanted(wanted_state), LATERAL (
           SELECT ${TASK_COLUMNS} ${MATCHING} AND state = wanted_state AND status_at <= $6 AND (status_at < $6 OR id < $7)
           ORDER BY status_at DESC, id DESC LIMIT $8) task
         ORDER BY status_at DESC, id DESC LIMIT $8) page
     ) AS tasks`,
    [
      agent,
      toColumn(owner),
      states,
      statusSince,
      context,
      before?.statusAt ?? Number.MAX_SAFE_INTEGER,
      toColumn(before?.id ?? ''),
      limit,
    ],
  );
  return { tasks: (found?.tasks ?? []).map(toRecord), total: found?.total ?? 0 };
}

export async function earlierTasks(sql: Sql, id: string, limit: number): Promise<TaskRecord[]> {
  const rows = await sql<TaskRow>(
    `SELECT other.* FROM baton.tasks this JOIN baton.tasks other USING (context_id, agent, owner)
     WHERE this.id = $1 AND other.key < this.key ORDER BY other.key DESC LIMIT $2`,
    [toColumn(id), limit],
  );
  return rows.map(toRecord);
}

export async function correlatedTasks(sql: Sql, id: string): Promise<TaskRecord[]> {
  const rows = await sql<TaskRow>(
    `SELECT ${TASK_COLUMNS} FROM baton.tasks WHERE id = $1 OR (correlation_id = $1 AND correlation_id <> id) ORDER BY key`,
    [toColumn(id)],
  );
  return rows.map(toRecord);
}
