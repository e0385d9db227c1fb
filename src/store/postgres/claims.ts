/**
 * Finds and claims due tasks. Each version of each agent has a queue of its own, which is queried separately, so the
 * tasks that a node cannot run are never scanned.
 */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { SCHEDULED, TASK_COLUMNS, toColumn, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import type { Sql } from './sql.js';

/** Each statement here has the agents as $1, and the run, or null, as $2. */
const WANTED = 'FROM baton.tasks WHERE agent = name AND ($2::text IS NULL OR correlation_id = $2)';
/** A statement that looks for due tasks has `maxBytes`, or null, as $3, and each agent's highest version as $4. */
const EACH_AGENT = 'unnest($1::text[], $4::bigint[]) AS wanted(name, highest), LATERAL';
const FITS = '($3::bigint IS NULL OR bytes <= $3)';
const ORDINARY = `${WANTED} AND agent_version = queued_version AND ${FITS} AND ${SCHEDULED.ordinary}`;
/** Suspected poison tasks are few, so all versions share their queue. */
const POISON = `${WANTED} AND agent_version <= highest AND ${FITS} AND ${SCHEDULED.poison}`;
const WITH_DEADLINE = `${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;

export function runOf(correlationId: string | undefined): string | null {
  return correlationId === undefined ? null : toColumn(correlationId);
}

/**
 * The SQL for a table of the versions up to `highest` of which the agent `name` may have scheduled tasks, in the column
 * `queued_version`. It hops down the index from one to the next. The array keeps the planner's estimate of rows low.
 */
export function scheduledVersions(highest: string): string {
  return `unnest(ARRAY(
    WITH RECURSIVE hop(at) AS (
      SELECT ${highest} UNION ALL SELECT lower.agent_version FROM hop, LATERAL (
        SELECT agent_version FROM baton.tasks WHERE agent = name AND agent_version < hop.at AND ${SCHEDULED.ordinary}
        ORDER BY agent_version DESC LIMIT 1) lower
    ) TABLE hop)) AS queues(queued_version)`;
}

const EACH_VERSION = `${EACH_AGENT} ${scheduledVersions('highest')}, LATERAL`;
const EACH_UNVERSIONED_AGENT = 'unnest($1::text[], $4::bigint[]) AS wanted(name, queued_version), LATERAL';

/** A node with no versioned agent has one queue for each, so it is spared the planning of the hops. */
function eachQueue({ agents, versions }: Eligibility): string {
  return agents.some((agent) => versions?.get(agent)) ? EACH_VERSION : EACH_UNVERSIONED_AGENT;
}

/** The parameters $1 to $4. */
function valuesOf({ agents, correlationId, maxBytes, versions }: Eligibility): unknown[] {
  return [agents, runOf(correlationId), maxBytes ?? null, agents.map((agent) => versions?.get(agent) ?? 0)];
}

export async function claimTasks(sql: Sql, request: ClaimRequest, claim: string, now: number): Promise<TaskRecord[]> {
  const { limit, poison, node, totalBytes = null } = request;
  const order = request.newestFirst ? 'DESC' : 'ASC';
  const due = request.newestFirst ? 'due_at DESC, key DESC' : 'due_at';
  const rows = await sql<TaskRow>(
    `WITH ordinary AS (
       SELECT due.* FROM ${eachQueue(request)} (
         SELECT key, due_at, bytes ${ORDINARY} AND due_at <= $8 ORDER BY ${due} LIMIT $10 FOR UPDATE SKIP LOCKED) due
     ), poison AS (
       SELECT key, due_at, bytes FROM ${EACH_AGENT} (
         SELECT key, due_at, bytes, crash_count ${POISON} AND due_at <= $8 AND $5 ORDER BY crash_count, due_at LIMIT 1 FOR UPDATE SKIP LOCKED) due
       ORDER BY crash_count, due_at LIMIT 1
     ), queue AS (
       SELECT key, due_at, sum(bytes) OVER in_order AS total, row_number() OVER in_order AS place
       FROM (SELECT * FROM ordinary UNION ALL SELECT * FROM poison) due WINDOW in_order AS (ORDER BY due_at ${order}, key ${order})
     ), chosen AS MATERIALIZED (
       SELECT key, due_at FROM queue WHERE place <= $10 AND (place = 1 OR $9::bigint IS NULL OR total <= $9)
     ), claimed AS (
       UPDATE baton.tasks SET node = $6, claim = $7, epoch = epoch + 1, due_at = NULL, version = version + 1
       WHERE key = ANY(ARRAY(SELECT key FROM chosen)) RETURNING ${TASK_COLUMNS}
     )
     SELECT claimed.* FROM claimed JOIN chosen USING (key) ORDER BY chosen.due_at ${order}, key ${order}`,
    [...valuesOf(request), poison, node, claim, now, totalBytes, limit],
  );
  return rows.map(toRecord);
}

export async function upcomingWork(sql: Sql, request: Eligibility): Promise<Upcoming> {
  const firstOfEach = (column: string, source: string, each = EACH_AGENT): string =>
    `SELECT time, bytes FROM ${each} (SELECT ${column} AS time, bytes ${source} ORDER BY ${column} LIMIT 1) first`;
  const due = [firstOfEach('due_at', ORDINARY, eachQueue(request))];
  if (request.poison) due.push(firstOfEach('due_at', POISON));
  const [upcoming] = await sql<Upcoming>(
    `SELECT due.time AS "dueAt", coalesce(due.bytes, 0) AS bytes, deadline
     FROM (SELECT min(time) AS deadline FROM (${firstOfEach('deadline', WITH_DEADLINE)}) deadlines) earliest
     LEFT JOIN (${due.join(' UNION ALL ')} ORDER BY time LIMIT 1) due ON true`,
    valuesOf(request),
  );
  return upcoming as Upcoming;
}

export async function overdueTasks(
  sql: Sql,
  request: Omit<ClaimRequest, 'node' | 'poison'>,
  now: number,
): Promise<TaskRecord[]> {
  const rows = await sql<TaskRow>(
    `SELECT late.* FROM unnest($1::text[]) AS wanted(name), LATERAL (
       SELECT ${TASK_COLUMNS} ${WITH_DEADLINE} AND deadline <= $3 ORDER BY deadline LIMIT $4) late
     LIMIT $4`,
    [request.agents, runOf(request.correlationId), now, request.limit],
  );
  return rows.map(toRecord);
}
