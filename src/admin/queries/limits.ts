/** Counts the permits and the waiters of limits. A waiter's row may outlast its wait, so each is checked against its task. */
import type { Dialect } from '../../store/dialect.js';
import { limitName, type KeyState, type LimitSize, type NewWaiter, type Permit } from '../../store/limits.js';
import { UNFINISHED } from '../../store/rows.js';

const WAITERS_PER_STATEMENT = 2000;

export interface LimitCounts {
  permits: number;
  waiters: number;
  /** When the longest of the waits began. */
  waitingSince: number | null;
}

export interface CountedLimit extends LimitCounts {
  name: string;
  size: LimitSize;
  /** The keys that have a permit or a waiter, as they are stored. */
  keys: Map<string, LimitCounts>;
}

type WaiterRow = Pick<NewWaiter, 'task' | 'id' | 'since'> & { key: string; live: number | null };

/** Lists every limit that has been used, in the order of their names. */
export async function countLimits(db: Dialect): Promise<CountedLimit[]> {
  const none = (): LimitCounts => ({ permits: 0, waiters: 0, waitingSince: null });
  const limits = new Map<string, CountedLimit>();
  const sizes = `SELECT name, size FROM ${db.table('limits')} ORDER BY name`;
  for (const { name, size } of await db.rows<{ name: string; size: string }>(sizes))
    limits.set(name, { name, size: JSON.parse(size) as LimitSize, keys: new Map(), ...none() });
  if (limits.size === 0) return [];

  /** The counts of a key, and then those of its limit. A limit that was first used a moment ago has none. */
  function countsOf(key: string): LimitCounts[] {
    const limit = limits.get(limitName(key));
    if (!limit) return [];
    const own = limit.keys.get(key) ?? none();
    limit.keys.set(key, own);
    return [own, limit];
  }

  const held = `SELECT key, permits FROM ${db.table('limit_keys', 'limit_keys_permits')} WHERE permits > 0`;
  for (const { key, permits } of await db.rows<{ key: string; permits: number }>(held))
    for (const counts of countsOf(key)) counts.permits += permits;

  let previous: WaiterRow | undefined;
  for await (const page of waiterPages(db)) {
    for (const waiter of page.filter(({ live }) => live)) {
      // A request for two keys of a limit is one waiter of that limit. Its rows come together.
      const repeated = previous?.id === waiter.id && limitName(previous.key) === limitName(waiter.key);
      for (const counts of countsOf(waiter.key).slice(0, repeated ? 1 : 2)) {
        counts.waiters++;
        counts.waitingSince = Math.min(counts.waitingSince ?? Infinity, waiter.since);
      }
      previous = waiter;
    }
  }
  return [...limits.values()];
}

/** Reads a page at a time, so that a long queue does not block SQLite's process. */
async function* waiterPages(db: Dialect): AsyncIterable<WaiterRow[]> {
  for (let after: Pick<WaiterRow, 'task' | 'id' | 'key'> | undefined = { task: '', id: '', key: '' }; after;) {
    const page: WaiterRow[] = await db.rows(
      `SELECT task, id, key, since, (SELECT 1 FROM ${db.table('tasks', 'sqlite_autoindex_tasks_1')}
         WHERE tasks.id = task AND ${UNFINISHED} AND paused IS NULL) AS live
       FROM ${db.table('limit_waiters', 'limit_waiters_of_task')} WHERE (task, id, key) > (:task, :id, :key)
       ORDER BY task, id, key LIMIT ${WAITERS_PER_STATEMENT}`,
      after,
    );
    yield page;
    after = page[WAITERS_PER_STATEMENT - 1];
  }
}

export async function permitsOf(db: Dialect, key: string): Promise<Permit[]> {
  const select = `SELECT state FROM ${db.table('limit_keys')} WHERE key = :key`;
  const [row] = await db.rows<{ state: string }>(select, { key });
  return row ? (JSON.parse(row.state) as KeyState).permits : [];
}

/** The requests that these tasks have rows for, the oldest first. */
export async function waitersOf(db: Dialect, taskIds: string[]): Promise<NewWaiter[]> {
  const rows = await db.rows<{ request: string }>(
    `SELECT request FROM ${db.table('limit_waiters', 'limit_waiters_of_task')}
     WHERE task IN (SELECT value FROM ${db.strings(':tasks')} wanted) GROUP BY request ORDER BY min(seq)`,
    { tasks: JSON.stringify(taskIds) },
  );
  return rows.map(({ request }) => JSON.parse(request) as NewWaiter);
}
