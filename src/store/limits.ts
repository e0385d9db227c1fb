/**
 * The rows of limits. A limit has a row for its size, and each key that is in use has one for its permits. A waiter has
 * a row under each of its keys. `runtime/limits/` has the rules. The store only saves their outcome, and refuses it if
 * another node has changed any of those limits since they were read.
 */
import type { Dialect } from './dialect.js';
import { UNFINISHED } from './unfinished.js';

export interface LimitSize {
  concurrency?: number | undefined;
  /** `per` is in milliseconds. */
  rate?: { count: number; per: number } | undefined;
}

/** An operation's request for all of its keys. A key is a limit's name, a slash, and what `for` was given. */
export interface PermitRequest {
  /** The same on every execution of the task. */
  id: string;
  task: string;
  op: string;
  keys: string[];
  since: number;
}

/**
 * A permit is either held by a node, or reserved for its task until a time:
 * - `offered` to a waiter whose turn has come, or to a task whose node has gone;
 * - `kept` for a parked call, whose remote task goes on;
 * - `closing`, until the remote task of a call that is over has been cancelled.
 */
export interface Permit extends PermitRequest {
  holder?: { node: string; token: number } | undefined;
  reserved?: { as: 'offered' | 'kept' | 'closing'; until: number } | undefined;
  /** Whether it is among the key's `uses` already. */
  counted?: boolean | undefined;
}

export interface KeyState {
  permits: Permit[];
  /** The uses that still count against the rate: a time and how many, the oldest first. */
  uses: [number, number][];
  /** The queue that was served last. */
  cursor: string;
}

/** Waiters with the same agent, owner and keys form one queue, which `queue` names. */
export interface NewWaiter extends PermitRequest {
  queue: string;
}

export interface Waiter extends NewWaiter {
  /** A task that has ended, is paused or has been deleted is `gone`. One that is neither claimed nor due is `parked`. */
  taskIs: 'gone' | 'parked' | 'active';
}

export interface LimitSnapshot {
  /** By name. A limit that has never been used is left out. */
  limits: Map<string, { size: LimitSize; version: number }>;
  /** `state` is JSON, and is null for a key that is not in use. */
  keys: Map<string, { state: string | null; dueAt: number | null; hasWaiters: boolean }>;
  /** The column `agents` of each node that has a lease. */
  nodes: Map<string, string>;
}

export interface LimitChanges {
  /** Every limit that was read, with the version that it had. */
  limits: { name: string; version: number; size: string }[];
  /** A key with no state is deleted. `dueAt` is when it needs attention though nothing happens. */
  keys: { key: string; state: string | null; permits: number; offered: number; dueAt: number | null }[];
  /** A waiter that is stored already keeps its place. */
  added: NewWaiter[];
  removed: Pick<PermitRequest, 'task' | 'id'>[];
}

export interface LimitStore {
  /** For the short reads of each pass. */
  readonly dialect: Dialect;
  /** Gives a limit its row, unless it has one. */
  create(name: string, size: LimitSize): Promise<void>;
  /**
   * About `count` of a key's waiters, in the order of their turns: the first of each queue after `cursor`, round to the
   * start again, then the second of each, and so on. The cost does not depend on how many others wait.
   */
  waiters(key: string, cursor: string, count: number): Promise<Waiter[]>;
  /** Saves all of the changes, or resolves to false and saves none. */
  save(changes: LimitChanges): Promise<boolean>;
}

export function limitName(key: string): string {
  return key.slice(0, key.indexOf('/'));
}

/** The SQL for `Waiter.taskIs`, given the task's row from an outer join. */
export function taskIs(now: string): string {
  return `CASE WHEN state IS NULL OR NOT (${UNFINISHED}) OR paused IS NOT NULL THEN 'gone'
    WHEN node IS NULL AND (due_at IS NULL OR due_at > ${now}) THEN 'parked' ELSE 'active' END`;
}

/** The rows of new waiters, one for each key. What a replay needs no index for is in the JSON column `request`. */
export function waiterRows(added: NewWaiter[]): Record<'key' | 'queue' | 'task' | 'id' | 'request', string>[] {
  return added.flatMap((waiter) => {
    const { queue, task, id, since } = waiter;
    return waiter.keys.map((key) => ({ key, queue, task, id, since, request: JSON.stringify(waiter) }));
  });
}

export function toWaiter(row: { request: string; task_is: Waiter['taskIs'] }): Waiter {
  return Object.assign(JSON.parse(row.request) as NewWaiter, { taskIs: row.task_is });
}

/** Reads these keys, their limits and the nodes, in one statement so that they are of one moment. */
export async function readLimits(db: Dialect, keys: string[]): Promise<LimitSnapshot> {
  const rows = await db.rows<{ kind: string; id: string; body: string | null; number: number; due_at: number | null }>(
    `SELECT 'limit' AS kind, name AS id, size AS body, version AS number, CAST(NULL AS bigint) AS due_at
     FROM ${db.table('limits')} WHERE name IN (SELECT value FROM ${db.strings(':names')} names)
     UNION ALL SELECT 'key', value, state, CASE WHEN (SELECT queue FROM ${db.table('limit_waiters', 'limit_waiters_queued')}
       WHERE key = value ORDER BY queue LIMIT 1) IS NULL THEN 0 ELSE 1 END, due_at
     FROM ${db.strings(':keys')} wanted LEFT JOIN ${db.table('limit_keys')} ON key = value
     UNION ALL SELECT 'node', id, agents, 0, NULL FROM ${db.table('nodes')}`,
    { names: JSON.stringify([...new Set(keys.map(limitName))]), keys: JSON.stringify(keys) },
  );
  const snapshot: LimitSnapshot = { limits: new Map(), keys: new Map(), nodes: new Map() };
  for (const { kind, id, body, number, due_at: dueAt } of rows) {
    if (kind === 'key') snapshot.keys.set(id, { state: body, dueAt, hasWaiters: number === 1 });
    else if (kind === 'node') snapshot.nodes.set(id, body ?? '{}');
    else snapshot.limits.set(id, { size: JSON.parse(body ?? '{}') as LimitSize, version: number });
  }
  return snapshot;
}

/** The keys that are due first, with their times. */
export function keysByDueTime(db: Dialect, limit: number): Promise<{ key: string; due_at: number }[]> {
  return db.rows(
    `SELECT key, due_at FROM ${db.table('limit_keys', 'limit_keys_due')} WHERE due_at IS NOT NULL ORDER BY due_at LIMIT ${limit}`,
  );
}

/** The keys that have any permit, or one that is on offer. */
export async function keysWith(db: Dialect, column: 'permits' | 'offered'): Promise<string[]> {
  const rows = await db.rows<{ key: string }>(
    `SELECT key FROM ${db.table('limit_keys', `limit_keys_${column}`)} WHERE ${column} > 0`,
  );
  return rows.map(({ key }) => key);
}

/** The keys of one limit that are in use. The character after a slash is a zero. */
export async function keysOf(db: Dialect, name: string): Promise<string[]> {
  const rows = await db.rows<{ key: string }>(
    `SELECT key FROM ${db.table('limit_keys')} WHERE key >= :first AND key < :last`,
    { first: `${name}/`, last: `${name}0` },
  );
  return rows.map(({ key }) => key);
}

/** For each limit, the id of one unfinished task that waits for it. */
export async function oneWaiterOfEach(db: Dialect): Promise<string[]> {
  const rows = await db.rows<{ task: string | null }>(
    `SELECT (SELECT task FROM ${db.table('limit_waiters', 'limit_waiters_queued')} WHERE key >= name || '/' AND key < name || '0'
       AND EXISTS (SELECT 1 FROM (SELECT id AS task_id FROM ${db.table('tasks', 'sqlite_autoindex_tasks_1')}
         WHERE ${UNFINISHED} AND paused IS NULL) unfinished WHERE task_id = task) LIMIT 1) AS task
     FROM ${db.table('limits')}`,
  );
  return rows.flatMap(({ task }) => task ?? []);
}
