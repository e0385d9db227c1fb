/** The log entries about one message to another agent. A `result` entry with the same `op` is the last of them. */
import type { Message, Metadata, Task, TaskState } from '../protocol/types.js';

interface CallEntryBase {
  type: 'call';
  op: string;
}

/** Records the message before it is first sent. */
export interface SubmitEntry extends CallEntryBase {
  event: 'submit';
  /** A workflow's worker, a local agent's name, or the address. */
  recipient: string;
  /** The address as it was given, with secrets removed, or `local:NAME`. */
  endpoint: string;
  message: Message;
  /** The attempt's number, from 1. It rises when a failed task is tried again under a new message id. */
  attempt: number;
  /** Set if the message is sent again because the task of the attempt before was lost. */
  resend?: true | undefined;
  /** The time at which the call times out. */
  until?: number;
  /** The capability that a workflow's step asked for. */
  intent?: string;
  /** The worker that had this step before, and why the step was rerouted. */
  rerouted?: { from: string; reason: string };
}

/** Records that a message which must not be repeated is about to be sent. A retry after it says that it did not arrive. */
export interface SendingEntry extends CallEntryBase {
  event: 'sending';
}

/** Records the other agent's first event. It has no `taskId` if that event was a Message. */
export interface AckEntry extends CallEntryBase {
  event: 'ack';
  endpoint: string;
  streamed: boolean;
  taskId?: string;
  state?: TaskState;
  /** Identifies a question that the agent still shows, though this message has answered it. */
  answered?: string;
  /** The address of the replica that has the task, if the call is a proxy's. */
  replica?: string | undefined;
}

/** Records a new status of the remote task while it works. */
export interface StatusEntry extends CallEntryBase {
  event: 'status';
  state: TaskState;
  note?: string;
  /** The status's message, if it would be the answer should the task complete with no other. */
  message?: Message;
  /** Identifies the status, so that it is not logged again when the agent repeats it. */
  key: string;
}

/** Records the `attempt`th failure in a row, in an outage that began at `since`. The retry is due at `until`. */
export interface RetryEntry extends CallEntryBase {
  event: 'retry';
  attempt: number;
  reason: string;
  since: number;
  until: number;
  /** If a proxy seems to have answered in the agent's place, when it began to. */
  proxySince?: number;
  /** For a call with an `idleTimeout`, since when its task could not be read. */
  downSince?: number;
}

/** Records that the remote task has not changed since a time. `key` is a digest of the task. */
export interface SilentEntry extends CallEntryBase {
  event: 'silent';
  key: string;
  since: number;
}

export type CallEntry = SubmitEntry | SendingEntry | AckEntry | StatusEntry | RetryEntry | SilentEntry;

/** The value of the `result`: the remote task once it has ended or asks something, or the Message in its place. */
export interface ExchangeResult {
  task?: Task | undefined;
  message?: Message | undefined;
  until?: number | undefined;
  /** The revision of the rules by which the answer was read when it was stored. The first is unnumbered. */
  rules?: number;
  /** A proxy's call also notes the replica, the time, and the metadata of the last status update. */
  replica?: string | undefined;
  at?: number;
  statusMetadata?: Metadata | undefined;
}
