/** What a log keeps of a message to another agent. A `result` with the same `op` ends the story. */
import type { Message, Task, TaskState } from '../protocol/types.js';

interface Base {
  type: 'call';
  op: string;
}

/** Written before the message is first sent. */
export interface SubmitEntry extends Base {
  event: 'submit';
  /** A workflow's worker, a local agent's name, or the address. */
  recipient: string;
  /** The address as it was given, less anything secret, or `local:NAME`. */
  endpoint: string;
  message: Message;
  /** From 1. It rises when a failed task is tried again under a new message id. */
  attempt: number;
  /** The deadline. */
  until?: number;
  /** A workflow's capability. */
  intent?: string;
  /** The worker that had this job before, and why it lost it. */
  rerouted?: { from: string; reason: string };
}

/** The agent's first word. It has no `taskId` if that was a Message. */
export interface AckEntry extends Base {
  event: 'ack';
  endpoint: string;
  streamed: boolean;
  taskId?: string;
  state?: TaskState;
  /** Identifies a question that the agent still shows, though this message has answered it. */
  answered?: string;
}

export interface StatusEntry extends Base {
  event: 'status';
  state: TaskState;
  note?: string;
  /** Tells this status from the next. */
  key: string;
}

/** The `attempt`th failure in a row, of an outage that began at `since`. The next try is due at `until`. */
export interface RetryEntry extends Base {
  event: 'retry';
  attempt: number;
  reason: string;
  since: number;
  until: number;
}

export type CallEntry = SubmitEntry | AckEntry | StatusEntry | RetryEntry;

/** The value of the `result`: the remote task once it has ended or asks something, or the Message in its place. */
export interface Exchanged {
  task?: Task | undefined;
  message?: Message | undefined;
  until?: number | undefined;
}
