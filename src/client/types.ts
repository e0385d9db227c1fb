/** The public types of `connect` and of the client that it returns. */
import type { AgentCard, AgentInterface } from '../protocol/card.js';
import type { Content, Contents } from '../protocol/content.js';
import type {
  ListTasksRequest,
  ListTasksResponse,
  Message,
  Metadata,
  PushConfig,
  StreamResponse,
  Task,
} from '../protocol/types.js';
import type { RetryOptions } from '../util/backoff.js';
import type { Duration } from '../util/duration.js';
import type { Auth } from './auth/credentials.js';
import type { CallFailed } from './failure.js';
import type { TlsOptions } from './http/request.js';

/** Options that every request takes. */
export interface RequestOptions {
  /** Aborts the request or the wait. It does not cancel the remote task. */
  signal?: AbortSignal;
}

/** The keys that may sign a card: a list of public keys, each PEM text or a JWK, or the URL of a JWKS. */
export type TrustedKeys = { keys: (string | object)[] } | { jwksUrl: string };

/** Options of `connect`. Its `signal` aborts only the reading of the card, and no later request. */
export interface ConnectOptions extends RequestOptions {
  /** The credentials to send with each request. */
  auth?: Auth;
  /** Extra headers for each request. Like credentials, they are dropped on a redirect to another origin. */
  headers?: Record<string, string>;
  /** The URIs of the extensions to activate. */
  extensions?: string[];
  /** The bindings to use, best first: `JSONRPC`, `HTTP+JSON`, `GRPC`. Default: the card's order. */
  bindings?: string[];
  /** The version of A2A to speak. Default: 1.0 if the card offers it, and otherwise 0.3. */
  version?: '1.0' | '0.3';
  /** The time limit of each request, except for sending a message and for streams. Default 30 s. */
  requestTimeout?: Duration;
  /**
   * How to retry a transient failure. Default: 4 attempts, with a first wait of 250 ms. The limit on attempts does not
   * apply while a task that the agent has named is being followed.
   */
  retry?: RetryOptions;
  /** Called for each failure that will be retried, with the wait in milliseconds. */
  onRetry?: (error: CallFailed, wait: number) => void;
  /** TLS settings, for a private certificate authority or mutual TLS. */
  tls?: TlsOptions;
  /** Refuses a card, or an extended card, that none of these keys has signed. */
  signedBy?: TrustedKeys;
}

/** Options for waiting on a task. */
export interface FollowOptions extends RequestOptions {
  /** The time limit of the whole wait. When it passes, the task is not cancelled. Default: none. */
  timeout?: Duration;
  /** Set this to false to poll, even if the agent can stream. */
  streaming?: boolean;
  /** The longest wait between polls. Default 5 s. */
  pollInterval?: Duration;
  /** Keeps waiting when the task asks a question, for when someone else answers it. Default false. */
  throughQuestions?: boolean;
}

/** Options for sending a message. */
export interface SendOptions extends FollowOptions {
  /** The id of the task whose question this message answers, or that it follows up. */
  taskId?: string;
  /**
   * The message id of the question that this message answers, or null for a follow-up, which answers none. Baton refuses
   * an answer whose question is no longer open. Default: the question that this client last saw the task ask.
   */
  inReplyTo?: string | null;
  /** The id of the conversation that the message belongs to. Default: the agent chooses. */
  contextId?: string;
  /** The message's id. Every retry sends the same one, so that the agent can spot a duplicate. Default: a new id. */
  messageId?: string;
  /** The id of the skill to use. It is sent as `skill` in the message's metadata. */
  skill?: string;
  /** The message's metadata. */
  metadata?: Metadata;
  /** The ids of earlier tasks that the message refers to. */
  referenceTaskIds?: string[];
  /** The media types that the caller accepts in the result, such as `text/plain`. */
  acceptedOutputModes?: string[];
  /** How many of the task's latest messages the agent should include in its response. */
  historyLength?: number;
  /** A webhook to which the agent should post the task's updates. */
  pushConfig?: PushConfig;
  /** How long the agent may take to acknowledge the message, with a task or a Message. Default: no limit. */
  ackTimeout?: Duration;
}

/**
 * An agent's reply. If its task completed with artifacts, `text`, `data` and `files` come from those. Otherwise they
 * come from the agent's last message: its answer, question, closing message or reason for failing. Parts that are
 * flagged as a model's thoughts are left out.
 */
export interface Reply extends Contents {
  /** The task, or undefined if the agent answered with a Message and made no task. */
  task: Task | undefined;
  /**
   * The agent's last message: the Message that it answered with, the message of the task's status or, failing those,
   * the last thing that it said before its task completed.
   */
  message: Message | undefined;
}

/**
 * A task's events. Each comes once, even if the connection is lost and made again. The events can be iterated only
 * once, and leaving the loop closes the connection.
 */
export interface TaskEvents extends AsyncIterable<StreamResponse> {
  /** The task, as the events so far have shown it. */
  readonly task: Task | undefined;
  /** Reads any events that are left, and resolves to the reply. */
  result(): Promise<Reply>;
}

/** Manages the webhooks (push notification configs) of an agent's tasks. */
export interface PushConfigs {
  /** Adds a webhook to a task, and resolves to it as the agent stored it. */
  create(taskId: string, config: PushConfig, options?: RequestOptions): Promise<PushConfig>;
  /** Reads one of a task's webhooks. */
  get(taskId: string, id: string, options?: RequestOptions): Promise<PushConfig>;
  /** Lists all of a task's webhooks. */
  list(taskId: string, options?: RequestOptions): Promise<PushConfig[]>;
  /** Removes a webhook from a task. */
  delete(taskId: string, id: string, options?: RequestOptions): Promise<void>;
}

/** A client of one agent. It needs no closing: idle connections keep no process alive. */
export interface Client {
  /** The agent's card, in the form of A2A 1.0, whichever version it was published in. */
  readonly card: AgentCard;
  /** The problems in the card that did not prevent its use, one line each. */
  readonly warnings: string[];
  /** The card's interface that this client uses: its URL, binding and version. */
  readonly interface: AgentInterface;
  /**
   * Sends a message, and waits until the task ends or asks a question. A task that fails is returned as a reply, and
   * not thrown. With `returnImmediately`, it resolves as soon as the agent has accepted the message.
   *
   * @example
   * ```ts
   * let reply = await agent.send('Book a table for two.');
   * if (reply.task?.status.state === 'TASK_STATE_INPUT_REQUIRED') {
   *   reply = await agent.send('At eight.', { taskId: reply.task.id });
   * }
   * console.log(reply.text);
   * ```
   */
  send(content: Content, options?: SendOptions & { returnImmediately?: boolean }): Promise<Reply>;
  /**
   * Sends a message, and yields the task's events until it ends or asks a question. The message is sent when the events
   * are first read.
   *
   * @example
   * ```ts
   * const events = agent.stream('Write a poem.');
   * for await (const event of events) {
   *   if ('artifactUpdate' in event) console.log(event.artifactUpdate.artifact.parts);
   * }
   * const { text } = await events.result();
   * ```
   */
  stream(content: Content, options?: SendOptions): TaskEvents;
  /**
   * Yields an existing task as it is now, then every later event, until the task ends or asks a question.
   *
   * @example
   * ```ts
   * const reply = await agent.follow(taskId, { timeout: '10m' }).result();
   * console.log(reply.task?.status.state, reply.text);
   * ```
   */
  follow(id: string, options?: FollowOptions): TaskEvents;
  /** Reads a task. `historyLength` limits how many of its latest messages are included. */
  get(id: string, options?: RequestOptions & { historyLength?: number }): Promise<Task>;
  /** Lists one page of tasks. An agent that speaks A2A 0.3 cannot list them. */
  list(filter?: ListTasksRequest, options?: RequestOptions): Promise<ListTasksResponse>;
  /** Asks the agent to cancel a task, and resolves to the task as it then is. */
  cancel(id: string, options?: RequestOptions): Promise<Task>;
  /** The webhooks of the agent's tasks. */
  readonly pushConfigs: PushConfigs;
  /** Reads the extended card, which the agent shows only to authenticated callers. */
  extendedCard(options?: RequestOptions): Promise<AgentCard>;
}
