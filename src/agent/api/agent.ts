/** An agent, its skills and the handle that their code gets. These types refer to each other, so they share a file. */
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Reply } from '../../client/types.js';
import type { AgentCard } from '../../protocol/card.js';
import type { Content } from '../../protocol/content.js';
import type { Decision, Signal } from '../../store/incoming-entries.js';
import type { Duration } from '../../util/duration.js';
import type { Schedule } from './schedule.js';
import type {
  AgentRequest,
  ApprovalOptions,
  ArtifactOptions,
  AskOptions,
  CallOptions,
  Received,
  ReceiveOptions,
  StepContext,
  StepOptions,
  TaskLogger,
  Turn,
} from './task.js';

/** An agent: what its card says, and the code behind it. */
export interface Agent {
  /** The agent's name. It is part of the agent's URL, and the store files the agent's tasks under it. */
  name: string;
  /** What the agent does, for its card. */
  description: string;
  /**
   * The version of the agent's code, a whole number from 1 up. The card's own version is `card.version`. An agent with a
   * version replays strictly: a task that its code no longer fits is paused, and older code never runs a newer task.
   */
  version?: number;
  /** What an error other than `TaskFailed` and `TaskRejected`, or a crash loop, does to a task. Default `'fail'`. */
  onError?: 'fail' | 'pause';
  /**
   * What a new task does about the unfinished ones of its caller's context. With `'queue'` it waits for them, but for one
   * that is asking. With `'interrupt'` it cancels them. Default `'parallel'`.
   */
  perContext?: 'parallel' | 'queue' | 'interrupt';
  /** Takes messages to a task that is not asking, for `task.followUps`. By default they are refused. */
  followUps?: boolean;
  /** Starts tasks at set times, while a server serves the agent. */
  schedules?: Schedule[];
  /** The things that the agent can do. Default: one skill, with the agent's name and description. */
  skills?: Skill[];
  /** Overrides fields of the card. The server enforces the input modes, and any capability that is switched off. */
  card?: Partial<AgentCard>;
  /** Overrides more fields of the card, for authenticated callers. */
  extendedCard?: Partial<AgentCard>;
  /** Sees each message that names no task. Return content to reply with a Message, or undefined to open a task. */
  reply?(request: AgentRequest): Content | undefined | Promise<Content | undefined>;
  /**
   * Does a task's work. What it returns becomes the artifact `result`. After a crash or a long wait it is called again
   * from the top, so put side effects, and anything that may differ between calls, in `task.step`.
   */
  run?(task: TaskHandle): unknown;
}

/** Something that an agent can do. A caller chooses it with the metadata key `skill`. */
export interface Skill<Input = unknown> {
  /** The id by which callers choose the skill. It must be unique within the agent. */
  id: string;
  /** What the skill does, for the card. */
  description: string;
  /** The skill's name on the card. Default: the id. */
  name?: string;
  /** Keywords for the card. Default: the id. */
  tags?: string[];
  /** Sample requests, for the card. */
  examples?: string[];
  /** The media types that the skill takes. Default: the agent's. */
  inputModes?: string[];
  /** The media types that the skill produces. Default: the agent's. */
  outputModes?: string[];
  /** A schema for the request's data, which becomes `task.input`. Data that does not fit rejects the task. */
  input?: StandardSchemaV1<unknown, Input>;
  /** A schema for what `run` returns. A result that does not fit fails the task. */
  output?: StandardSchemaV1;
  /** The task fails if it has not ended this long after it was accepted. */
  timeout?: Duration;
  /** The scopes that a caller's token must have. A local server asks for no token. */
  scopes?: string[];
  /** Does the work of a task for this skill. Default: the agent's `run`. */
  run?(task: TaskHandle<Input>): unknown;
}

/** A running task. Its methods are durable operations: each happens once, however often `run` is replayed. */
export interface TaskHandle<Input = unknown> extends AgentRequest {
  /** The task's id. */
  id: string;
  /**
   * The agent's `version` when the task was accepted, or 0. Test it to keep new work out of older tasks.
   *
   * @example
   * ```ts
   * if (task.version >= 2) await task.step('fraud-check', check);
   * ```
   */
  version: number;
  /** The request's `data`, as the skill's `input` schema returned it. */
  input: Input;
  /** Aborts when this call of `run` should stop: on a cancel, a deadline, a shutdown, parking or a lost claim. */
  readonly signal: AbortSignal;
  /**
   * Writes to the server's log, with the task's ids and, inside a step, the step's name. A replay repeats no line.
   *
   * @example
   * ```ts
   * task.log.info({ order: 'A-17' }, 'Refund approved.');
   * ```
   */
  readonly log: TaskLogger;
  /**
   * Runs `body` and records its result, which passes through JSON. A finished step never runs again. A step that a
   * crash interrupts runs again, with the same `idempotencyKey`.
   *
   * @example
   * ```ts
   * const receipt = await task.step('charge', ({ idempotencyKey }) => charge(order, idempotencyKey), {
   *   retry: { attempts: 3 },
   * });
   * ```
   */
  step: <T>(name: string, body: (step: StepContext) => T | Promise<T>, options?: StepOptions) => Promise<T>;
  /**
   * Runs a step that streams the text from `source` into the artifact `name`, and resolves to all of the text.
   * If `run` returns that text too, Baton's clients read it once, but a client that joins all artifacts gets it twice.
   *
   * @example
   * ```ts
   * const essay = await task.stream('essay', async function* () {
   *   yield 'Once upon ';
   *   yield 'a time.';
   * });
   * ```
   */
  stream: (
    name: string,
    source: (step: StepContext) => AsyncIterable<string> | Promise<AsyncIterable<string>>,
    options?: StepOptions,
  ) => Promise<string>;
  /**
   * Reports a working status with a message. While a question is open, the report waits for it to close.
   *
   * @example
   * ```ts
   * await task.progress('Reading the sources');
   * ```
   */
  progress: (content: Content) => Promise<void>;
  /**
   * Adds an artifact, or replaces the one of that name.
   *
   * @example
   * ```ts
   * await task.artifact('totals', { orders: 3 }, { description: 'The totals so far' });
   * ```
   */
  artifact: (name: string, content: Content, options?: ArtifactOptions) => Promise<void>;
  /**
   * Lets operators find the task by these keys and values. A later tag with the same key replaces the earlier one, and
   * the caller sees none. A task can have 20 tags, with values of up to 256 characters.
   *
   * @example
   * ```ts
   * await task.tag({ order: 'A-17' });
   * ```
   */
  tag: (tags: Record<string, string | number | boolean>) => Promise<void>;
  /**
   * Waits on a timer that survives a restart. A task that sleeps for long takes no memory. A `key` tells the sleep from
   * the others, so that those can be added and removed while tasks wait.
   *
   * @example
   * ```ts
   * await task.sleep('30d', { key: 'cooling-off' });
   * ```
   */
  sleep: (duration: Duration, options?: { key?: string }) => Promise<void>;
  /**
   * Asks the caller a question, and resolves to the answer. Meanwhile the task is `input-required`.
   *
   * @example
   * ```ts
   * const answer = await task.ask('Ship it?', { timeout: '1d' });
   * if (answer.text !== 'yes') return 'Not shipped.';
   * ```
   */
  ask: (content: Content, options?: AskOptions) => Promise<Received>;
  /**
   * Resolves to the next signal of this name. Signals that came early are kept, in order. The task stays `working`.
   *
   * @example
   * ```ts
   * const { data } = await task.receive('paid', { timeout: '3d' });
   * ```
   */
  receive: (name: string, options?: ReceiveOptions) => Promise<Signal>;
  /**
   * Returns the URL to which another system POSTs the signal of this name. It is the same on every replay, and whoever
   * has it can send that signal. Unlike the other methods, it may be called inside a step.
   *
   * @example
   * ```ts
   * await task.step('pay', () => bank.pay(order, { notify: task.callbackUrl('paid') }));
   * ```
   */
  callbackUrl: (name: string) => string;
  /**
   * Asks someone other than the caller to approve, and resolves to the first decision. The caller sees only `working`.
   *
   * @example
   * ```ts
   * const { approved } = await task.approval(`Refund ${amount}?`, { scope: 'refunds', timeout: '2d' });
   * if (!approved) return 'The refund was declined.';
   * ```
   */
  approval: (content: Content, options?: ApprovalOptions) => Promise<Decision>;
  /**
   * Resolves at once to the caller's follow-up messages that have not been read. The agent needs `followUps: true`.
   *
   * @example
   * ```ts
   * for (const { text } of await task.followUps()) notes.push(text);
   * ```
   */
  followUps: () => Promise<Received[]>;
  /**
   * Hands work to another agent, given by its URL or its definition, and resolves to its reply. It rejects with
   * `CallFailed` unless the agent completes the work.
   *
   * @example
   * ```ts
   * const { text } = await task.call('https://translator.example.com', task.text, { timeout: '5m' });
   * ```
   */
  call: (agent: string | URL | Agent, content: Content, options?: CallOptions) => Promise<Reply>;
  /**
   * Returns a handle whose operations and artifacts are kept apart from the others. Give one to each concurrent branch,
   * so that a replay matches each result with the right branch.
   *
   * @example
   * ```ts
   * await Promise.all(urls.map((url) => summarise(task.scope(url), url)));
   * ```
   */
  scope: (key: string | number) => TaskHandle<Input>;
  /**
   * Resolves to this caller's earlier messages and results in this context, oldest first. `limit` keeps only the latest
   * turns, 50 by default.
   *
   * @example
   * ```ts
   * const turns = await task.conversation({ limit: 10 });
   * const history = turns.map(({ role, text }) => `${role}: ${text}`);
   * ```
   */
  conversation: (options?: { limit?: number }) => Promise<Turn[]>;
}
