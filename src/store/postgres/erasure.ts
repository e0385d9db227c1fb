import { setTimeout as delay } from 'node:timers/promises';
import type { ResultEntry } from '../entries.js';
import { toColumn, UNFINISHED } from '../rows.js';
import { StoreUnavailable } from '../unavailable.js';
import type { Sql } from './sql.js';
import { deleteTasks } from './retention.js';
import { DEFAULT_TIMEOUTS_MS } from './timeouts.js';

const CONFLICT_WAIT_MS = 10;

/** A task that is being changed, as by the report of a delivery, is skipped, and so is tried again. */
export async function eraseTasks(sql: Sql, ids: readonly string[]): Promise<number> {
  const giveUpAt = performance.now() + DEFAULT_TIMEOUTS_MS.statement;
  for (let erased = 0; performance.now() < giveUpAt;) {
    const rows = await sql<{ key: number; version: number }>(
      `SELECT key, version FROM baton.tasks WHERE id = ANY($1) AND NOT ${UNFINISHED}`,
      [ids.map(toColumn)],
    );
    const deleted = await deleteTasks(sql, rows);
    erased += deleted;
    if (deleted === rows.length) return erased;
    await delay(CONFLICT_WAIT_MS);
  }
  throw new StoreUnavailable(new Error("Another session keeps the task's row locked."));
}

export async function replaceResult(sql: Sql, id: string, seq: number, entry: ResultEntry): Promise<void> {
  await sql(
    `UPDATE baton.log SET body = $3 WHERE task = (SELECT key FROM baton.tasks WHERE id = $1) AND seq = $2 AND type = 'result'`,
    [toColumn(id), seq, JSON.stringify(entry)],
  );
}
