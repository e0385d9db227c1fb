import type { Dialect } from '../dialect.js';
import { taskIs, toWaiter, waiterRows, type LimitChanges, type LimitStore, type Waiter } from '../limits.js';
import type { GroupCommit } from './group-commit.js';
import { query, type Sql } from './statements.js';

const NEXT_QUEUE = 'SELECT queue FROM limit_waiters WHERE key = ? AND queue > ? ORDER BY queue LIMIT 1';
const FIRST_WAITERS = `SELECT request, ${taskIs(':now')} AS task_is FROM limit_waiters LEFT JOIN tasks ON tasks.id = task
  WHERE limit_waiters.key = :key AND queue = :queue ORDER BY limit_waiters.seq LIMIT :each`;

export function sqliteLimits(sql: Sql, dialect: Dialect, groupCommit: GroupCommit, now: () => number): LimitStore {
  return {
    dialect,
    create: (name, size) =>
      groupCommit.commit(() => {
        sql('INSERT INTO limits VALUES (?, ?, 0) ON CONFLICT DO NOTHING').run(name, JSON.stringify(size));
      }),
    waiters: (key, cursor, count) => query(() => nextWaiters(sql, key, cursor, count, now())),
    save: (changes) => groupCommit.commit(() => saveLimits(sql, changes)),
  };
}

function nextWaiters(sql: Sql, key: string, cursor: string, count: number, now: number): Waiter[] {
  const after = (queue: string): string | undefined => sql<{ queue: string }>(NEXT_QUEUE).get(key, queue)?.queue;
  const queues: string[] = [];
  while (queues.length < count) {
    const next = after(queues.at(-1) ?? cursor) ?? after('');
    if (next === undefined || next === queues[0]) break;
    queues.push(next);
  }
  const each = Math.ceil(count / queues.length);
  const first = sql<Parameters<typeof toWaiter>[0]>(FIRST_WAITERS);
  return queues
    .flatMap((queue) => first.all({ key, queue, each, now }).map((row, round) => ({ row, round })))
    .sort((a, b) => a.round - b.round)
    .map(({ row }) => toWaiter(row));
}

function saveLimits(sql: Sql, { limits, keys, added, removed }: LimitChanges): boolean {
  const unchanged = sql<object>('SELECT 1 FROM limits WHERE name = :name AND version = :version');
  if (!limits.every((limit) => unchanged.get(limit))) return false;
  for (const limit of limits)
    sql('UPDATE limits SET version = version + 1, size = :size WHERE name = :name').run(limit);
  for (const row of keys) {
    if (row.state === null) sql('DELETE FROM limit_keys WHERE key = :key').run(row);
    else sql('REPLACE INTO limit_keys VALUES (:key, :state, :permits, :offered, :dueAt)').run(row);
  }
  for (const waiter of removed) sql('DELETE FROM limit_waiters WHERE task = :task AND id = :id').run(waiter);
  const insert = sql(
    'INSERT INTO limit_waiters VALUES (NULL, :key, :queue, :task, :id, :since, :request) ON CONFLICT DO NOTHING',
  );
  for (const row of waiterRows(added)) insert.run(row);
  return true;
}
