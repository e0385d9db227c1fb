/**
 * Finds and claims due tasks, in the order of `../queues.ts`. Each version of each agent is queried separately, so the
 * tasks that a node cannot run are never scanned.
 */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { justAbove, rangesInTurn } from '../queues.js';
import { fromColumn, SCHEDULED, TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import { inRun, type Sql } from './statements.js';

const INDEXES = { timer: 'tasks_due', queued: 'tasks_queued' };
type Kind = keyof typeof INDEXES;

const WANTED = 'agent = ? AND (:run IS NULL OR correlation_id = :run)';
const FITS = '(:maxBytes IS NULL OR bytes <= :maxBytes)';
const DUE = 'SELECT key, agent, owner, crash_count, bytes, due_at FROM tasks';
const TIMERS = `${DUE} INDEXED BY tasks_due WHERE ${WANTED} AND agent_version = :version AND ${FITS} AND ${SCHEDULED.timer}`;
const QUEUED = `${DUE} INDEXED BY tasks_queued WHERE ${WANTED} AND agent_version = :version AND ${FITS} AND ${SCHEDULED.queued}`;
/** Suspected poison tasks are few, so all versions share their index. */
const POISON = `${DUE} INDEXED BY tasks_suspect WHERE ${WANTED} AND agent_version <= :version AND ${FITS} AND ${SCHEDULED.poison}`;
const WITH_DEADLINE = `FROM tasks INDEXED BY tasks_deadline WHERE ${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;
const FIRST_QUEUED = `${QUEUED} AND owner >= ? ORDER BY owner, due_at LIMIT 1`;
const CLAIM = `UPDATE tasks SET node = ?, epoch = epoch + 1, due_at = NULL, queued = NULL WHERE key = ? RETURNING ${TASK_COLUMNS}`;

type Due = Pick<TaskRow, 'key' | 'agent' | 'owner' | 'crash_count' | 'bytes'> & { due_at: number };

const byTime = (a: Due, b: Due): number => a.due_at - b.due_at || a.key - b.key;
/** Compares UTF-8, as the index does. */
const byOwner = (a: Due, b: Due): number => Buffer.compare(Buffer.from(a.owner), Buffer.from(b.owner));

export function claimTasks(sql: Sql, request: ClaimRequest, now: number): TaskRecord[] {
  const { node, limit, totalBytes = Infinity, newestFirst } = request;
  const claimed: TaskRecord[] = [];
  let total = 0;
  for (const { key, bytes } of (newestFirst ? newest : inTurn)(sql, request, now)) {
    if ((total += bytes) > totalBytes && claimed.length > 0) break;
    claimed.push(...sql<TaskRow>(CLAIM).all(node, key).map(toRecord));
    if (claimed.length >= limit) break;
  }
  return claimed;
}

/** Each task must be claimed before the next is asked for, since that is what takes it off its queue. */
function* inTurn(sql: Sql, request: ClaimRequest, now: number): Generator<Due> {
  yield* firstPoison(sql, request, now);
  let task = nextQueued(sql, request, request.after);
  while (task) {
    yield task;
    task = nextQueued(sql, request, { agent: task.agent, owner: fromColumn(task.owner) });
  }
  yield* timers(sql, request, now, request.limit).sort(byTime);
}

/** This visits every queue, but a node asks for it only when it has stalled. */
function newest(sql: Sql, request: ClaimRequest, now: number): Due[] {
  const last = sql<Due>(`${QUEUED} AND owner = ? ORDER BY due_at DESC LIMIT ?`);
  const found = [...firstPoison(sql, request, now), ...timers(sql, request, now, request.limit, 'DESC')];
  for (const agent of request.agents) {
    for (const filter of versionFilters(sql, 'queued', request, agent)) {
      const first = (from: string): Due | undefined => sql<Due>(FIRST_QUEUED).get(agent, from, filter);
      for (let head = first(''); head; head = first(justAbove(head.owner)))
        found.push(...last.all(agent, head.owner, request.limit, filter));
    }
  }
  return found.sort(byTime).reverse();
}

function nextQueued(sql: Sql, eligibility: Eligibility, after: Eligibility['after']): Due | undefined {
  for (const { agent, from } of rangesInTurn({ agents: eligibility.agents, after })) {
    const [first] = versionFilters(sql, 'queued', eligibility, agent)
      .flatMap((filter) => sql<Due>(FIRST_QUEUED).get(agent, from, filter) ?? [])
      .sort((a, b) => byOwner(a, b) || byTime(a, b));
    if (first) return first;
  }
  return undefined;
}

/** Up to `limit` of each version of each agent. */
function timers(sql: Sql, eligibility: Eligibility, until: number, limit: number, order = 'ASC'): Due[] {
  const due = sql<Due>(`${TIMERS} AND due_at <= ? ORDER BY due_at ${order} LIMIT ?`);
  return eligibility.agents.flatMap((agent) =>
    versionFilters(sql, 'timer', eligibility, agent).flatMap((filter) => due.all(agent, until, limit, filter)),
  );
}

/** One task or none. Of those that are due, it has the lowest crash count. */
function firstPoison(sql: Sql, eligibility: Eligibility, now: number): Due[] {
  if (!eligibility.poison) return [];
  const first = sql<Due>(`${POISON} AND due_at <= ? ORDER BY crash_count, due_at LIMIT 1`);
  return eligibility.agents
    .flatMap((agent) => first.all(agent, now, filterOf(eligibility, agent)))
    .sort((a, b) => a.crash_count - b.crash_count || byTime(a, b))
    .slice(0, 1);
}

export function queueTimers(sql: Sql, eligibility: Eligibility, limit: number, now: number): number {
  const due = timers(sql, eligibility, now, limit).sort(byTime).slice(0, limit);
  for (const { key } of due) sql('UPDATE tasks SET queued = 1 WHERE key = ?').run(key);
  return due.length;
}

export function upcomingWork(sql: Sql, eligibility: Eligibility, now: number): Upcoming {
  const ofEachAgent = <Row>(text: string): Row[] =>
    eligibility.agents.flatMap((agent) => sql<Row>(text).all(agent, filterOf(eligibility, agent)));
  const queued = nextQueued(sql, eligibility, eligibility.after);
  const timer = timers(sql, eligibility, Number.MAX_SAFE_INTEGER, 1).sort(byTime).slice(0, 1);
  const poison = eligibility.poison ? ofEachAgent<Due>(`${POISON} ORDER BY due_at LIMIT 1`) : [];
  const duePoison = poison.length > 0 ? firstPoison(sql, eligibility, now)[0] : undefined;
  const first = duePoison ?? queued ?? [...timer, ...poison].sort(byTime)[0];
  const deadlines = ofEachAgent<{ deadline: number }>(`SELECT deadline ${WITH_DEADLINE} ORDER BY deadline LIMIT 1`);
  return {
    dueAt: first ? Math.min(first.due_at, queued ? now : Infinity) : null,
    bytes: first?.bytes ?? 0,
    queued: queued !== undefined,
    timerAt: timer[0]?.due_at ?? null,
    deadline: deadlines.sort((a, b) => a.deadline - b.deadline)[0]?.deadline ?? null,
  };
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
 * The versions up to `highest` of which an agent may have tasks of a kind. It hops down the index from one to the next,
 * and ends at 0, so an agent with no version needs no statement.
 */
export function scheduledVersions(sql: Sql, kind: Kind, agent: string, highest: number): number[] {
  const versions = [highest];
  for (let version: number | undefined = highest; version;) {
    version = sql<{ version: number }>(`SELECT agent_version AS version FROM tasks INDEXED BY ${INDEXES[kind]}
       WHERE agent = ? AND agent_version < ? AND ${SCHEDULED[kind]} ORDER BY agent_version DESC LIMIT 1`).get(
      agent,
      version,
    )?.version;
    if (version !== undefined) versions.push(version);
  }
  return versions;
}

/** A filter for each of the agent's versions that the node may run. */
function versionFilters(sql: Sql, kind: Kind, eligibility: Eligibility, agent: string): object[] {
  const highest = eligibility.versions?.get(agent) ?? 0;
  return scheduledVersions(sql, kind, agent, highest).map((version) => filterOf(eligibility, agent, version));
}

/** The values of the statements' named parameters. */
function filterOf(eligibility: Eligibility, agent: string, version = eligibility.versions?.get(agent) ?? 0): object {
  return Object.assign({ maxBytes: eligibility.maxBytes ?? null, version }, inRun(eligibility.correlationId));
}
