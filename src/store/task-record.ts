import type { TaskState } from '../protocol/types.js';
import type { PauseCause, Tags } from './entries.js';
import type { UnreadCount } from './incoming-entries.js';

/** The row that sums up a task's log, and says which node is running the task. */
export interface TaskRecord {
  id: string;
  agent: string;
  owner: string;
  contextId: string;
  correlationId: string;
  createdAt: number;
  deadline: number | null;
  /** The version of its agent that accepted the task, or 0. Older code never runs it. */
  version: number;
  /** The id of the task that this one retries. */
  retryOf: string | null;
  state: TaskState;
  /** The time of the entry that set `state`. */
  statusAt: number;
  /** The sequence number of the entry that set `state`. */
  statusSeq: number;
  /** The sequence number of the last entry. */
  seq: number;
  /** The size of all entries as JSON, and of the earlier turns that they refer to. */
  bytes: number;
  /** The node that has claimed the task. */
  node: string | null;
  /** The fencing token. It rises whenever a claim begins or ends, so a write under an earlier claim is refused. */
  epoch: number;
  /** When the task may next be claimed. It is null while the task is claimed, paused or finished, or waits with no timer. */
  dueAt: number | null;
  /** Whether the task is in its owner's queue. One that has a `dueAt` and is not counts as a timer: see `queues.ts`. */
  queued: boolean;
  /**
   * How many crashes the task is blamed for since it last made progress or waited. A high count marks a suspected poison
   * task. While a task that has been through a crash runs, the count includes the next one: see `runtime/claim.ts`.
   */
  crashCount: number;
  pause: Pause | null;
  /** The code of the task's failure, rejection or pause. */
  code: string | null;
  /** The id of the task that retries this one. */
  retriedAs: string | null;
  /** The name of the unexpected error that failed or paused the task. */
  errorName: string | null;
  /** The name of the operation that this error came from. */
  failedOperation: string | null;
  /** It is null until the task has a tag. */
  tags: Tags | null;
  /** The signals and follow-ups that the code has yet to read. `ids` are the follow-ups' message ids. */
  unread: (UnreadCount & { ids?: string[] })[] | null;
  approvals: OpenApproval[] | null;
  /** The task's place in its context's queue. A task that has ended keeps it only until the turn has been passed on. */
  turn: ContextTurn | null;
}

export interface OpenApproval {
  op: string;
  /** The position of its `approval` entry. */
  seq: number;
  scope: string;
  until: number | null;
}

/** `context-queues.ts` explains the states. */
export interface ContextTurn {
  state: 'waiting' | 'holding' | 'out';
  /** When the task last queued again, or 0. */
  requeuedAt: number;
  /** What is still to be done in its context: to cancel the earlier tasks, or to see whose turn it is. */
  pending: 'interrupt' | 'advance' | null;
}

export interface Pause {
  cause: PauseCause;
  at: number;
  /** The version of the code that paused the task, or 0. */
  version: number;
}
