import { taskIs, toWaiter, waiterRows, type LimitStore } from '../limits.js';
import { postgresDialect } from './dialect.js';
import type { Sql } from './sql.js';

const queueAfter = (queue: string): string => `coalesce(
  (SELECT queue FROM baton.limit_waiters WHERE key = $1 AND queue > ${queue} ORDER BY queue LIMIT 1),
  (SELECT queue FROM baton.limit_waiters WHERE key = $1 ORDER BY queue LIMIT 1))`;

/** `OFFSET 0` keeps the planner from working out each hop more than once. */
const NEXT_WAITERS = `
  WITH RECURSIVE hop(turn, next, first) AS (
    SELECT 1, next, next FROM (SELECT ${queueAfter('$2')} AS next OFFSET 0) start WHERE next IS NOT NULL
    UNION ALL SELECT turn + 1, later, first FROM hop, LATERAL (SELECT ${queueAfter('next')} AS later OFFSET 0) step
    WHERE turn < $3 AND later <> first
  )
  SELECT request, ${taskIs('$4')} AS task_is FROM hop, LATERAL (
    SELECT request, task, row_number() OVER (ORDER BY seq) AS round FROM baton.limit_waiters WHERE key = $1 AND queue = next
    ORDER BY seq LIMIT (SELECT ceil($3::float / count(*)) FROM hop)) waiter
  LEFT JOIN LATERAL (SELECT state, paused, node, due_at FROM baton.tasks WHERE id = task LIMIT 1) own ON true
  ORDER BY round, turn`;

/** The limits' rows are locked in the order of their names, and nothing is written unless all are as they were read. */
const SAVE = `
  WITH seen AS MATERIALIZED (
    SELECT * FROM json_to_recordset($1) AS s(name text, version bigint, size text)
  ), unchanged AS MATERIALIZED (
    SELECT name FROM baton.limits l JOIN seen USING (name) WHERE l.version = seen.version ORDER BY name FOR UPDATE OF l
  ), verdict AS MATERIALIZED (
    SELECT (SELECT count(*) FROM unchanged) = (SELECT count(*) FROM seen) AS ok
  ), sized AS (
    UPDATE baton.limits l SET version = l.version + 1, size = seen.size FROM seen WHERE l.name = seen.name AND (TABLE verdict)
  ), changed AS MATERIALIZED (
    SELECT * FROM json_to_recordset($2) AS k(key text, state text, permits integer, offered integer, "dueAt" bigint)
    WHERE (TABLE verdict)
  ), put AS (
    INSERT INTO baton.limit_keys SELECT * FROM changed WHERE state IS NOT NULL ON CONFLICT (key) DO UPDATE
    SET state = excluded.state, permits = excluded.permits, offered = excluded.offered, due_at = excluded.due_at
  ), dropped AS (
    DELETE FROM baton.limit_keys WHERE key = ANY(ARRAY(SELECT key FROM changed WHERE state IS NULL))
  ), added AS (
    INSERT INTO baton.limit_waiters (key, queue, task, id, since, request)
    SELECT * FROM json_to_recordset($3) AS w(key text, queue text, task text, id text, since bigint, request text)
    WHERE (TABLE verdict) ON CONFLICT DO NOTHING
  ), removed AS (
    DELETE FROM baton.limit_waiters WHERE task = ANY($4) AND id = ANY($5) AND (TABLE verdict)
  )
  TABLE verdict`;

/** `onOffer` is told of a save that leaves a permit on offer, which a waiter on another node should hear of. */
export function postgresLimits(sql: Sql, now: () => number, onOffer: () => void): LimitStore {
  return {
    dialect: postgresDialect(sql),
    async create(name, size) {
      await sql('INSERT INTO baton.limits VALUES ($1, $2, 0) ON CONFLICT DO NOTHING', [name, JSON.stringify(size)]);
    },
    async waiters(key, cursor, count) {
      return (await sql<Parameters<typeof toWaiter>[0]>(NEXT_WAITERS, [key, cursor, count, now()])).map(toWaiter);
    },
    async save({ limits, keys, added, removed }) {
      const tables = [limits, keys, waiterRows(added)].map((rows) => JSON.stringify(rows));
      const ids = [removed.map(({ task }) => task), removed.map(({ id }) => id)];
      const [verdict] = await sql<{ ok: boolean }>(SAVE, [...tables, ...ids]);
      if (verdict?.ok && keys.some(({ offered }) => offered > 0)) onOffer();
      return verdict?.ok ?? false;
    },
  };
}
