/**
 * Maps an outbox entry to its table row, in the same way for every driver. The schema is released, so it keeps an older
 * name: the table `cursors` is the outbox.
 */
import type { OutboxEntry, OutboxKind } from './outbox.js';
import { fromColumn, toColumn } from './rows.js';

export const OUTBOX_COLUMNS = `task, kind, id, receiver, target, start, seq, due_at, node, claim,
  failures, failing_since, last_error, given_up, retried_at`;

export const IDLE = 'due_at IS NULL AND node IS NULL AND given_up = 0';

export interface OutboxRow {
  /** The task's key. */
  task: number;
  kind: OutboxKind;
  id: string;
  receiver: string;
  target: string;
  start: number;
  seq: number;
  due_at: number | null;
  node: string | null;
  claim: string | null;
  failures: number;
  failing_since: number | null;
  last_error: string | null;
  given_up: number;
  retried_at: number | null;
}

export function toOutboxEntry(row: OutboxRow): OutboxEntry {
  return {
    kind: row.kind,
    id: fromColumn(row.id),
    receiver: row.receiver,
    target: JSON.parse(row.target) as object,
    start: row.start,
    seq: row.seq,
    dueAt: row.due_at,
    node: row.node,
    claim: row.claim,
    failures: row.failures,
    failingSince: row.failing_since,
    lastError: row.last_error === null ? null : fromColumn(row.last_error),
    givenUp: row.given_up === 1,
    retriedAt: row.retried_at,
  };
}

/** The values of the columns from `kind` to `retried_at`, in the order of `OUTBOX_COLUMNS`. */
export function outboxValues(entry: OutboxEntry): (string | number | null)[] {
  const { kind, id, receiver, target, start, seq, dueAt, node, claim, failures, failingSince, lastError } = entry;
  const health = [failures, failingSince, lastError === null ? null : toColumn(lastError), Number(entry.givenUp)];
  return [
    kind,
    toColumn(id),
    receiver,
    JSON.stringify(target),
    start,
    seq,
    dueAt,
    node,
    claim,
    ...health,
    entry.retriedAt,
  ];
}
