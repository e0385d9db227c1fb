/** The rules for changing an outbox entry. Every driver applies them as part of the write that causes the change. */
import { invalidParams } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { isTerminal } from '../protocol/states.js';
import type { Logged } from './entries.js';
import { isEvent } from './entry-types.js';
import type { DeliveryOutcome, NewOutboxEntry, OutboxEntry, OutboxKind, TaskOutboxEntry } from './outbox.js';
import type { TaskRecord } from './task-record.js';

const UNCLAIMED = { node: null, claim: null };
const HEALTHY = { failures: 0, failingSince: null, lastError: null, givenUp: false, retriedAt: null };

/** The kinds of idle outbox entry that become due when these log entries are written. */
export function kindsMadeDue(entries: Logged[]): OutboxKind[] {
  if (entries.at(-1)?.entry.type === 'ended') return ['webhook', 'kafka', 'cancel'];
  if (entries.some(({ entry }) => isEvent(entry))) return ['webhook', 'kafka'];
  // Kafka gets follow-ups too, and no event need come after one for days.
  return entries.some(({ entry }) => entry.type === 'follow-up') ? ['kafka'] : [];
}

/** Throws if a task with this many webhooks may have no more. A driver checks inside the write, so all of it fails. */
export function checkWebhookLimit(others: number): void {
  if (others < LIMITS.pushConfigsPerTask) return;
  throw invalidParams({
    field: 'taskId',
    description: `has reached the limit of ${LIMITS.pushConfigsPerTask} push configs: delete one first`,
  });
}

/** Returns the outbox entry after a put. An entry that is put again keeps its position in the log. */
export function applyPut(
  before: OutboxEntry | undefined,
  put: NewOutboxEntry,
  task: TaskRecord,
  now: number,
): OutboxEntry {
  const { due, kind, id, receiver, target } = put;
  const fixed = { kind, id, receiver, target };
  const dueAt = due || isTerminal(task.state) ? now : null;
  if (!before) return { start: task.seq, seq: 0, dueAt, ...fixed, ...UNCLAIMED, ...HEALTHY };
  const pending = before.node !== null || before.dueAt !== null;
  if (pending && JSON.stringify(before.target) === JSON.stringify(put.target)) return before;
  return { ...before, ...fixed, ...UNCLAIMED, ...HEALTHY, dueAt };
}

/** Returns the outbox entry after a delivery, or undefined if it is to be removed. `claimed` is the entry as it was claimed. */
export function applyOutcome(
  { task, entry }: TaskOutboxEntry,
  claimed: OutboxEntry,
  outcome: DeliveryOutcome,
  now: number,
): OutboxEntry | undefined {
  const moved = outcome.seq > entry.seq ? { ...entry, ...HEALTHY, seq: outcome.seq } : entry;
  switch (outcome.next) {
    case 'drop':
      return undefined;
    case 'hand-over':
      return { ...moved, ...UNCLAIMED, dueAt: now };
    case 'idle':
      // An event written during the claim did not make the entry due, because it was not idle. That is done here.
      return { ...moved, ...UNCLAIMED, dueAt: moved.seq < task.seq ? now : null };
    case 'retry': {
      // An operator asked for a retry during this attempt, which may have begun before the receiver was repaired.
      const dueAt = entry.retriedAt === claimed.retriedAt ? outcome.dueAt : now;
      return {
        ...moved,
        ...UNCLAIMED,
        dueAt,
        failures: moved.failures + 1,
        failingSince: moved.failingSince ?? now,
        lastError: outcome.error,
        givenUp: dueAt === null,
      };
    }
  }
}
