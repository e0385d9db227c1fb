/** Finds and claims due tasks. Each agent is queried separately, so that another agent's queue is never scanned. */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { SCHEDULED, TASK_COLUMNS, toColumn, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import type { Sql } from './database.js';

/** Each statement here has the agents with their highest versions as $1, and the run, or null, as $2. */
const EACH_AGENT = 'json_each_text($1) AS wanted(name, highest), LATERAL';
const WANTED = 'FROM baton.tasks WHERE agent = name AND ($2::text IS NULL OR correlation_id = $2)';
/** A statement that looks for due tasks has `maxBytes`, or null, as $3. */
const FITS = 'agent_version <= highest::bigint AND ($3::bigint IS NULL OR bytes <= $3)';
const ORDINARY = `${WANTED} AND ${FITS} AND ${SCHEDULED.ordinary}`;
const POISON = `${WANTED} AND ${FITS} AND ${SCHEDULED.poison}`;
const WITH_DEADLINE = `${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;

export function runOf(correlationId: string | undefined): string | null {
  return correlationId === undefined ? null : toColumn(correlationId);
}

function agentsOf({ agents, versions }: Pick<Eligibility, 'agents' | 'versions'>): string {
  return JSON.stringify(Object.fromEntries(agents.map((agent) => [agent, versions?.get(agent) ?? 0])));
}

export async function claimTasks(sql: Sql, request: ClaimRequest, claim: string, now: number): Promise<TaskRecord[]> {
  const { correlationId, limit, poison, node, maxBytes = null, totalBytes = null } = request;
  const order = request.newestFirst ? 'DESC' : 'ASC';
  const due = request.newestFirst ? 'due_at DESC, key DESC' : 'due_at';
  const rows = await sql<TaskRow>(
    `WITH ordinary AS (
       SELECT due.* FROM ${EACH_AGENT} (
         SELECT key, due_at, bytes ${ORDINARY} AND due_at <= $8 ORDER BY ${due} LIMIT $4 FOR UPDATE SKIP LOCKED) due
     ), poison AS (
       SELECT key, due_at, bytes FROM ${EACH_AGENT} (
         SELECT key, due_at, bytes, losses ${POISON} AND due_at <= $8 AND $5 ORDER BY losses, due_at LIMIT 1 FOR UPDATE SKIP LOCKED) due
       ORDER BY losses, due_at LIMIT 1
     ), queue AS (
       SELECT key, due_at, sum(bytes) OVER in_order AS total, row_number() OVER in_order AS place
       FROM (SELECT * FROM ordinary UNION ALL SELECT * FROM poison) due WINDOW in_order AS (ORDER BY due_at ${order}, key ${order})
     ), chosen AS MATERIALIZED (
       SELECT key, due_at FROM queue WHERE place <= $4 AND (place = 1 OR $9::bigint IS NULL OR total <= $9)
     ), claimed AS (
       UPDATE baton.tasks SET node = $6, claim = $7, epoch = epoch + 1, due_at = NULL, version = version + 1
       WHERE key = ANY(ARRAY(SELECT key FROM chosen)) RETURNING ${TASK_COLUMNS}
     )
     SELECT claimed.* FROM claimed JOIN chosen USING (key) ORDER BY chosen.due_at ${order}, key ${order}`,
    [agentsOf(request), runOf(correlationId), maxBytes, limit, poison, node, claim, now, totalBytes],
  );
  return rows.map(toRecord);
}

export async function upcomingWork(sql: Sql, request: Eligibility): Promise<Upcoming> {
  const firstOfEach = (column: string, source: string): string =>
    `SELECT time, bytes FROM ${EACH_AGENT} (SELECT ${column} AS time, bytes ${source} ORDER BY ${column} LIMIT 1) first`;
  const due = [ORDINARY, ...(request.poison ? [POISON] : [])].map((source) => firstOfEach('due_at', source));
  const [upcoming] = await sql<Upcoming>(
    `SELECT due.time AS "dueAt", coalesce(due.bytes, 0) AS bytes, deadline
     FROM (SELECT min(time) AS deadline FROM (${firstOfEach('deadline', WITH_DEADLINE)}) deadlines) earliest
     LEFT JOIN (${due.join(' UNION ALL ')} ORDER BY time LIMIT 1) due ON true`,
    [agentsOf(request), runOf(request.correlationId), request.maxBytes ?? null],
  );
  return upcoming as Upcoming;
}

export async function overdueTasks(
  sql: Sql,
  request: Omit<ClaimRequest, 'node' | 'poison'>,
  now: number,
): Promise<TaskRecord[]> {
  const rows = await sql<TaskRow>(
    `SELECT late.* FROM ${EACH_AGENT} (SELECT ${TASK_COLUMNS} ${WITH_DEADLINE} AND deadline <= $3 ORDER BY deadline LIMIT $4) late
     LIMIT $4`,
    [agentsOf(request), runOf(request.correlationId), now, request.limit],
  );
  return rows.map(toRecord);
}
