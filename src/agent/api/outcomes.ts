/** The ways for an agent to end its task. */
import { data, parts, toParts, type Content } from '../../protocol/content.js';
import { agentMessage, type TaskIds } from '../../protocol/messages.js';
import type { EndedEntry, Entry } from '../../store/entries.js';
import { brand } from '../../util/brand.js';

/** The details of a failure, which the caller gets as data. */
export interface FailureDetails {
  /** A short name for the kind of failure. */
  code?: string;
  /** Whether the same request may succeed later. Default false. */
  retryable?: boolean;
  /** Any other JSON fields are sent to the caller too. */
  [field: string]: unknown;
}

/**
 * Throw this to fail the task and tell its caller why. A step that throws it is not retried.
 *
 * @example
 * ```ts
 * throw new TaskFailed('The warehouse is closed.', { code: 'closed', retryable: true });
 * ```
 */
export class TaskFailed extends Error {
  /** The name of the error's class. */
  override name = 'TaskFailed';

  /** The caller sees `reason` as the task's closing message. */
  constructor(
    reason: string,
    /** The data that the caller gets with the reason. */
    readonly details: FailureDetails = {},
  ) {
    super(reason);
  }
}

/**
 * Throw this to decline the task and tell its caller why. A step that throws it is not retried.
 *
 * @example
 * ```ts
 * if (task.files.length === 0) throw new TaskRejected('Attach a file to review.', { code: 'no_file' });
 * ```
 */
export class TaskRejected extends Error {
  /** The name of the error's class. */
  override name = 'TaskRejected';

  /** The caller sees `reason` as the task's closing message. */
  constructor(
    reason: string,
    /** The data that the caller gets with the reason. */
    readonly details: FailureDetails = {},
  ) {
    super(reason);
  }
}

/** The error of a step or a question that ran past its `timeout`. */
export class TimedOut extends Error {
  /** The name of the error's class. */
  override name = 'TimedOut';
}

/** A task's result together with its closing message. `complete` makes one. */
export class Completion {
  /** Use `complete` instead of calling this. */
  constructor(
    /** The result, which becomes the artifact `result`. */
    readonly content: Content | undefined,
    /** The message of the task's final status. */
    readonly message: Content | undefined,
  ) {}
}

/** A `run` of Baton's own returns this to end its task with exactly these entries. */
export class Ending {
  constructor(readonly entries: Entry[]) {}
}

brand({ TaskFailed, TaskRejected, TimedOut, Completion, Ending });

/**
 * Return this from `run` to complete the task with a closing message, beside its result or in place of one.
 *
 * @example
 * ```ts
 * return complete({ refunded: 20 }, { message: 'Your refund is on its way.' });
 * ```
 */
export function complete(content?: Content, options: { message?: Content } = {}): Completion {
  return new Completion(content, options.message);
}

/** Whether the agent threw this error in order to end its task, so that the caller may see it. */
export function isDeliberate(error: unknown): error is TaskFailed | TaskRejected {
  try {
    return error instanceof TaskFailed || error instanceof TaskRejected;
  } catch {
    // `instanceof` runs the traps of a proxy, which may throw.
    return false;
  }
}

/** The failure that a caller sees in place of an unexpected error, whose message may hold secrets. */
export function internalFailure(): TaskFailed {
  return new TaskFailed('The agent failed. Its operator can find the cause in the log.', { code: 'internal' });
}

/** Makes the log entry that ends a task as failed or rejected. */
export function failureEntry(task: TaskIds, error: TaskFailed | TaskRejected): EndedEntry {
  const rejected = error instanceof TaskRejected;
  const { code = rejected ? 'rejected' : 'failed', retryable = false, ...rest } = error.details;
  const content = parts(error.message, data({ code, reason: error.message, retryable, ...rest }));
  return {
    type: 'ended',
    state: rejected ? 'TASK_STATE_REJECTED' : 'TASK_STATE_FAILED',
    message: agentMessage(task, toParts(content)),
  };
}
