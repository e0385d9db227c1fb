import type { Task } from '../protocol/types.js';
import { brand } from '../util/brand.js';

/**
 * Why a request failed, in broad terms.
 *
 * - `transient`: the same request may succeed later.
 * - `semantic`: the request was refused or its reply was unusable, so repeating it would not help.
 * - `timeout`: the agent did not answer, or the task did not finish, in time.
 */
export type FailureKind = 'transient' | 'semantic' | 'timeout';

/** The details of a `CallFailed`. Each is set only if it is known. */
export interface CallFailure {
  /** The HTTP status of the response. */
  status?: number;
  /** The error's JSON-RPC code, if the agent answered with an A2A error. It is the same on every binding. */
  code?: number;
  /** How many milliseconds the agent asked its caller to wait, with `Retry-After`. */
  retryAfter?: number;
  /** The remote task, as it was last seen. */
  task?: Task;
}

/**
 * A request to another agent failed. The message is always one line.
 *
 * @example
 * ```ts
 * try {
 *   await agent.get(taskId);
 * } catch (error) {
 *   if (!(error instanceof CallFailed) || error.reason !== 'TASK_NOT_FOUND') throw error;
 *   console.log('The agent does not know that task.');
 * }
 * ```
 */
export class CallFailed extends Error {
  /** The name of the error is always `CallFailed`. */
  override name = 'CallFailed';
  /** The HTTP status of the response, if there was one. */
  declare readonly status?: number;
  /** The JSON-RPC code, if the agent answered with an A2A error. It is the same on every binding. */
  declare readonly code?: number;
  /** How many milliseconds the agent asked its caller to wait, if it sent `Retry-After`. */
  declare readonly retryAfter?: number;
  /** The remote task as it was last seen, if the failure came while following it. */
  declare readonly task?: Task;

  constructor(
    /** Whether the failure is transient, a refusal or a timeout. */
    readonly kind: FailureKind,
    /** An A2A reason such as `TASK_NOT_FOUND`, or one of Baton's such as `UNREACHABLE`. */
    readonly reason: string,
    message: string,
    details: CallFailure = {},
  ) {
    super(oneLine(message));
    Object.assign(this, details);
  }
}

brand({ CallFailed });

const MAX_MESSAGE_LENGTH = 500;

/** Cuts a message down to one short line, because another agent's error may be a whole page. */
function oneLine(text: string): string {
  const line = text.slice(0, MAX_MESSAGE_LENGTH).replace(/\s+/g, ' ').trim();
  return text.length > MAX_MESSAGE_LENGTH ? `${line}…` : line;
}

export function invalidReply(problem: string): CallFailed {
  return new CallFailed('semantic', 'INVALID_AGENT_RESPONSE', `The agent's reply is not A2A: ${problem}`);
}

export function tooLarge(what: string, limit: number): CallFailed {
  return new CallFailed('semantic', 'TOO_LARGE', `${what} is larger than the limit of ${limit / 2 ** 20} MiB.`);
}

/** Whether a retry could help: true for a transient failure or a timeout. */
export function isRetryable(error: unknown): error is CallFailed {
  return error instanceof CallFailed && error.kind !== 'semantic';
}

/** gRPC has one status for a server that is full and for one that cannot be reached, so the first is marked. */
const overloads = new WeakSet<CallFailed>();

export function markAsOverload(error: CallFailed): CallFailed {
  overloads.add(error);
  return error;
}

/** Whether a server refused a request for lack of room: with HTTP 429 or 503, or what its binding has for them. */
export function isOverload(error: unknown): error is CallFailed {
  if (!isRetryable(error)) return false;
  return error.reason === 'RATE_LIMITED' || error.status === 503 || overloads.has(error);
}

/** Whether no connection could be made, so that the request cannot have arrived. gRPC says that only in its message. */
export function isUnconnected({ reason, message }: CallFailed): boolean {
  return (
    reason === 'UNREACHABLE' &&
    /ECONNREFUSED|connect E[A-Z]+|getaddrinfo|Connect Timeout|No connection established/.test(message)
  );
}

/** Redacts a URL for a message or a log. It drops the query, the fragment and the user info, which may hold secrets. */
export function shownUrl(url: URL | string): string {
  return String(url)
    .replace(/[?#].*/s, '')
    .replace(/\/\/[^/]*@/, '//');
}
