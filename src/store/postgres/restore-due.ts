import { ENTRY_DUE_AT_ONCE, PROBED_TASKS, TASK_DUE_AT_ONCE } from '../clock-steps.js';
import { SCHEDULED } from '../rows.js';
import { scheduledVersions } from './claims.js';
import type { Sql } from './sql.js';

const EVERY_VERSION = `${scheduledVersions(String(Number.MAX_SAFE_INTEGER))}, LATERAL`;

/** Resolves to how many tasks and outbox entries became due. A locked row is being changed already, so it is skipped. */
export async function restoreDue(sql: Sql, agents: readonly string[], reached: number, now: number): Promise<number> {
  const stalled = (scheduled: string, eachQueue = '', inQueue = ''): string =>
    `ARRAY(SELECT key FROM baton.tasks WHERE ${scheduled} AND due_at > $3 AND (${TASK_DUE_AT_ONCE} OR due_at <= $2)
       AND ($2 > $3 OR EXISTS (
         SELECT FROM unnest($1::text[]) AS wanted(name), LATERAL ${eachQueue} (
           SELECT due_at, status_at FROM baton.tasks WHERE agent = name ${inQueue} AND ${scheduled} AND due_at > $3
           ORDER BY due_at LIMIT ${PROBED_TASKS}
         ) head WHERE ${TASK_DUE_AT_ONCE}
       )) FOR UPDATE SKIP LOCKED)`;
  const ordinary = stalled(SCHEDULED.ordinary, EVERY_VERSION, 'AND agent_version = queued_version');
  const [restored] = await sql<{ count: number }>(
    `WITH entries AS (
       UPDATE baton.cursors SET due_at = $3::bigint WHERE ctid = ANY(ARRAY(
         SELECT ctid FROM baton.cursors WHERE due_at > $3 AND (${ENTRY_DUE_AT_ONCE} OR due_at <= $2::bigint)
         FOR UPDATE SKIP LOCKED
       )) RETURNING 1
     ), tasks AS (
       UPDATE baton.tasks SET due_at = $3, version = version + 1
       WHERE key = ANY(${ordinary} || ${stalled(SCHEDULED.poison)}) RETURNING 1
     )
     SELECT (SELECT count(*) FROM entries) + (SELECT count(*) FROM tasks) AS count`,
    [agents, reached, now],
  );
  return restored?.count ?? 0;
}
