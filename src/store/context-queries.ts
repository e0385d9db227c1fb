/** The queries by which a node passes on the turns of contexts. `context-queues.ts` has the rules. */
import type { Dialect } from './dialect.js';
import { UNFINISHED } from './rows.js';
import type { ContextTurn } from './task-record.js';

/** Names a context's queue. Its texts are as the columns hold them. */
export type QueueName = Record<'context' | 'agent' | 'owner', string>;

/** A marked task. `next` is the id of the task whose turn it is, unless its context has a holder or an empty queue. */
export interface PendingTurn extends QueueName, Pick<ContextTurn, 'state' | 'pending'> {
  id: string;
  epoch: number;
  next: string | null;
}

/**
 * Selects a queue's tasks, by the expressions of its indexes. With plain columns PostgreSQL may choose an index that has
 * all tasks of the context or the agent, and does so while its statistics are missing or old.
 */
export function inQueue(context: string, agent: string, owner: string): string {
  return `context_id || '' = ${context} || '' AND agent || '' = ${agent} || '' AND owner = ${owner} AND turn IS NOT NULL`;
}

/** New tasks are in the order of their keys, which no clock can upset. Those that queue again are fitted in by time. */
export function pendingTurns(db: Dialect, limit: number): Promise<PendingTurn[]> {
  const inContext = `FROM ${db.table('tasks', 'tasks_turns')}
    WHERE ${inQueue('own_context', 'own_agent', 'own_owner')}`;
  const first = (since: string, condition: string): string => `SELECT * FROM (
    SELECT id, ${since} AS since ${inContext} AND turn = 'waiting' AND ${condition} ORDER BY requeued_at, key LIMIT 1) first`;
  // With `requeued_at = 0` PostgreSQL may walk the whole table in key order, and with `NOT EXISTS` hash every holder.
  return db.rows<PendingTurn>(
    `WITH marked AS (
       SELECT id AS own_id, epoch AS own_epoch, turn AS own_turn, turn_pending AS own_pending,
         context_id AS own_context, agent AS own_agent, owner AS own_owner
       FROM ${db.table('tasks', 'tasks_turn_pending')} WHERE turn_pending IS NOT NULL ORDER BY key LIMIT ${limit})
     SELECT own_id AS id, own_epoch AS epoch, own_turn AS state, own_pending AS pending,
       own_context AS context, own_agent AS agent, own_owner AS owner,
       CASE WHEN (SELECT 1 ${inContext} AND turn = 'holding') IS NULL THEN (
         SELECT id FROM (${first('created_at', 'requeued_at <= 0')} UNION ALL ${first('requeued_at', 'requeued_at > 0')}) heads
         ORDER BY since LIMIT 1) END AS next
     FROM marked`,
  );
}

/**
 * The ids of the unfinished tasks that came before a queue's newest message. That may include the task which asks for
 * this: on PostgreSQL it can be committed after a later one, which has then not seen it.
 */
export async function interruptedTasks(db: Dialect, queue: QueueName, limit: number): Promise<string[]> {
  const { context, agent, owner } = queue;
  const rows = await db.rows<{ id: string }>(
    `WITH queue AS MATERIALIZED (
       SELECT key, id, state, retry_of FROM ${db.table('tasks', 'tasks_turns')}
       WHERE ${inQueue(':context', ':agent', ':owner')})
     SELECT id FROM queue WHERE key < (SELECT max(key) FROM queue WHERE retry_of IS NULL) AND ${UNFINISHED} LIMIT ${limit}`,
    { context, agent, owner },
  );
  return rows.map((row) => row.id);
}
