/** The request that a task's code gets, and the options and results of the methods of `TaskHandle` in `agent.ts`. */
import type { Readable } from 'node:stream';
import type { Auth, Secret } from '../../client/auth/credentials.js';
import type { TlsOptions } from '../../client/http/request.js';
import type { Reply } from '../../client/types.js';
import type { Content, Contents, PartOptions, Parts } from '../../protocol/content.js';
import type { Message, Metadata, Part } from '../../protocol/types.js';
import type { Caller } from '../../store/entries.js';
import type { RetryOptions } from '../../util/backoff.js';
import type { Duration } from '../../util/duration.js';
import type { Logger } from '../../util/logger.js';
import type { Limit } from './limit.js';

/** A message from the caller, with its parts sorted into text, data and files. */
export interface Received extends Contents {
  /** The whole A2A message. */
  message: Message;
}

/** The request that reached an agent. */
export interface AgentRequest extends Received {
  /** The id of the conversation that the request belongs to. */
  contextId: string;
  /** Who sent the request. */
  caller: Caller;
  /** The skill that the caller named in the metadata, or the only one that could run. */
  skill: string | undefined;
  /** The request's metadata, merged with the message's. Where both have a key, the message's wins. */
  metadata: Metadata;
  /** The URIs of the extensions that are active. */
  extensions: string[];
  /** The media types that the caller accepts. It is empty if the caller named none. */
  acceptedOutputModes: string[];
}

/** `task.log`: a `Logger` whose methods also take a message alone. Put an error in the field `err`. */
export type TaskLogger = Record<keyof Logger, { (message: string): void; (fields: object, message: string): void }>;

/** Options of `task.step` and `task.stream`. */
export interface StepOptions {
  /** How to retry the step when it throws. Default: one attempt. */
  retry?: RetryOptions;
  /** The time limit of each attempt. When it passes, the attempt's signal aborts and it fails with `TimedOut`. */
  timeout?: Duration;
  /** The limits that each attempt waits for, and takes together. `timeout` starts when it has them. */
  limit?: Limit | Limit[];
}

/** What a step can save: bytes, a Blob, or a stream of bytes or text, of Node's or of the web's. */
export type FileSource = Uint8Array | ArrayBuffer | Blob | AsyncIterable<Uint8Array | string>;

/** The argument of a step's body. */
export interface StepContext {
  /** Aborts when the attempt times out or `task.signal` aborts. */
  signal: AbortSignal;
  /** A key that is unique to this step, and the same on every attempt and after a crash. */
  idempotencyKey: string;
  /** The number of this attempt, from 1. A crash does not count as an attempt. */
  attempt: number;
  /** Streams text into the artifact that has the step's name. Await it, so that the store can keep up. */
  emit: (text: string) => Promise<void>;
  /** Reports a working status from inside the step. */
  progress: (content: Content) => Promise<void>;
  /** Reads a file part's bytes from `raw` or `url`, up to 64 MiB. A public server refuses private addresses. */
  read: (part: Part | Parts) => Promise<Uint8Array>;
  /** Like `read`, but streams the bytes, with no limit on their size. */
  readStream: (part: Part | Parts) => Readable;
  /**
   * Streams bytes into the file store, and resolves to content: a file part with a `url`. The file lasts as long as the
   * task is kept, unless this attempt fails.
   *
   * @example
   * ```ts
   * return task.step('render', ({ save }) => save(createReadStream('out.mp4'), { filename: 'trailer.mp4' }));
   * ```
   */
  save: (source: FileSource, options?: PartOptions) => Promise<Parts>;
}

/** Options of `task.ask`. */
export interface AskOptions {
  /** Names the question, so that its wording may change while tasks wait on it. */
  key?: string;
  /** How long to wait for the answer. After that, the question is withdrawn and `ask` rejects with `TimedOut`. */
  timeout?: Duration;
  /** Makes the task `auth-required`. Credentials travel outside A2A, so the answer only means "check again". */
  auth?: boolean;
}

/** Options of `task.receive`. */
export interface ReceiveOptions {
  /** How long to wait. After that `receive` rejects with `TimedOut`, and a later signal is kept for the next one. */
  timeout?: Duration;
}

/** Options of `task.approval`. */
export interface ApprovalOptions {
  /** The scope that whoever decides must hold. Default `baton:admin`. */
  scope?: string;
  /** How long to wait for the decision. After that, the approval is withdrawn and `approval` rejects with `TimedOut`. */
  timeout?: Duration;
  /** Names the approval, so that its wording may change while tasks wait on it. */
  key?: string;
}

/** Options of `task.call`. */
export interface CallOptions {
  /** Names the call, so that its content may change while tasks wait on it. */
  key?: string;
  /** The id of the skill to ask the other agent for. */
  skill?: string;
  /** The time limit of the whole call, with its retries and questions. The task's own deadline applies too. */
  timeout?: Duration;
  /** How long the agent may take to name a task or reply. Default: no limit of its own. */
  ackTimeout?: Duration;
  /** How to retry a transient failure, or one that is marked retryable. Default: 5 attempts, from 500 ms apart. */
  retry?: RetryOptions;
  /** The limits that the call waits for, and holds until the agent's task ends or asks. `timeout` starts when it has them. */
  limit?: Limit | Limit[];
  /** The credentials to present to the other agent. */
  auth?: Auth;
  /** Extra headers for each request. Like `auth`, they are stored until the call ends, so give a secret as `{ env }`. */
  headers?: Record<string, Secret>;
  /** TLS settings, for a private certificate authority or mutual TLS. They are stored until the call ends. */
  tls?: TlsOptions;
  /** The id of the conversation at the other agent. Default: that agent chooses. */
  contextId?: string;
  /** The message's metadata. */
  metadata?: Metadata;
  /** The URIs of the extensions to activate. */
  extensions?: string[];
  /** Passes the other agent's progress, chunks and artifacts on to this task's caller as they come. */
  relay?: boolean;
  /** A working task that is silent, or whose agent is down, for this long counts as lost. Default: no limit. */
  idleTimeout?: Duration;
  /**
   * What to do when the agent has forgotten its task, or left it silent for `idleTimeout`. `'resend'` sends the message
   * again, up to 3 times, so the agent may do its work twice. Default `'fail'`.
   */
  onLost?: 'fail' | 'resend';
  /**
   * Set it to true for a URL that a caller gave. A public server then connects only to public addresses and those in
   * `webhooks.allow`, whatever the agent's card or a redirect names. A guarded call does not use gRPC.
   */
  guard?: boolean;
  /** Set it to false to poll, even if the other agent can stream. */
  streaming?: boolean;
  /** Answers the other agent's questions, in a step. Return undefined to pass one on to this task's caller. */
  onQuestion?: (question: Reply) => Content | undefined | Promise<Content | undefined>;
}

/** Options of `task.artifact`. */
export interface ArtifactOptions {
  /** What the artifact is, for people to read. */
  description?: string;
  /** Any JSON fields to send with the artifact. */
  metadata?: Metadata;
}

/** An earlier message or result in a conversation. */
export interface Turn extends Contents {
  /** Who it came from: `user` is the caller. */
  role: 'user' | 'agent';
  /** The id of the task that it belongs to. */
  taskId: string;
}
