/**
 * The contract of the transactional outbox. An outbox entry stands for something that a task must deliver: its events to
 * a webhook or to Kafka, or a cancel to an agent that it called. The write that creates something to deliver also makes
 * the entry due, so a crash loses no delivery. `outbox-changes.ts` holds the rules, and `src/outbox/` does the sending.
 *
 *   idle ──an event, or for a cancel the task's end──▶ due ──▶ claimed ──▶ idle, due again, given up or removed
 */
import type { TaskRecord } from './task-record.js';

export type OutboxKind = 'webhook' | 'kafka' | 'cancel';

export interface OutboxKey {
  kind: OutboxKind;
  id: string;
}

export interface NewOutboxEntry extends OutboxKey {
  /** Who takes the delivery, such as a webhook's origin. Entries with one receiver share a limit on concurrency. */
  receiver: string;
  /** Where to deliver, as JSON. It may hold credentials, which is why it is not in the log. */
  target: object;
  /** Whether the entry is due at once. If not, it starts idle, unless its task has already ended. */
  due: boolean;
}

export type OutboxChange = { put: NewOutboxEntry } | { drop: OutboxKey };

export interface OutboxEntry extends Omit<NewOutboxEntry, 'due'> {
  /** The sequence number of the task's last log entry when this outbox entry was created. */
  start: number;
  /** The sequence number of the last log entry that was delivered, or 0. */
  seq: number;
  /** When the next attempt is due. It is null while the entry is idle, claimed or given up. */
  dueAt: number | null;
  /** The node that has claimed the entry. */
  node: string | null;
  /** The fencing token. It differs for every claim, so a report under an earlier claim is ignored. */
  claim: string | null;
  /** How many attempts have failed since the last delivery that succeeded. */
  failures: number;
  failingSince: number | null;
  lastError: string | null;
  givenUp: boolean;
  /** When an operator last asked for a retry, if that was since the last delivery that succeeded. */
  retriedAt: number | null;
}

export interface TaskOutboxEntry {
  task: TaskRecord;
  entry: OutboxEntry;
}

export interface ReceiverKey {
  kind: OutboxKind;
  receiver: string;
}

/** What the holder of a claim reports: how far it got, and what comes next. */
export type DeliveryOutcome = { seq: number } & (
  | { next: 'idle' | 'drop' | 'hand-over' }
  /** The attempt failed, and is retried at `dueAt`. If that is null, the entry is given up. */
  | { next: 'retry'; error: string; dueAt: number | null }
);

export interface OutboxStore {
  /** A task's outbox entries of one kind, in the byte order of their ids. */
  of(taskId: string, kind: OutboxKind): Promise<OutboxEntry[]>;
  /** Each receiver with entries due now or later, and its earliest time. A `correlationId` limits this to one run. */
  receivers(kinds: readonly OutboxKind[], correlationId?: string): Promise<(ReceiverKey & { dueAt: number })[]>;
  /** Claims up to `limit` due entries of each receiver, longest due first. */
  claim(
    node: string,
    wanted: readonly (ReceiverKey & { limit: number })[],
    correlationId?: string,
  ): Promise<TaskOutboxEntry[]>;
  /** Whether the claim still stands. It ends when the entry is removed, gets a new target or is taken over. */
  holds(claimed: TaskOutboxEntry): Promise<boolean>;
  /** Stores the outcome and ends the claim. It changes nothing if the claim was already lost. */
  report(claimed: TaskOutboxEntry, outcome: DeliveryOutcome): Promise<void>;
  /** The entries that are failing or were given up, the longest failing first. */
  failing(limit: number): Promise<TaskOutboxEntry[]>;
  /**
   * Makes failing and given-up entries due now: all of them, a task's, or one of those. An entry that is claimed becomes
   * due when its attempt fails. Each keeps its failures until a delivery succeeds. Resolves to how many there were.
   */
  retry(taskId?: string, key?: OutboxKey): Promise<number>;
}
