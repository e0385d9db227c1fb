/** The queries of an erasure, and the removal of deleted rows from the files. */
import type { Database } from 'better-sqlite3';
import { ProtocolError } from '../../protocol/errors.js';
import { retry } from '../../util/retry.js';
import type { ResultEntry } from '../entries.js';
import { UNFINISHED } from '../rows.js';
import { BUSY_RETRY_MS, isBusy, isOutage } from './database.js';
import { LOG_SPAN } from './log-span.js';
import type { Sql } from './statements.js';
import { deleteTask } from './tasks.js';

/** A larger file is not rebuilt, because that blocks this process and every other's writes. */
const MAX_VACUUM_BYTES = 128 * 2 ** 20;
const BUSY_WAIT_MS = 100;

export function eraseTasks(sql: Sql, ids: readonly string[]): number {
  const ended = sql<{ key: number }>(
    `SELECT key FROM tasks WHERE id IN (SELECT value FROM json_each(?)) AND NOT ${UNFINISHED}`,
  ).all(JSON.stringify(ids));
  for (const { key } of ended) deleteTask(sql, key);
  return ended.length;
}

export function replaceResult(sql: Sql, id: string, seq: number, entry: ResultEntry): void {
  sql(
    `UPDATE log SET body = ? WHERE position = (SELECT key * ${LOG_SPAN} FROM tasks WHERE id = ?) + ? AND type = 'result'`,
  ).run(JSON.stringify(entry), id, seq);
}

/**
 * `secure_delete` has overwritten the deleted rows. But a row that once moved to another page may have left a copy in
 * the old page's unused space, which only `VACUUM` removes. The WAL has earlier versions of pages until it is truncated.
 */
export async function purge(db: Database): Promise<void> {
  const pragma = (name: string): number => db.pragma(name, { simple: true }) as number;
  const giveUpAt = performance.now() + BUSY_RETRY_MS;
  const whenUnlocked = (action: () => unknown): Promise<unknown> =>
    retry(action, { waitAfter: (error) => (isBusy(error) && performance.now() < giveUpAt ? BUSY_WAIT_MS : undefined) });
  try {
    if (pragma('page_count') * pragma('page_size') <= MAX_VACUUM_BYTES) await whenUnlocked(() => db.exec('VACUUM'));
    await whenUnlocked(() => {
      // A checkpoint reports a reader that is in its way as a result, not as an error.
      if (pragma('wal_checkpoint(TRUNCATE)') === 0) return;
      throw Object.assign(new Error('another process keeps reading the WAL'), { code: 'SQLITE_BUSY' });
    });
  } catch (error) {
    if (!isOutage(error)) throw error;
    const message = `The tasks are erased, but the store's files may still hold their bytes (${error.message}). The next erasure clears them.`;
    throw new ProtocolError('UNAVAILABLE', message);
  }
}
