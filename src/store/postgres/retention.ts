/** The queries of retention. Keys rise with time, so a prune walks them from the lowest and needs no index by age. */
import type { Pruned, PruneRequest, TaskRecord } from '../contract.js';
import { DELETE_FILE } from '../files.js';
import { prunableContexts, pruneBatch, type PruneCandidate } from '../pruning.js';
import { HOLDS_REFERENCES, referredIds } from '../references.js';
import { ASKING, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import type { Sql } from './sql.js';

const NEXT_TASKS = `
  SELECT key, id, context_id, version, created_at, seq, bytes, NOT (${UNFINISHED} OR turn IS NOT NULL OR status_at >= $1 OR coalesce(
    (SELECT true FROM baton.cursors WHERE task = this.key
       AND (due_at IS NOT NULL OR node IS NOT NULL OR (given_up = 1 AND NOT $4)) LIMIT 1),
    (SELECT true FROM baton.tasks WHERE id = this.correlation_id AND ${UNFINISHED}),
    (SELECT true FROM baton.tasks WHERE correlation_id = this.correlation_id AND correlation_id <> id AND ${UNFINISHED} LIMIT 1),
    false)) AS prunable
  FROM baton.tasks this WHERE key > $2 ORDER BY key LIMIT $3`;

/** `OFFSET 0` makes the planner find the few tasks first, and read only their logs. */
const REFERENCES = `
  SELECT body FROM (SELECT key, state FROM baton.tasks WHERE context_id = ANY($1) OFFSET 0) later,
  LATERAL (SELECT body FROM baton.log WHERE task = later.key AND ${HOLDS_REFERENCES} OFFSET 0) entry WHERE ${UNFINISHED}`;

/** Skips any task that has changed since it was read, because it may have gained a webhook. */
const DELETE_TASKS = `
  WITH deleted AS (
    DELETE FROM baton.tasks WHERE key = ANY(ARRAY(
      SELECT held.key FROM unnest($1::bigint[], $2::integer[]) AS seen(key, version),
      LATERAL (SELECT key FROM baton.tasks WHERE key = seen.key AND version = seen.version FOR UPDATE SKIP LOCKED) held
    )) RETURNING key, id
  ), files AS (
    UPDATE baton.files SET ${DELETE_FILE} WHERE task = ANY(ARRAY(SELECT id FROM deleted))
  ), ${['log', 'messages', 'cursors', 'tags'].map((table) => `${table} AS (DELETE FROM baton.${table} WHERE task = ANY(ARRAY(SELECT key FROM deleted)))`).join()}
  SELECT key FROM deleted`;

export async function pruneTasks(sql: Sql, request: PruneRequest, now: number): Promise<Pruned> {
  const { before, limit, from = 0, givenUp = false } = request;
  const candidates = await sql<PruneCandidate & { version: number }>(NEXT_TASKS, [before, from, limit, givenUp]);
  const contexts = prunableContexts(candidates);
  const references = contexts.length === 0 ? [] : await sql<{ body: string }>(REFERENCES, [contexts]);
  const { toDelete, next } = pruneBatch(candidates, referredIds(references), request, now);
  return { deleted: await deleteTasks(sql, toDelete), next };
}

/** Deletes the tasks whose rows are still as they were read, and resolves to how many. */
export async function deleteTasks(sql: Sql, rows: { key: number; version: number }[]): Promise<number> {
  if (rows.length === 0) return 0;
  return (await sql(DELETE_TASKS, [rows.map(({ key }) => key), rows.map(({ version }) => version)])).length;
}

export async function unansweredTasks(sql: Sql, before: number, limit: number): Promise<TaskRecord[]> {
  const select = `SELECT ${TASK_COLUMNS} FROM baton.tasks WHERE ${ASKING} AND status_at < $1 ORDER BY status_at LIMIT $2`;
  return (await sql<TaskRow>(select, [before, limit])).map(toRecord);
}
