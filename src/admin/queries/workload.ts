/** Counts the unfinished tasks by what they wait for. Each task is counted once: as paused, else as asking, else by its claim. */
import type { Dialect } from '../../store/dialect.js';
import { ASKING, IDLE, SCHEDULED } from '../../store/rows.js';
import type { Workload } from './contract.js';
import { PAUSED } from './filter.js';
import { liveNodes } from './nodes.js';

type DueCounts = Pick<Workload, 'queued' | 'sleeping'>;

export async function countWorkload(db: Dialect, now: number): Promise<Workload> {
  const countDue = async (index: string, condition: string): Promise<DueCounts & { total: number }> => {
    const [row] = await db.rows<DueCounts & { total: number }>(
      `SELECT count(*) FILTER (WHERE due_at <= :now) AS queued, count(*) FILTER (WHERE due_at > :now) AS sleeping,
       count(*) AS total FROM ${db.table('tasks', index)} WHERE ${condition}`,
      { now },
    );
    return row as DueCounts & { total: number };
  };
  const timers = await countDue('tasks_due', SCHEDULED.timer);
  const queued = await countDue('tasks_queued', SCHEDULED.queued);
  const suspectedPoison = await countDue('tasks_suspect', SCHEDULED.poison);
  // A task whose question has a timeout also has a due time. Subtracting those tasks lets the counts above use only
  // their indexes, without reading the row of every sleeping task.
  const asking = await countDue('tasks_asking', ASKING);
  const notAsking = (kind: keyof DueCounts): number =>
    Math.max(timers[kind] + queued[kind] + suspectedPoison[kind] - asking[kind], 0);

  // Ids begin with their time, so the highest is the newest.
  const pauses = await db.rows<Workload['pauses'][number] & { asking: number; idle: number }>(
    `SELECT agent, count(*) AS tasks, max(id) AS newest, count(*) FILTER (WHERE ${ASKING}) AS asking,
       count(*) FILTER (WHERE ${IDLE}) AS idle
     FROM ${db.table('tasks', 'tasks_paused')} WHERE ${PAUSED} GROUP BY agent, paused, code ORDER BY 2 DESC, 3`,
  );
  const paused = (kind: 'tasks' | 'asking' | 'idle'): number => pauses.reduce((sum, group) => sum + group[kind], 0);
  const count = async (table: string, condition: string): Promise<number> =>
    (await db.rows<{ total: number }>(`SELECT count(*) AS total FROM ${table} WHERE ${condition}`))[0]?.total ?? 0;
  // A task that is parked with no timer is paused, or waits for its turn, or else for a signal or an approval.
  const idle = await count(db.table('tasks', 'tasks_idle'), IDLE);
  const awaitingTurn = await count(
    db.table('tasks', 'tasks_turns'),
    `turn IS NOT NULL AND turn = 'waiting' AND paused IS NULL AND NOT ${ASKING}`,
  );
  const failingDeliveries = await count(db.table('cursors', 'cursors_failing'), 'failing_since IS NOT NULL');
  const claimed = await countClaimed(db);
  return {
    queued: notAsking('queued') + awaitingTurn + claimed.queued,
    running: claimed.running,
    sleeping: notAsking('sleeping') + Math.max(idle - paused('idle') - awaitingTurn, 0) + claimed.sleeping,
    asking: Math.max(asking.total - paused('asking'), 0),
    paused: paused('tasks'),
    pauses: pauses.map(({ agent, tasks, newest }) => ({ agent, tasks, newest })),
    failingDeliveries,
    nodes: claimed.nodes,
  };
}

/** Divides the claimed tasks as their nodes report. Those of a dead node are queued: the next node takes them at once. */
async function countClaimed(db: Dialect): Promise<Pick<Workload, 'queued' | 'running' | 'sleeping' | 'nodes'>> {
  const claims = await db.rows<{ node: string; total: number; active: number }>(
    `SELECT node, count(*) AS total, count(*) FILTER (WHERE paused IS NULL AND NOT ${ASKING}) AS active
     FROM ${db.table('tasks', 'tasks_claimed')} WHERE node IS NOT NULL GROUP BY node`,
  );
  const live = await liveNodes(db);
  const counts = { queued: 0, running: 0, sleeping: 0 };
  for (const { node, active } of claims) {
    const report = live.find(({ id }) => id === node)?.report ?? { sleeping: 0, queued: active };
    // A report is as old as the last heartbeat, so it may count tasks that have since ended.
    const sleeping = Math.min(report.sleeping, active);
    const queued = Math.min(report.queued, active - sleeping);
    counts.sleeping += sleeping;
    counts.queued += queued;
    counts.running += active - sleeping - queued;
  }
  const tasksOf = (id: string): number => claims.find(({ node }) => node === id)?.total ?? 0;
  return { ...counts, nodes: live.map(({ id, expiresAt }) => ({ id, expiresAt, tasks: tasksOf(id) })) };
}
