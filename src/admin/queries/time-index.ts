/**
 * Ways to narrow a query without reading every task. Keys rise with time, so the primary key serves as a time index.
 * The indexes that have the agent and owner in front serve a query across owners if each owner is looked up in turn.
 */
import type { Dialect } from '../../store/dialect.js';

const OWNERS_PER_BATCH = 1000;

/** An agent and some of its owners, as a JSON array. One statement looks up a whole batch. */
export type OwnerBatch = Record<'agent' | 'owners', string>;

/** The task keys from `low` up to but not including `high`. */
export type KeyRange = Record<'low' | 'high', number>;

/** The task's key, written so that PostgreSQL cannot choose the primary key's index over the one that is meant. */
export const UNINDEXED_KEY = '(tasks.key + 0)';

/** Starts a FROM clause on the index by agent and owner, for all tasks or one context's. A condition must follow. */
export function fromOwnerIndex(db: Dialect, context: string | undefined): string {
  return context === undefined
    ? `${db.table('tasks', 'tasks_listed')} WHERE`
    : `${db.table('tasks', 'tasks_in_context')} WHERE context_id = :context AND`;
}

/** Lists the agents with a skip scan, which reads one index row for each agent however many tasks it has. */
export async function agentNames(db: Dialect, context?: string): Promise<string[]> {
  const next = (after: string): string => `(SELECT min(agent) FROM ${fromOwnerIndex(db, context)} agent > ${after})`;
  const rows = await db.rows<{ name: string }>(
    `WITH RECURSIVE hops(name) AS (SELECT ${next("''")} UNION ALL SELECT ${next('name')} FROM hops WHERE name IS NOT NULL)
     SELECT name FROM hops WHERE name IS NOT NULL`,
    { context },
  );
  return rows.map(({ name }) => name);
}

/** Lists the owners of one agent, or of every agent, in batches. It uses a skip scan, as `agentNames` does. */
export async function* ownerBatches(
  db: Dialect,
  { agent: onlyAgent, owner, context }: Partial<Record<'agent' | 'owner' | 'context', string | undefined>> = {},
): AsyncIterable<OwnerBatch> {
  const next = (bound: string): string =>
    `(SELECT min(owner) FROM ${fromOwnerIndex(db, context)} agent = :agent AND owner ${bound})`;
  const skipScan = `WITH RECURSIVE hops(name) AS (
      SELECT ${next('>= :first')} UNION ALL SELECT ${next('> name')} FROM hops WHERE name IS NOT NULL
    ) SELECT name FROM hops WHERE name IS NOT NULL LIMIT ${OWNERS_PER_BATCH + 1}`;
  for (const agent of onlyAgent === undefined ? await agentNames(db, context) : [onlyAgent]) {
    if (owner !== undefined) {
      yield { agent, owners: JSON.stringify([owner]) };
      continue;
    }
    for (let first: string | undefined = ''; first !== undefined;) {
      const rows: { name: string }[] = await db.rows(skipScan, { agent, context, first });
      const owners = rows.map(({ name }) => name);
      first = owners.splice(OWNERS_PER_BATCH)[0];
      if (owners.length > 0) yield { agent, owners: JSON.stringify(owners) };
    }
  }
}

export async function fullKeyRange(db: Dialect): Promise<KeyRange> {
  const tasks = db.table('tasks');
  const [keys] = await db.rows<KeyRange>(
    `SELECT coalesce((SELECT min(key) FROM ${tasks}), 0) AS low, coalesce((SELECT max(key) + 1 FROM ${tasks}), 0) AS high`,
  );
  return keys as KeyRange;
}

/** Finds the key that separates the tasks stored before `time` from the rest, by binary search. */
export async function keyAt(db: Dialect, time: number, keys: KeyRange): Promise<number> {
  const early = `(SELECT created_at FROM ${db.table('tasks')} WHERE key >= (low + high) / 2 ORDER BY key LIMIT 1) < :time`;
  const [found] = await db.rows<{ key: number }>(
    `WITH RECURSIVE halves(low, high) AS (
       SELECT CAST(:low AS bigint), CAST(:high AS bigint) UNION ALL
       SELECT CASE WHEN ${early} THEN (low + high) / 2 + 1 ELSE low END,
              CASE WHEN ${early} THEN high ELSE (low + high) / 2 END FROM halves WHERE low < high
     ) SELECT max(low) AS key FROM halves`,
    { ...keys, time },
  );
  return found?.key ?? keys.low;
}
