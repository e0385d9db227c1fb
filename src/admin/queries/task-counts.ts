/** Counts unfinished tasks for the metrics. Each count reads only indexes, and skips the tasks that have ended. */
import type { Dialect } from '../../store/dialect.js';
import type { PauseCause } from '../../store/entries.js';
import { UNFINISHED } from '../../store/rows.js';
import { readRunnable } from './runnable.js';
import { fromOwnerIndex, ownerBatches } from './time-index.js';

export interface TaskCounts {
  /** `runnable` says whether a live node runs this version of the agent, or a higher one. */
  unfinished: { agent: string; version: number; tasks: number; runnable: boolean }[];
  paused: { agent: string; cause: PauseCause; tasks: number }[];
}

/** Groups that have no task are left out. */
export async function countTasks(db: Dialect): Promise<TaskCounts> {
  const byAgent = await countByVersion(db);
  const runnable = await readRunnable(db);
  const unfinished = [...byAgent].flatMap(([agent, counts]) =>
    Array.from(counts, ([version, tasks]) => ({
      agent,
      version,
      tasks,
      runnable: runnable({ agent, version }),
    })),
  );
  const paused = await db.rows<TaskCounts['paused'][number]>(
    `SELECT agent, paused AS cause, count(*) AS tasks FROM ${db.table('tasks', 'tasks_pause_causes')}
     WHERE paused IS NOT NULL GROUP BY agent, paused`,
  );
  return { unfinished: unfinished.filter(({ tasks }) => tasks > 0), paused };
}

/**
 * Tasks with no version have no index of their own, so they are what is left when the others are taken from the total.
 * One statement reads both, because tasks that came or went between two would show as tasks of version 0.
 */
async function countByVersion(db: Dialect): Promise<Map<string, Map<number, number>>> {
  const owners = `${db.strings(':owners')} AS owners CROSS JOIN`;
  const unfinished = `agent = :agent AND owner = value AND ${UNFINISHED}`;
  const statement = `SELECT 0 AS version, count(*) AS tasks FROM ${owners} ${fromOwnerIndex(db, undefined)} ${unfinished}
    UNION ALL SELECT agent_version, count(*) FROM ${owners} ${db.table('tasks', 'tasks_versioned')}
    WHERE ${unfinished} AND agent_version > 0 GROUP BY agent_version`;

  const byAgent = new Map<string, Map<number, number>>();
  for await (const batch of ownerBatches(db)) {
    const counts = byAgent.get(batch.agent) ?? new Map<number, number>();
    byAgent.set(batch.agent, counts);
    for (const { version, tasks } of await db.rows<{ version: number; tasks: number }>(statement, batch)) {
      counts.set(version, (counts.get(version) ?? 0) + tasks);
      if (version > 0) counts.set(0, (counts.get(0) ?? 0) - tasks);
    }
  }
  return byAgent;
}
