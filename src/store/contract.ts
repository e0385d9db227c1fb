/**
 * The store keeps each task as a log and one row that sums it up.
 *
 * - A write resolves only when it is durable, and a read never sees one that is not.
 * - Writes share transactions (group commit). One that fails or is refused does not affect the others.
 * - A write that fails by no fault of its own, as on a full disk, rejects with `StoreUnavailable`.
 * - Any string comes back as it went in, NUL and unpaired surrogates included.
 * - Several processes may use one store at once.
 * - Times are integer milliseconds on the caller's clock. Only leases are timed by the database's clock.
 */
import type { TaskState } from '../protocol/types.js';
import type { AuditLog } from './audit.js';
import type { Dialect } from './dialect.js';
import type { NodeReport } from './node-report.js';
import type {
  AcceptedEntry,
  Entry,
  EntryType,
  Logged,
  PausedEntry,
  ResultEntry,
  ResumedEntry,
  WokenEntry,
} from './entries.js';
import type { FollowUpEntry, SignalEntry } from './incoming-entries.js';
import type { ForeignWriteListener } from './foreign-writes.js';
import type { LimitStore } from './limits.js';
import type { OutboxChange, OutboxStore } from './outbox.js';
import type { OutlineEntry, OutlineRange } from './outline.js';
import type { CardStore } from './cards.js';
import type { FileTable } from './files.js';
import type { ScheduleStore } from './schedules.js';
import type { SessionStore } from './sessions.js';
import type { ContextTurn, TaskRecord } from './task-record.js';
import type { ThreadRenewal } from './thread-renewal.js';

export type { TaskRecord };

export interface NewTask extends Pick<
  TaskRecord,
  'id' | 'agent' | 'owner' | 'contextId' | 'correlationId' | 'deadline'
> {
  /** Identifies the opening message, across the whole store: 32 hexadecimal digits. */
  messageKey: string;
  entry: AcceptedEntry;
  /** Default 0. */
  version?: number | undefined;
  /** The node that runs it at once, or null to queue it. */
  node: string | null;
  outbox?: OutboxChange[] | undefined;
}

export type ReleaseReason = 'parked' | 'handed-over' | 'lost';

/** A write to an existing task. `changes.ts` holds the rules for each kind. */
export type Change = { outbox?: OutboxChange[] | undefined } &
  /** An append by the node that holds the claim `epoch` and has read the log up to `after`. The epoch fences it. */
  (
    | { kind: 'append'; epoch: number; after: number; entries: Entry[] }
    /**
     * Releases the claim `epoch`. A release for the reason `lost` raises the crash count, and `parked` resets it.
     * `crashCount` is the count that the claim began with, and takes back a crash that was counted in advance.
     */
    | { kind: 'release'; epoch: number; after: number; dueAt: number | null; why: ReleaseReason; crashCount?: number }
    /** Sets the crash count, under the claim `epoch`. `runtime/claim.ts` says when. */
    | { kind: 'crash-count'; epoch: number; crashCount: number }
    /** The caller's answer to a task that is asking, or its timeout. With `question`, that entry must still be the task's status. */
    | { kind: 'answer'; messageKey: string | undefined; entries: Entry[]; question?: number | undefined }
    /** Adds a signal or a follow-up. A signal makes a parked task due. */
    | { kind: 'deliver'; messageKey: string | undefined; entry: SignalEntry | FollowUpEntry }
    /** Decides the approval that the entry `approval` asked for, if it is still open. */
    | { kind: 'decide'; approval: number; entry: ResultEntry }
    /** Makes a parked task due. With an `entry`, it also reaches a task that is claimed. */
    | { kind: 'wake'; entry?: WokenEntry }
    /** Gives a task its context's turn or, if it is still as it was `seen`, notes that what was pending has been done. */
    | { kind: 'turn'; seen?: Pick<ContextTurn, 'state' | 'pending'> & { epoch: number } }
    /** Ends the task without a claim, as a cancel does. With `question`, that entry must still be the task's status. */
    | { kind: 'end'; entries: Entry[]; question?: number }
    /** Pauses the task without a claim. The holder of a claim reads the entry, and lets its running steps finish. */
    | { kind: 'pause'; entry: PausedEntry }
    /** Ends the pause that began at `pausedAt`. */
    | { kind: 'resume'; entry: ResumedEntry; pausedAt: number }
    /** Names the retry of a task that has ended. */
    | { kind: 'retried'; as: string }
    /** Changes only the task's outbox entries. This is allowed after the task has ended. */
    | { kind: 'outbox' }
  );

/**
 * Why a write was refused. `fenced` means that its claim has ended, and `behind` that the log goes past `after`.
 * `full` means that too much is unread, and `stale` that an approval or a turn is no longer as the writer saw it.
 */
export type Refusal =
  | 'missing'
  | 'duplicate'
  | 'finished'
  | 'fenced'
  | 'behind'
  | 'not-asking'
  | 'paused'
  | 'not-paused'
  | 'full'
  | 'stale';

export interface Written {
  task: TaskRecord;
  entries: Logged[];
  /** Whether the write made an outbox entry due. */
  outboxDue: boolean;
}

/** Selects the entries with `after < seq <= through`, and of the given types if there are any. */
export interface LogRange {
  after?: number;
  through?: number;
  types?: readonly EntryType[];
  /** Stop after this many entries, or after the one that passes this many bytes. */
  limit?: { entries: number; bytes: number };
  /** An artifact entry comes with only its `op` or `step`, and an empty artifact. */
  emptyArtifacts?: boolean;
}

export interface TaskQuery {
  agent: string;
  owner: string;
  contextId?: string;
  state?: TaskState;
  /** Selects tasks whose status was set at or after this time. */
  statusSince?: number;
  /** The last task of the previous page. */
  before?: Pick<TaskRecord, 'statusAt' | 'id'>;
  limit: number;
}

/** The highest version of each agent that a node runs, by the agent's name. */
export type AgentVersions = ReadonlyMap<string, number>;

/** Which stored tasks a node may start. `runtime/admission.ts` decides that, and a store only applies it. */
export interface Eligibility {
  agents: readonly string[];
  /** The highest version of each agent that the node runs. It is 0 for one that is not listed. */
  versions?: AgentVersions | undefined;
  /** Whether one suspected poison task may be among them. The one with the lowest crash count goes first. */
  poison: boolean;
  /** Limits them to the tasks of one run. */
  correlationId?: string | undefined;
  /** Leaves out the tasks whose `bytes` are more than this. */
  maxBytes?: number | undefined;
  /** The queue that was served last. The one after it has the next turn. */
  after?: Pick<TaskRecord, 'agent' | 'owner'> | undefined;
}

export interface ClaimRequest extends Eligibility {
  node: string;
  limit: number;
  /** Stops before the task that would take the sum of `bytes` past this. The first task is claimed whatever its size. */
  totalBytes?: number | undefined;
  /** Claims the tasks that came due last, whoever's turn it is. */
  newestFirst?: boolean | undefined;
}

export interface Upcoming {
  /** The `dueAt` of the task that a claim would take first or, if none is due, the earliest. */
  dueAt: number | null;
  /** The `bytes` of that task, or 0 if there is none. */
  bytes: number;
  /** Whether any owner's queue has a task. */
  queued: boolean;
  /** The earliest `dueAt` among the timers. */
  timerAt: number | null;
  /** The earliest deadline of an unfinished task. */
  deadline: number | null;
}

export interface PruneRequest {
  /** Only tasks that ended before this time are deleted. */
  before: number;
  /** The most tasks to examine. */
  limit: number;
  /** The `next` of the previous batch. */
  from?: number | undefined;
  /** Whether to also delete tasks that have an outbox entry that was given up. */
  givenUp?: boolean | undefined;
}

export interface Pruned {
  deleted: number;
  /** Where the next batch starts. It is undefined after the last batch. */
  next: number | undefined;
}

/** Enough of a task's record to tell whether its log has grown or its claim has changed. */
export type TaskHead = Pick<TaskRecord, 'id' | 'seq' | 'bytes' | 'epoch'>;

export interface Store {
  readonly outbox: OutboxStore;
  readonly limits: LimitStore;
  readonly schedules: ScheduleStore;
  readonly cards: CardStore;
  readonly files: FileTable;
  readonly audit: AuditLog;
  readonly sessions: SessionStore;
  /** Runs the admin queries, which read across agents and owners. */
  readonly dialect: Dialect;

  /** Stores a task, unless its `messageKey` is known: then nothing is written, and the earlier task is named. */
  create(task: NewTask): Promise<Written | { duplicateOf: string }>;
  /** Applies a change, or refuses it. One whose `messageKey` is known is a `duplicate`, whatever the task's state. */
  write(taskId: string, change: Change): Promise<Written | { refused: Refusal }>;

  get(taskId: string): Promise<TaskRecord | undefined>;
  /** The id of the task that took this message. */
  findMessage(messageKey: string): Promise<string | undefined>;
  /** Reads a task's log in order. Rejects with `UnknownEntry` at an entry of an unknown type, whatever `types` asks for. */
  read(taskId: string, range?: LogRange): Promise<Logged[]>;
  /** Describes entries of a task's log, newest first, without loading their content. */
  outline(taskId: string, range: OutlineRange): Promise<OutlineEntry[]>;
  /** Lists tasks by newest status, then by highest id. `total` ignores `before` and `limit`. */
  list(query: TaskQuery): Promise<{ tasks: TaskRecord[]; total: number }>;
  /** Tasks of the same agent, owner and context that were stored before this one, newest first. */
  earlier(taskId: string, limit: number): Promise<TaskRecord[]>;
  /** The task with this id and all that have it as their correlation id, in the order that they were stored. */
  correlated(id: string): Promise<TaskRecord[]>;
  /** The heads of these tasks. Unknown ids are left out. */
  heads(taskIds: readonly string[]): Promise<TaskHead[]>;

  /** Claims unclaimed tasks that are due, in the order that `queues.ts` describes. */
  claim(request: ClaimRequest): Promise<TaskRecord[]>;
  upcoming(eligibility: Eligibility): Promise<Upcoming>;
  /** Moves up to `limit` timers that have come due into their owners' queues, and resolves to how many. */
  queueTimers(eligibility: Eligibility, limit: number): Promise<number>;
  /**
   * Makes work due now that was due before the clock was set back, and resolves to how much. That is each
   * task or outbox entry that was due by the time `reached`, and each that its row shows to have been due at once.
   * If the clock has not been set back, it reads only the head of each agent's queue, and the outbox's retries.
   */
  restoreDue(agents: readonly string[], reached: number): Promise<number>;
  /** Unfinished tasks whose deadline has come, claimed or not. */
  overdue(agents: readonly string[], limit: number, correlationId?: string): Promise<TaskRecord[]>;

  /** Tasks whose open question was asked before this time, the oldest first. */
  unanswered(before: number, limit: number): Promise<TaskRecord[]>;
  /**
   * Deletes one batch of finished tasks, each whole: its log, message keys and outbox entries. It keeps a task with an
   * outbox entry that is not idle, every task of a run that has an unfinished one, and a task that an unfinished one
   * refers to (see `references.ts`).
   */
  prune(request: PruneRequest): Promise<Pruned>;
  /** Deletes those of these tasks that have ended, each whole, whatever needs them. Resolves to how many. */
  erase(taskIds: readonly string[]): Promise<number>;
  /** Overwrites a `result` entry. Only an erasure may do that, to remove what the entry copied from another task. */
  replaceResult(taskId: string, seq: number, entry: ResultEntry): Promise<void>;
  /** Removes what the database's files still hold of deleted rows, as far as the database lets a client do that. */
  purge(): Promise<void>;

  /**
   * Gives a node a lease, which expires `leaseDuration` milliseconds from now unless it is renewed. The node's claims
   * on tasks and outbox entries last as long as it has the lease. `agents` tells operators what the node can run.
   */
  acquireLease(node: string, leaseDuration: number, agents?: AgentVersions): Promise<void>;
  /**
   * Extends a lease to `leaseDuration` milliseconds from now, even an overdue one that `expireLeases` has not removed.
   * Resolves to false if it was removed: the node's claims are gone, and it must acquire a lease under a new id.
   * If the lease's clock has been set back, it also shortens the others' leases, so that a dead node's does not linger.
   * A `report` replaces the node's last one.
   */
  renewLease(node: string, leaseDuration: number, report?: NodeReport): Promise<boolean>;
  /** How a worker thread can renew a lease. It is undefined for a store in memory, which has no other nodes. */
  threadRenewal(): ThreadRenewal | undefined;
  /**
   * Removes each lease that has expired: its time has passed or, on SQLite, its process is known to be dead. The lease
   * of `self` is never removed, however late its renewal is.
   *
   * Then every claim of a node with no lease ends. A task becomes due at once unless it is paused, its epoch rises, which
   * fences the old node's writes, and a crash count of zero becomes one. An outbox entry becomes due at once, at the
   * position that was last stored. Resolves to how many tasks lost their claim.
   */
  expireLeases(self: string): Promise<number>;
  /** Removes a node's lease. Any claims that the node still holds end at the next `expireLeases`. */
  releaseLease(node: string): Promise<void>;

  /** Calls back soon after another process may have written, with the tasks' ids if they are known. */
  onForeignWrite(listener: ForeignWriteListener): void;
  /** Finishes the writes in progress, then closes the store. */
  close(): Promise<void>;
}
