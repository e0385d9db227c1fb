import { nextAttemptAt, redactedError } from '../outbox/report.js';
import type { Store } from '../store/contract.js';
import type { OutboxEntry, OutboxKey } from '../store/outbox.js';
import type { Deliveries, DeliveryRow } from './api.js';
import { audited } from './audit.js';
import { throwNotFound } from './not-found.js';
import type { AdminQueries, PendingEntry } from './queries/contract.js';

const MAX_ROWS = 200;

/** Lists the failing outbox entries, then those that are being sent or are waiting. */
export async function listDeliveries(store: Store, queries: AdminQueries): Promise<Deliveries> {
  const pending: PendingEntry[] = await store.outbox.failing(MAX_ROWS + 1);
  if (pending.length <= MAX_ROWS) pending.push(...(await queries.waiting(MAX_ROWS + 1 - pending.length)));
  // An outbox entry that changed between two of the reads may be in both.
  const distinct = new Map(pending.map((each) => [[each.task.id, each.entry.kind, each.entry.id].join(), each]));
  const live = new Set((await queries.nodes()).map(({ id }) => id));
  return {
    deliveries: [...distinct.values()].slice(0, MAX_ROWS).map((each) => toRow(each, live)),
    more: pending.length > MAX_ROWS,
    noLiveNode: live.size === 0,
  };
}

/** Retries failing deliveries now: all of them, a task's, or one of those. Resolves to how many there were. */
export async function retryDeliveries(
  store: Store,
  operator: string,
  taskId?: string,
  delivery?: OutboxKey,
): Promise<number> {
  if (taskId !== undefined && !(await store.get(taskId))) throwNotFound('task');
  const action = { at: Date.now(), operator, action: 'retry-deliveries', taskId };
  return audited(
    store,
    action,
    () => store.outbox.retry(taskId, delivery),
    (changed) => ({ changed }),
  );
}

function toRow({ task, entry }: PendingEntry, liveNodes: Set<string>): DeliveryRow {
  return {
    taskId: task.id,
    agent: task.agent,
    kind: entry.kind,
    id: entry.id,
    receiver: entry.receiver,
    status: statusOf(entry, liveNodes),
    failures: entry.failures,
    since: entry.failingSince,
    lastError: redactedError(entry),
    nextTry: nextAttemptAt(entry),
    retriedAt: entry.retriedAt,
  };
}

function statusOf({ givenUp, node, failures }: OutboxEntry, liveNodes: Set<string>): DeliveryRow['status'] {
  if (givenUp) return 'given up';
  if (node !== null && liveNodes.has(node)) return 'sending';
  return failures > 0 ? 'retrying' : 'waiting';
}
