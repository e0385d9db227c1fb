/**
 * Finds and claims due tasks. Each version of each agent has a queue of its own, which is queried separately, so the
 * tasks that a node cannot run are never scanned.
 */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { SCHEDULED, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import { inRun, type Sql } from './statements.js';

const WANTED = 'agent = ? AND (:run IS NULL OR correlation_id = :run)';
const FITS = '(:maxBytes IS NULL OR bytes <= :maxBytes)';
const ORDINARY = `FROM tasks INDEXED BY tasks_due WHERE ${WANTED} AND agent_version = :version AND ${FITS} AND ${SCHEDULED.ordinary}`;
/** Suspected poison tasks are few, so all versions share their queue. */
const POISON = `FROM tasks INDEXED BY tasks_suspect WHERE ${WANTED} AND agent_version <= :version AND ${FITS} AND ${SCHEDULED.poison}`;
const WITH_DEADLINE = `FROM tasks INDEXED BY tasks_deadline WHERE ${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;
const NEXT_LOWER_VERSION = `SELECT agent_version AS version FROM tasks INDEXED BY tasks_due
  WHERE agent = ? AND agent_version < ? AND ${SCHEDULED.ordinary} ORDER BY agent_version DESC LIMIT 1`;

type Due = Pick<TaskRow, 'key' | 'crash_count' | 'bytes'> & { due_at: number };

interface Timed {
  time: number;
  bytes: number;
}

export function claimTasks(sql: Sql, request: ClaimRequest, now: number): TaskRecord[] {
  const { node, agents, limit, poison, totalBytes = Infinity, newestFirst } = request;
  const ordinary = sql<Due>(
    `SELECT key, crash_count, bytes, due_at ${ORDINARY} AND due_at <= ? ORDER BY due_at ${newestFirst ? 'DESC' : 'ASC'} LIMIT ?`,
  );
  const suspected = sql<Due>(
    `SELECT key, crash_count, bytes, due_at ${POISON} AND due_at <= ? ORDER BY crash_count, due_at LIMIT 1`,
  );
  const claim = sql<TaskRow>(
    `UPDATE tasks SET node = ?, epoch = epoch + 1, due_at = NULL WHERE key = ? RETURNING ${TASK_COLUMNS}`,
  );

  const due = agents.flatMap((agent) =>
    queuesOf(sql, request, agent).flatMap((queue) => ordinary.all(agent, now, limit, queue)),
  );
  if (poison) {
    const candidates = agents.flatMap((agent) => suspected.all(agent, now, filterOf(request, agent)));
    due.push(...candidates.sort((a, b) => a.crash_count - b.crash_count || a.due_at - b.due_at).slice(0, 1));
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
  const { agents, poison } = eligibility;
  const firstOfEach = (
    column: string,
    source: string,
    filters = (agent: string) => [filterOf(eligibility, agent)],
  ): Timed[] => {
    const first = sql<Timed>(`SELECT ${column} AS time, bytes ${source} ORDER BY ${column} LIMIT 1`);
    return agents.flatMap((agent) => filters(agent).flatMap((filter) => first.get(agent, filter) ?? []));
  };
  const earliest = (found: Timed[]): Timed | undefined => found.sort((a, b) => a.time - b.time)[0];
  const ordinary = firstOfEach('due_at', ORDINARY, (agent) => queuesOf(sql, eligibility, agent));
  const due = earliest(poison ? ordinary.concat(firstOfEach('due_at', POISON)) : ordinary);
  const deadline = earliest(firstOfEach('deadline', WITH_DEADLINE));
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

/**
 * The versions up to `highest` of which an agent may have scheduled tasks. It hops down the index from one to the next,
 * and ends at 0, so an agent with no version needs no statement.
 */
export function scheduledVersions(sql: Sql, agent: string, highest: number): number[] {
  const versions = [highest];
  for (let version: number | undefined = highest; version;) {
    version = sql<{ version: number }>(NEXT_LOWER_VERSION).get(agent, version)?.version;
    if (version !== undefined) versions.push(version);
  }
  return versions;
}

/** A filter for each of the agent's queues that the node may take from. */
function queuesOf(sql: Sql, eligibility: Eligibility, agent: string): object[] {
  const highest = eligibility.versions?.get(agent) ?? 0;
  return scheduledVersions(sql, agent, highest).map((version) => filterOf(eligibility, agent, version));
}

/** The values of the statements' named parameters. */
function filterOf(eligibility: Eligibility, agent: string, version = eligibility.versions?.get(agent) ?? 0): object {
  return Object.assign({ maxBytes: eligibility.maxBytes ?? null, version }, inRun(eligibility.correlationId));
}
