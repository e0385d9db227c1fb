/** Finds and claims due tasks, in the order of `../queues.ts`. `eligible.ts` has the parameters $1 to $8. */
import type { ClaimRequest, Eligibility, TaskRecord, Upcoming } from '../contract.js';
import { TASK_COLUMNS, toRecord, UNFINISHED, type TaskRow } from '../rows.js';
import { AGENTS, eachVersion, POISON, QUEUED, rangeValues, runOf, TIMERS, valuesOf, WANTED } from './eligible.js';
import type { Sql } from './sql.js';

const WITH_DEADLINE = `${WANTED} AND deadline IS NOT NULL AND ${UNFINISHED}`;
const DUE = 'key, due_at, bytes';
const LOCKED = 'FOR UPDATE SKIP LOCKED';
/** A claim's limit. */
const LIMIT = '$9::integer';

/** A table of up to `most` owners, as `who`, that have queued tasks in a range. It hops from one to the next. */
function owners(most: string): string {
  return `unnest(ARRAY(
    WITH RECURSIVE hop(at) AS (
      (SELECT owner ${QUEUED} AND owner >= start ORDER BY owner, due_at LIMIT 1)
      UNION ALL SELECT owner FROM hop, LATERAL (SELECT owner ${QUEUED} AND owner > hop.at ORDER BY owner, due_at LIMIT 1) next
    ) SELECT at FROM hop LIMIT ${most})) AS owners(who)`;
}

/**
 * Locks up to `count` rows. The planner cannot know the value of a subquery, so it expects to need few of the rows, and
 * reads the index in order even where it takes a long queue for a short one.
 */
function lock(source: string, order: string, count: string): string {
  return `SELECT ${DUE} ${source} ORDER BY ${order} LIMIT (SELECT ${count}) ${LOCKED}`;
}

/** Locks the first tasks of a row of `queues`, whatever their versions. */
function heads(count: string, condition = ''): string {
  return `SELECT due.* FROM unnest(versions) AS versions(queued_version),
    LATERAL (${lock(`${QUEUED} AND owner = who ${condition}`, 'due_at, key', count)}) due ORDER BY due_at, key LIMIT ${count}`;
}

/**
 * Each of the next queues gives an equal share. Some may have less, or be locked by another node, so `extra` makes up
 * the number: first from queues that have had no turn, and then from any.
 */
function inTurn(request: ClaimRequest): string {
  const share = `(SELECT ceil(${LIMIT} / greatest(count(*), 1)::float)::integer FROM queues)`;
  const afterShares = `(SELECT greatest(${LIMIT} - count(*), 0) FROM shares)`;
  const afterExtra = `(SELECT ${afterShares} - count(*) FROM extra)`;
  return `queues AS MATERIALIZED (
      SELECT name, who, array_agg(DISTINCT queued_version) AS versions, row_number() OVER (ORDER BY min(nth), who) AS nth_queue
      FROM ${eachVersion('queued', request)}, LATERAL ${owners(`2 * ${LIMIT}`)}
      GROUP BY name, who ORDER BY nth_queue LIMIT 2 * ${LIMIT}
    ), shares AS MATERIALIZED (
      SELECT ${DUE}, nth_queue, row_number() OVER (PARTITION BY nth_queue ORDER BY due_at, key) AS round
      FROM queues, LATERAL (${heads(share)}) due WHERE nth_queue <= ${LIMIT}
    ), extra AS MATERIALIZED (
      SELECT ${DUE}, nth_queue FROM (SELECT * FROM queues ORDER BY nth_queue <= ${LIMIT}, nth_queue) queues,
      LATERAL (${heads(`CASE WHEN nth_queue > ${LIMIT} THEN 1 ELSE ${afterShares} END`, 'AND key <> ALL(ARRAY(SELECT key FROM shares))')}) due
      LIMIT ${afterShares}
    ), ranked AS (
      SELECT key, bytes, row_number() OVER (ORDER BY part, round, nth_queue, due_at, key) AS place FROM (
        SELECT ${DUE}, 0 AS nth_queue, 0 AS round, 0 AS part FROM poison
        UNION ALL SELECT *, 1 FROM shares
        UNION ALL SELECT *, 0, 2 FROM extra
        UNION ALL SELECT due.*, 0, 0, 3 FROM ${eachVersion('timer', request)},
          LATERAL (${lock(`${TIMERS} AND due_at <= $5`, 'due_at', afterExtra)}) due
      ) due
    )`;
}

/** This visits every queue, but a node asks for it only when it has stalled. */
function newest(request: ClaimRequest): string {
  const last = `ORDER BY due_at DESC, key DESC LIMIT ${LIMIT}`;
  return `lasts AS (
      SELECT DISTINCT ${DUE} FROM ${eachVersion('queued', request)}, LATERAL ${owners('ALL')},
      LATERAL (SELECT ${DUE} ${QUEUED} AND owner = who ${last}) due ${last}
    ), ranked AS (
      SELECT key, bytes, row_number() OVER (ORDER BY due_at DESC, key DESC) AS place FROM (
        SELECT * FROM poison
        UNION ALL SELECT due.* FROM lasts,
          LATERAL (SELECT ${DUE} FROM baton.tasks WHERE key = lasts.key AND due_at = lasts.due_at ${LOCKED}) due
        UNION ALL SELECT due.* FROM ${eachVersion('timer', request)},
          LATERAL (SELECT ${DUE} ${TIMERS} AND due_at <= $5 ${last} ${LOCKED}) due
      ) due
    )`;
}

export async function claimTasks(sql: Sql, request: ClaimRequest, claim: string, now: number): Promise<TaskRecord[]> {
  const { limit, poison, node, totalBytes = null } = request;
  const rows = await sql<TaskRow>(
    `WITH poison AS (
       SELECT ${DUE} FROM ${AGENTS}, LATERAL (
         SELECT ${DUE}, crash_count ${POISON} AND due_at <= $5 AND $10 ORDER BY crash_count, due_at LIMIT 1 ${LOCKED}) due
       ORDER BY crash_count, due_at LIMIT 1
     ), ${(request.newestFirst ? newest : inTurn)(request)}, chosen AS MATERIALIZED (
       SELECT key, place FROM (SELECT key, place, sum(bytes) OVER (ORDER BY place) AS total FROM ranked) summed
       WHERE place <= ${LIMIT} AND (place = 1 OR $11::bigint IS NULL OR total <= $11)
     ), claimed AS (
       UPDATE baton.tasks SET node = $12, claim = $13, epoch = epoch + 1, due_at = NULL, queued = NULL, version = version + 1
       WHERE key = ANY(ARRAY(SELECT key FROM chosen)) RETURNING ${TASK_COLUMNS}
     )
     SELECT claimed.* FROM claimed JOIN chosen USING (key) ORDER BY place`,
    [...valuesOf(request, now), ...rangeValues(request), limit, poison, totalBytes, node, claim],
  );
  return rows.map(toRecord);
}

export async function queueTimers(sql: Sql, eligibility: Eligibility, limit: number, now: number): Promise<number> {
  const moved = await sql(
    `UPDATE baton.tasks SET queued = 1, version = version + 1 WHERE key = ANY(ARRAY(
       SELECT key FROM ${eachVersion('timer', eligibility)},
       LATERAL (${lock(`${TIMERS} AND due_at <= $5`, 'due_at', '$6::integer')}) due ORDER BY due_at, key LIMIT $6
     )) RETURNING 1`,
    [...valuesOf(eligibility, now), limit],
  );
  return moved.length;
}

export async function upcomingWork(sql: Sql, eligibility: Eligibility, now: number): Promise<Upcoming> {
  const poison = `UNION ALL SELECT due.* FROM ${AGENTS}, LATERAL (
    SELECT CASE WHEN due_at <= $5 THEN 1 ELSE 3 END AS part, CASE WHEN due_at <= $5 THEN crash_count ELSE 0 END AS crashes, due_at, bytes
    ${POISON} ORDER BY 1, 2, 3 LIMIT 1) due`;
  const [upcoming] = await sql<Upcoming>(
    `WITH in_turn AS (
       SELECT least(due_at, $5) AS due_at, bytes FROM ${eachVersion('queued', eligibility)},
       LATERAL (SELECT owner, ${DUE} ${QUEUED} AND owner >= start ORDER BY owner, due_at, key LIMIT 1) head
       ORDER BY nth, owner, head.due_at, key LIMIT 1
     ), timer AS (
       SELECT due_at, bytes FROM ${eachVersion('timer', eligibility)},
       LATERAL (SELECT ${DUE} ${TIMERS} ORDER BY due_at LIMIT 1) head ORDER BY due_at, key LIMIT 1
     )
     SELECT due_at AS "dueAt", coalesce(bytes, 0) AS bytes, EXISTS (TABLE in_turn) AS queued,
       (SELECT due_at FROM timer) AS "timerAt", deadline
     FROM (
       SELECT min(deadline) AS deadline FROM ${AGENTS}, LATERAL (SELECT deadline ${WITH_DEADLINE} ORDER BY deadline LIMIT 1) head
     ) deadlines LEFT JOIN (
       SELECT 2 AS part, 0 AS crashes, * FROM in_turn UNION ALL SELECT 3, 0, * FROM timer ${eligibility.poison ? poison : ''}
       ORDER BY part, crashes, due_at LIMIT 1
     ) due ON true`,
    [...valuesOf(eligibility, now), ...rangeValues(eligibility)],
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
