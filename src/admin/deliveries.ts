import { nextAttemptAt, redactedError } from '../outbox/report.js';
import type { Store } from '../store/contract.js';
import type { OutboxEntry } from '../store/outbox.js';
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
  return { deliveries: [...distinct.values()].slice(0, MAX_ROWS).map(toRow), more: pending.length > MAX_ROWS };
}

/** Retries the failing deliveries of one task, or of all tasks, now. Resolves to how many there were. */
export async function retryDeliveries(store: Store, operator: string, taskId?: string): Promise<number> {
  if (taskId !== undefined && !(await store.get(taskId))) throwNotFound('task');
  const action = { at: Date.now(), operator, action: 'retry-deliveries', taskId };
  return audited(
    store,
    action,
    () => store.outbox.retry(taskId),
    (changed) => ({ changed }),
  );
}

function toRow({ task, entry }: PendingEntry): DeliveryRow {
  return {
    taskId: task.id,
    agent: task.agent,
    kind: entry.kind,
    receiver: entry.receiver,
    status: statusOf(entry),
    failures: entry.failures,
    since: entry.failingSince,
    lastError: redactedError(entry),
    nextTry: nextAttemptAt(entry),
  };
}

function statusOf({ givenUp, node, failures }: OutboxEntry): DeliveryRow['status'] {
  if (givenUp) return 'given up';
  if (node !== null) return 'sending';
  return failures > 0 ? 'retrying' : 'waiting';
}
