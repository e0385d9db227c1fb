import { ENTRY_DUE_AT_ONCE, PROBED_TASKS, TASK_DUE_AT_ONCE } from '../clock-steps.js';
import { SCHEDULED } from '../rows.js';
import { scheduledVersions } from './claims.js';
import type { Sql } from './statements.js';

const QUEUES = [
  ['tasks_due', SCHEDULED.timer],
  ['tasks_suspect', SCHEDULED.poison],
] as const;
const TIMERS = `tasks INDEXED BY tasks_due WHERE agent = ? AND agent_version = ? AND ${SCHEDULED.timer}`;
const POISON = `tasks INDEXED BY tasks_suspect WHERE agent = ? AND ${SCHEDULED.poison}`;

/** Returns how many tasks and outbox entries became due. */
export function restoreDue(sql: Sql, agents: readonly string[], reached: number, now: number): number {
  let { changes } = sql(
    `UPDATE cursors INDEXED BY cursors_due SET due_at = :now
     WHERE due_at IS NOT NULL AND due_at > :now AND (${ENTRY_DUE_AT_ONCE} OR due_at <= :reached)`,
  ).run({ now, reached });

  const showsStep = (queue: string, ...values: unknown[]): boolean =>
    sql<object>(
      `SELECT 1 FROM (SELECT due_at, status_at FROM ${queue} AND due_at > ? ORDER BY due_at LIMIT ${PROBED_TASKS})
       WHERE ${TASK_DUE_AT_ONCE}`,
    ).get(...values, now) !== undefined;
  const probes = {
    tasks_due: (agent: string) =>
      scheduledVersions(sql, 'timer', agent, Number.MAX_SAFE_INTEGER).some((version) =>
        showsStep(TIMERS, agent, version),
      ),
    tasks_suspect: (agent: string) => showsStep(POISON, agent),
  };

  for (const [index, scheduled] of QUEUES) {
    if (reached <= now && !agents.some(probes[index])) continue;
    changes += sql(
      `UPDATE tasks INDEXED BY ${index} SET due_at = :now
       WHERE ${scheduled} AND due_at > :now AND (${TASK_DUE_AT_ONCE} OR due_at <= :reached)`,
    ).run({ now, reached }).changes;
  }

  // A queued task can be claimed whatever its time, but new tasks would pass it.
  const queued = 'tasks INDEXED BY tasks_queued';
  const isAhead = sql<object>(
    `SELECT 1 FROM (SELECT due_at FROM ${queued} WHERE agent = ? AND ${SCHEDULED.queued} LIMIT ${PROBED_TASKS}) WHERE due_at > ?`,
  );
  if (reached > now || agents.some((agent) => isAhead.get(agent, now)))
    changes += sql(`UPDATE ${queued} SET due_at = :now WHERE ${SCHEDULED.queued} AND due_at > :now`).run({
      now,
    }).changes;
  return changes;
}
