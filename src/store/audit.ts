/** The audit log: a record of each action of an operator. `admin/audit.ts` decides what goes into one. */
import type { Metadata } from '../protocol/types.js';

export interface NewAuditRecord {
  at: number;
  operator: string;
  action: string;
  taskId: string | null;
  /** The part of the input that says nothing about a caller or a task. */
  input: Metadata;
  /** The rest of the input. It is null once it has been erased. */
  details: Metadata | null;
}

export interface AuditOutcome {
  changed: number;
  unchanged: number;
  refused: number;
  /** The cursor of a bulk action's next batch. */
  next: string | null;
  /** The reason of the error that stopped the action. */
  error: string | null;
}

export interface AuditRecord extends NewAuditRecord, AuditOutcome {
  key: number;
  /** Whether an action, or a batch of one, has begun and has not reported its outcome. */
  pending: boolean;
}

export interface AuditQuery {
  operator?: string | undefined;
  action?: string | undefined;
  taskId?: string | undefined;
  /** The key of the last record of the previous page. */
  before?: number | undefined;
  limit: number;
}

export interface AuditLog {
  /**
   * Stores a pending record, and resolves to its key. With the `cursor` at which the same operator's same action
   * stopped, it makes that record pending again instead.
   */
  begin(record: NewAuditRecord, cursor?: string): Promise<number>;
  /** Adds an outcome's counts to a pending record. */
  finish(key: number, outcome: AuditOutcome): Promise<void>;
  /** Lists records, newest first. */
  list(query: AuditQuery): Promise<AuditRecord[]>;
  /** Lists the ids that records name and that have this short form. Their tasks may be gone. */
  taskIdsEndingWith(shortId: string): Promise<string[]>;
  /** Erases the details of the actions on these tasks, and of each bulk action that was given one of these texts. */
  redact(taskIds: readonly string[], texts: ReadonlySet<unknown>): Promise<void>;
  /** Deletes up to `limit` records of actions that began before a time, and resolves to how many. */
  prune(before: number, limit: number): Promise<number>;
}
