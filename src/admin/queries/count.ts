import type { Dialect } from '../../store/dialect.js';
import type { TaskFilter } from './contract.js';
import { matches } from './filter.js';
import { matchesIn, select, smallestRange } from './indexes.js';

/** A statement blocks a SQLite process, so each reads only this many rows. */
const KEYS_PER_STATEMENT = 20_000;

/** Counts the tasks that match a filter. Unless an index narrows them down, it reads every row within the time bounds. */
export async function countTasks(db: Dialect, filter: TaskFilter): Promise<number> {
  const selection = await select(db, filter);
  if (!selection) return 0;
  const { sql, values } = selection;
  const count = async (from: string, keys?: object): Promise<number> =>
    (await db.rows<{ total: number }>(`SELECT count(*) AS total FROM ${from}`, { ...values, ...keys }))[0]?.total ?? 0;

  const range = await smallestRange(db, selection, KEYS_PER_STATEMENT);
  if (range) return count(matchesIn(range, selection));
  let total = 0;
  for (let { low } = values; low < values.high; low += KEYS_PER_STATEMENT) {
    const high = Math.min(low + KEYS_PER_STATEMENT, values.high);
    total += await count(`${db.table('tasks')} WHERE ${matches(sql)}`, { low, high });
  }
  return total;
}
