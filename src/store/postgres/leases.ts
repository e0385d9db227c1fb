/**
 * Node leases on PostgreSQL, one row of `nodes` each. A lease expires when `expires_at` passes without a renewal, by the
 * database's clock, the only one that all nodes share. The node keeps its claims until another calls `expireLeases`.
 */
import type pg from 'pg';
import { LEASE_STEP_MS } from '../clock-steps.js';
import type { NodeReport } from '../node-report.js';
import type { LiveLease } from '../older-nodes.js';
import type { ThreadRenewal } from '../thread-renewal.js';
import type { Sql } from './sql.js';

const EXPIRY = `now() + $2::float8 * interval '1 millisecond'`;

export async function acquireLease(sql: Sql, node: string, leaseDuration: number, agents: string): Promise<void> {
  await sql(
    `INSERT INTO baton.nodes VALUES ($1, ${EXPIRY}, $3)
     ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, agents = excluded.agents`,
    [node, leaseDuration, agents],
  );
}

export async function renewLease(sql: Sql, node: string, leaseDuration: number, report?: NodeReport): Promise<boolean> {
  const latest = `${EXPIRY} + interval '${LEASE_STEP_MS} milliseconds'`;
  const renewed = await sql(
    `WITH shortened AS (
       UPDATE baton.nodes SET expires_at = ${latest} WHERE id IN (
         SELECT id FROM baton.nodes WHERE id <> $1 AND expires_at > ${latest}
           AND (SELECT expires_at FROM baton.nodes WHERE id = $1) > ${latest} FOR UPDATE SKIP LOCKED
       )
     )
     UPDATE baton.nodes SET expires_at = ${EXPIRY}, report = coalesce($3, report) WHERE id = $1 RETURNING id`,
    [node, leaseDuration, report ? JSON.stringify(report) : null],
  );
  return renewed.length > 0;
}

export function threadRenewal({ connectionString }: pg.ClientConfig): ThreadRenewal {
  const statement = `UPDATE baton.nodes SET expires_at = ${EXPIRY} WHERE id = $1`;
  return { driver: 'pg', target: { connectionString, statement }, renew: renewInThread };
}

async function renewInThread(
  driver: typeof pg,
  { connectionString, statement }: { connectionString: string; statement: string },
  node: string,
  leaseDuration: number,
): Promise<void> {
  // A renewal that takes longer than the lease is of no use.
  const timeouts = { connectionTimeoutMillis: leaseDuration, query_timeout: leaseDuration };
  const client = new driver.Client({ connectionString, fallback_application_name: 'baton', ...timeouts });
  // A failed connection also rejects the call that is waiting for it.
  client.on('error', () => undefined);
  try {
    await client.connect();
    await client.query(statement, [node, leaseDuration]);
  } finally {
    void client.end();
  }
}

export async function releaseLease(sql: Sql, node: string): Promise<void> {
  await sql('DELETE FROM baton.nodes WHERE id = $1', [node]);
}

/** The leases that have not run out. This runs in a migration's transaction, where `now()` stands still. */
export async function liveLeases(client: pg.ClientBase): Promise<LiveLease[]> {
  const { rows } = await client.query<LiveLease>(
    `SELECT id, extract(epoch FROM expires_at)::float8 * 1000 AS "expiresAt",
       extract(epoch FROM expires_at - clock_timestamp())::float8 * 1000 AS remaining
     FROM baton.nodes WHERE expires_at >= clock_timestamp()`,
  );
  return rows;
}

/**
 * Removes the expired leases, except that of `self`, and ends every claim of a node with no lease. Its tasks and outbox
 * entries become due at once, but for a paused task. Each task's epoch rises, which fences the old node, and its crash
 * count is at least one.
 * Locked rows are left for the next call. Resolves to the ids of the tasks that lost their claim.
 */
export async function expireLeases(sql: Sql, self: string, now: number): Promise<string[]> {
  const orphaned = 'node IS NOT NULL AND node NOT IN (SELECT id FROM leased) FOR UPDATE SKIP LOCKED';
  const rows = await sql<{ id: string }>(
    `WITH expired AS (
       DELETE FROM baton.nodes WHERE id IN (
         SELECT id FROM baton.nodes WHERE id <> $1 AND expires_at < now() FOR UPDATE SKIP LOCKED
       ) RETURNING id
     ), leased AS (
       SELECT id FROM baton.nodes EXCEPT SELECT id FROM expired
     ), cursors AS (
       UPDATE baton.cursors SET node = NULL, claim = NULL, due_at = $2
       WHERE ctid = ANY(ARRAY(SELECT ctid FROM baton.cursors WHERE ${orphaned}))
     )
     UPDATE baton.tasks SET node = NULL, epoch = epoch + 1, crash_count = greatest(crash_count, 1),
       due_at = CASE WHEN paused IS NULL THEN least($2, status_at) END, version = version + 1
     WHERE key = ANY(ARRAY(SELECT key FROM baton.tasks WHERE ${orphaned})) RETURNING id`,
    [self, now],
  );
  return rows.map(({ id }) => id);
}
