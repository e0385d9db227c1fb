/**
 * Node leases on SQLite, one row of `nodes` each. A lease expires when `expires_at` passes without a renewal, or as soon
 * as the node's process lock shows that it has died. The node keeps its claims until another calls `expireLeases`.
 */
import { resolve } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { LEASE_STEP_MS } from '../clock-steps.js';
import type { NodeReport } from '../node-report.js';
import type { LiveLease } from '../older-nodes.js';
import type { ThreadRenewal } from '../thread-renewal.js';
import { ProcessLocks } from './process-locks.js';
import type { Sql } from './statements.js';

export function acquireLease(sql: Sql, node: string, leaseDuration: number, agents: string): void {
  sql('INSERT OR REPLACE INTO nodes (id, expires_at, agents) VALUES (?, ?, ?)').run(
    node,
    Date.now() + leaseDuration,
    agents,
  );
}

export function renewLease(sql: Sql, node: string, leaseDuration: number, report?: NodeReport): boolean {
  const expiresAt = Date.now() + leaseDuration;
  sql(
    'UPDATE nodes SET expires_at = :latest WHERE expires_at > :latest AND (SELECT expires_at FROM nodes WHERE id = :node) > :latest',
  ).run({ node, latest: expiresAt + LEASE_STEP_MS });
  const renew = sql('UPDATE nodes SET expires_at = ?, report = coalesce(?, report) WHERE id = ?');
  return renew.run(expiresAt, report ? JSON.stringify(report) : null, node).changes > 0;
}

export function threadRenewal(path: string): ThreadRenewal {
  return { driver: 'better-sqlite3', target: resolve(path), renew: renewInThread };
}

function renewInThread(Database: typeof Sqlite, path: string, node: string, leaseDuration: number): void {
  const db = new Database(path, { fileMustExist: true });
  try {
    // Checkpoints are left to the main connection, which is set up to sync them fully.
    db.pragma('wal_autocheckpoint = 0');
    db.prepare('UPDATE nodes SET expires_at = ? WHERE id = ?').run(Date.now() + leaseDuration, node);
  } finally {
    db.close();
  }
}

export function releaseLease(sql: Sql, node: string): void {
  sql('DELETE FROM nodes WHERE id = ?').run(node);
}

/** The leases of the nodes that may be alive. A lock counts first, because a frozen node holds it past its lease. */
export function liveLeases(db: Sqlite.Database): LiveLease[] {
  const locks = new ProcessLocks(db.name);
  return db
    .prepare<[], { id: string; expiresAt: number }>('SELECT id, expires_at AS expiresAt FROM nodes')
    .all()
    .map(({ id, expiresAt }) => ({ id, expiresAt, remaining: expiresAt - Date.now(), locked: locks.has(id) }))
    .filter(({ id, remaining, locked }) => (locked ? !locks.provesDead(id) : remaining >= 0));
}

/**
 * Removes the expired leases, except that of `self`, and ends every claim of a node with no lease. Its tasks and outbox
 * entries become due at once, but for a paused task. Each task's epoch rises, which fences the old node, and its crash
 * count is at least one.
 */
export function expireLeases(
  sql: Sql,
  locks: ProcessLocks | undefined,
  self: string,
  now: number,
): { expired: string[]; tasks: number } {
  const expired = sql<{ id: string; expires_at: number }>('SELECT id, expires_at FROM nodes WHERE id <> ?')
    .all(self)
    .filter(({ id, expires_at }) => expires_at < Date.now() || locks?.provesDead(id))
    .map(({ id }) => id);
  for (const node of expired) releaseLease(sql, node);
  const { changes } = sql(
    `UPDATE tasks INDEXED BY tasks_claimed SET node = NULL, epoch = epoch + 1, crash_count = max(crash_count, 1),
       due_at = CASE WHEN paused IS NULL THEN min(?, status_at) END
     WHERE node IS NOT NULL AND node NOT IN (SELECT id FROM nodes)`,
  ).run(now);
  sql(
    `UPDATE cursors INDEXED BY cursors_claimed SET node = NULL, claim = NULL, due_at = ?
     WHERE node IS NOT NULL AND node NOT IN (SELECT id FROM nodes)`,
  ).run(now);
  return { expired, tasks: changes };
}
