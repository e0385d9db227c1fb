import { ENTRY_DUE_AT_ONCE, PROBED_TASKS, TASK_DUE_AT_ONCE } from '../clock-steps.js';
import { SCHEDULED } from '../rows.js';
import { OF_AGENT, scheduledVersions } from './eligible.js';
import type { Sql } from './sql.js';

const EVERY_VERSION = `${scheduledVersions('timer', String(Number.MAX_SAFE_INTEGER))}, LATERAL`;
/** A queued task can be claimed whatever its time, but new tasks would pass it. */
const QUEUED_AHEAD = `ARRAY(SELECT key FROM baton.tasks WHERE ${SCHEDULED.queued} AND due_at > $3 AND ($2 > $3 OR EXISTS (
    SELECT FROM unnest($1::text[]) AS wanted(name), LATERAL (
      SELECT due_at FROM baton.tasks WHERE ${OF_AGENT} AND ${SCHEDULED.queued}
      ORDER BY agent_version, owner, due_at LIMIT ${PROBED_TASKS}
    ) head WHERE due_at > $3
  )) FOR UPDATE SKIP LOCKED)`;

/** Resolves to how many tasks and outbox entries became due. A locked row is being changed already, so it is skipped. */
export async function restoreDue(sql: Sql, agents: readonly string[], reached: number, now: number): Promise<number> {
  const stalled = (scheduled: string, eachQueue = '', inQueue = 'agent = name'): string =>
    `ARRAY(SELECT key FROM baton.tasks WHERE ${scheduled} AND due_at > $3 AND (${TASK_DUE_AT_ONCE} OR due_at <= $2)
       AND ($2 > $3 OR EXISTS (
         SELECT FROM unnest($1::text[]) AS wanted(name), LATERAL ${eachQueue} (
           SELECT due_at, status_at FROM baton.tasks WHERE ${inQueue} AND ${scheduled} AND due_at > $3
           ORDER BY due_at LIMIT ${PROBED_TASKS}
         ) head WHERE ${TASK_DUE_AT_ONCE}
       )) FOR UPDATE SKIP LOCKED)`;
  const timers = stalled(SCHEDULED.timer, EVERY_VERSION, `${OF_AGENT} AND agent_version = queued_version`);
  const [restored] = await sql<{ count: number }>(
    `WITH entries AS (
       UPDATE baton.cursors SET due_at = $3::bigint WHERE ctid = ANY(ARRAY(
         SELECT ctid FROM baton.cursors WHERE due_at > $3 AND (${ENTRY_DUE_AT_ONCE} OR due_at <= $2::bigint)
         FOR UPDATE SKIP LOCKED
       )) RETURNING 1
     ), tasks AS (
       UPDATE baton.tasks SET due_at = $3, version = version + 1
       WHERE key = ANY(${timers} || ${QUEUED_AHEAD} || ${stalled(SCHEDULED.poison)}) RETURNING 1
     )
     SELECT (SELECT count(*) FROM entries) + (SELECT count(*) FROM tasks) AS count`,
    [agents, reached, now],
  );
  return restored?.count ?? 0;
}
