import type { Dialect } from '../../store/dialect.js';
import type { TaskFilter } from './contract.js';
import { filterSql, inBounds, keysOf } from './filter.js';

/** A statement blocks a SQLite process, so each reads only this many rows. */
const KEYS_PER_STATEMENT = 20_000;

/** Counts the tasks that match a filter, by reading every row within its bounds in time. */
export async function countTasks(db: Dialect, filter: TaskFilter): Promise<number> {
  const sql = filterSql(filter);
  if (sql.codes.length === 0) return 0;
  const text = `SELECT count(*) AS total FROM ${db.table('tasks')}
    WHERE ${inBounds(sql)} AND state IN (${sql.codes.join()}) ${sql.others}`;
  const keys = await keysOf(db, filter);
  let total = 0;
  for (let { low } = keys; low < keys.high; low += KEYS_PER_STATEMENT) {
    const high = Math.min(low + KEYS_PER_STATEMENT, keys.high);
    total += (await db.rows<{ total: number }>(text, { ...sql.values, low, high }))[0]?.total ?? 0;
  }
  return total;
}
