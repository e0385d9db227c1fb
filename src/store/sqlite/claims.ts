/** Finds and claims due tasks. Each agent is queried separately, so that another agent's queue is never scanned. */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { SCHEDULED, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import { inRun, type Sql } from './statements.js';

const WANTED = 'agent = ? AND (:run IS NULL OR correlation_id = :run)';
const FITS = 'agent_version <= :version AND (:maxBytes IS NULL OR bytes <= :maxBytes)';
const ORDINARY = `FROM tasks WHERE ${WANTED} AND ${FITS} AND ${SCHEDULED.ordinary}`;
const POISON = `FROM tasks WHERE ${WANTED} AND ${FITS} AND ${SCHEDULED.poison}`;
const WITH_DEADLINE = `FROM tasks INDEXED BY tasks_deadline WHERE ${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;

type Due = Pick<TaskRow, 'key' | 'losses' | 'bytes'> & { due_at: number };

interface Timed {
  time: number;
  bytes: number;
}

export function claimTasks(sql: Sql, request: ClaimRequest, now: number): TaskRecord[] {
  const { node, agents, limit, poison, totalBytes = Infinity, newestFirst } = request;
  const ordinary = sql<Due>(
    `SELECT key, losses, bytes, due_at ${ORDINARY} AND due_at <= ? ORDER BY due_at ${newestFirst ? 'DESC' : 'ASC'} LIMIT ?`,
  );
  const suspected = sql<Due>(
    `SELECT key, losses, bytes, due_at ${POISON} AND due_at <= ? ORDER BY losses, due_at LIMIT 1`,
  );
  const claim = sql<TaskRow>(
    `UPDATE tasks SET node = ?, epoch = epoch + 1, due_at = NULL WHERE key = ? RETURNING ${TASK_COLUMNS}`,
  );

  const due = agents.flatMap((agent) => ordinary.all(agent, now, limit, filterOf(request, agent)));
  if (poison) {
    const candidates = agents.flatMap((agent) => suspected.all(agent, now, filterOf(request, agent)));
    due.push(...candidates.sort((a, b) => a.losses - b.losses || a.due_at - b.due_at).slice(0, 1));
  }
  due.sort((a, b) => a.due_at - b.due_at || a.key - b.key);
  if (newestFirst) due.reverse();
  let total = 0;
  return due
    .slice(0, limit)
    .filter(({ bytes }, index) => (total += bytes) <= totalBytes || index === 0)
    .flatMap(({ key }) => claim.all(node, key).map(toRecord));
}

export function upcomingWork(sql: Sql, eligibility: Eligibility): Upcoming {
  const earliest = (column: string, sources: string[]): Timed | undefined =>
    sources
      .flatMap((source) => {
        const first = sql<Timed>(`SELECT ${column} AS time, bytes ${source} ORDER BY ${column} LIMIT 1`);
        return eligibility.agents.flatMap((agent) => first.get(agent, filterOf(eligibility, agent)) ?? []);
      })
      .sort((a, b) => a.time - b.time)[0];
  const due = earliest('due_at', eligibility.poison ? [ORDINARY, POISON] : [ORDINARY]);
  const deadline = earliest('deadline', [WITH_DEADLINE]);
  return { dueAt: due?.time ?? null, bytes: due?.bytes ?? 0, deadline: deadline?.time ?? null };
}

export function overdueTasks(sql: Sql, request: Omit<ClaimRequest, 'node' | 'poison'>, now: number): TaskRecord[] {
  const { agents, limit, correlationId } = request;
  const overdue = sql<TaskRow>(`SELECT ${TASK_COLUMNS} ${WITH_DEADLINE} AND deadline <= ? ORDER BY deadline LIMIT ?`);
  return agents
    .flatMap((agent) => overdue.all(agent, now, limit, inRun(correlationId)))
    .slice(0, limit)
    .map(toRecord);
}

/** The values of the named parameters in `WANTED` and `FITS`. */
function filterOf({ correlationId, maxBytes, versions }: Eligibility, agent: string): object {
  return Object.assign({ maxBytes: maxBytes ?? null, version: versions?.get(agent) ?? 0 }, inRun(correlationId));
}
