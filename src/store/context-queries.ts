/** The queries by which a node passes on the turns of contexts. `context-queues.ts` has the rules. */
import type { Dialect } from './dialect.js';
import { UNFINISHED } from './rows.js';
import type { ContextTurn } from './task-record.js';

/** A marked task. `next` is the id of the task whose turn it is, unless its context has a holder or an empty queue. */
export interface PendingTurn extends Pick<ContextTurn, 'state' | 'pending'> {
  id: string;
  epoch: number;
  next: string | null;
}

const marked = (db: Dialect, index: string, condition: string): string => `WITH marked AS (
  SELECT key AS own_key, id AS own_id, epoch AS own_epoch, turn AS own_turn, turn_pending AS own_pending,
    context_id AS own_context, agent AS own_agent, owner AS own_owner
  FROM ${db.table('tasks', index)} WHERE ${condition})`;
const IN_CONTEXT = 'context_id = own_context AND agent = own_agent AND owner = own_owner AND turn IS NOT NULL';

/** New tasks are in the order of their keys, which no clock can upset. Those that queue again are fitted in by time. */
export function pendingTurns(db: Dialect, limit: number): Promise<PendingTurn[]> {
  const inContext = `FROM ${db.table('tasks', 'tasks_turns')} WHERE ${IN_CONTEXT}`;
  const first = (since: string, condition: string): string => `SELECT * FROM (
    SELECT id, ${since} AS since ${inContext} AND turn = 'waiting' AND ${condition} ORDER BY requeued_at, key LIMIT 1) first`;
  return db.rows<PendingTurn>(
    `${marked(db, 'tasks_turn_pending', `turn_pending IS NOT NULL LIMIT ${limit}`)}
     SELECT own_id AS id, own_epoch AS epoch, own_turn AS state, own_pending AS pending,
       CASE WHEN NOT EXISTS (SELECT 1 ${inContext} AND turn = 'holding') THEN (
         SELECT id FROM (${first('created_at', 'requeued_at = 0')} UNION ALL ${first('requeued_at', 'requeued_at > 0')}) heads
         ORDER BY since LIMIT 1) END AS next
     FROM marked`,
  );
}

/** The ids of the unfinished tasks that came before this one in its context. */
export async function earlierInQueue(db: Dialect, id: string, limit: number): Promise<string[]> {
  const rows = await db.rows<{ id: string }>(
    `${marked(db, 'sqlite_autoindex_tasks_1', 'id = :id')}
     SELECT id FROM marked CROSS JOIN ${db.table('tasks', 'tasks_turns')}
     WHERE ${IN_CONTEXT} AND key < own_key AND ${UNFINISHED} LIMIT ${limit}`,
    { id },
  );
  return rows.map((row) => row.id);
}
