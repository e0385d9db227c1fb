import type { Agent } from '../agent/api/define.js';
import type { Reply } from '../client/types.js';
import type { Content, Contents } from '../protocol/content.js';
import type { Metadata, Part } from '../protocol/types.js';
import type { Duration } from '../util/duration.js';

/** Options of `testAgent`. */
export interface TestOptions {
  /** Replays the task after every operation, as if the process had died there. This finds code that cannot replay. */
  replay?: boolean;
  /** Where the fake clock starts. Default: the real time. */
  now?: Date;
}

/** Options of a `TestAgent`'s `send` and `start`. */
export interface TestMessageOptions {
  /** The id of the skill to ask for. */
  skill?: string;
  /** The conversation that the message belongs to. Default: a new one. */
  contextId?: string;
  /** The message's metadata. */
  metadata?: Metadata;
  /** The caller's id. Default `local`. */
  caller?: string;
}

/** Options of a result's `signal`. */
export interface TestSignalOptions {
  /** The headers of the request, such as one with a signature. */
  headers?: Record<string, string>;
}

/** An approval that waits for a decision, with the content that `task.approval` was given. */
export interface TestApproval extends Contents {
  /** The scope that whoever decides must hold on a server. A test needs none. */
  scope: string;
  /** Approves, by default as `approver`. It rejects if the approval is no longer open. */
  approve: (decision?: { by?: string; comment?: string }) => Promise<TestResult>;
  /** Denies, in the same way. */
  deny: (decision?: { by?: string; comment?: string }) => Promise<TestResult>;
}

/** A snapshot of the task that a message opened, or the agent's direct reply. */
export interface TestResult extends Reply {
  /** The task's state, or `replied` if the agent answered with a Message and opened no task. */
  state:
    | 'replied'
    | 'submitted'
    | 'working'
    | 'input-required'
    | 'auth-required'
    | 'completed'
    | 'failed'
    | 'canceled'
    | 'rejected';
  /** The conversation's id. Pass it to `send` to continue the conversation. */
  contextId: string;
  /** The task's artifacts, by name. */
  artifacts: Record<string, Contents>;
  /** The text of each progress message so far. */
  progress: string[];
  /** What `task.tag` has set, which a real caller would not see. */
  tags: Record<string, string>;
  /** The unexpected error that failed or paused the task, which a real caller would not see. */
  error: Error | undefined;
  /**
   * Set while the task, or a task of a local agent that it called, is paused. The `cause` is `mismatch` if that agent's
   * code does not fit the task's log, and `error` if it threw under `onError: 'pause'`.
   */
  paused: { agent: string; cause: 'mismatch' | 'error'; reason: string } | undefined;
  /** The names of the signals that the task waits for. */
  receiving: string[];
  /**
   * The open approvals of the task, and of the tasks of local agents that it called.
   *
   * @example
   * ```ts
   * const done = await waiting.approvals[0].deny({ by: 'ann', comment: 'Too late.' });
   * ```
   */
  approvals: TestApproval[];
  /**
   * Sends a signal, by its name or to a URL from `task.callbackUrl`. It then waits as the `send` or `start` did.
   *
   * @example
   * ```ts
   * const done = await waiting.signal('paid', { amount: 20 });
   * ```
   */
  signal: (nameOrUrl: string, content?: Content, options?: TestSignalOptions) => Promise<TestResult>;
  /** Sends a message that answers no question, for `task.followUps`. It then waits as the `send` or `start` did. */
  followUp: (content: Content) => Promise<TestResult>;
  /** Answers the question that the task now asks, and waits as `send` does. */
  answer: (content: Content) => Promise<TestResult>;
  /** Cancels the task, and resolves to a new snapshot. */
  cancel: () => Promise<TestResult>;
  /** Moves the fake clock forward, and resolves to a new snapshot. `after(0)` only takes the snapshot. */
  after: (duration: Duration) => Promise<TestResult>;
}

/** An agent under test, as `testAgent` returns it. */
export interface TestAgent {
  /**
   * Sends a message, and waits until the task ends, asks something, pauses, or waits for a signal, an approval or its
   * turn in the context. Until then, the clock skips over the task's timers.
   */
  send: (content: Content, options?: TestMessageOptions) => Promise<TestResult>;
  /** Sends a message, and waits only until the task has nothing to do. The clock stands still. */
  start: (content: Content, options?: TestMessageOptions) => Promise<TestResult>;
  /**
   * Replaces the code under the tasks, as a deploy or a rollback does, and waits until they have nothing to do. Give
   * several versions to run them side by side. The store and the clock stay, so earlier results go on working.
   *
   * @example
   * ```ts
   * const asked = await agent.send('Refund order 17');
   * await agent.deploy(v2);
   * const done = await asked.answer('yes');
   * assert.equal(done.paused, undefined);
   * ```
   */
  deploy: (...agents: Agent[]) => Promise<void>;
  /**
   * The warnings so far, each once, such as of a result that JSON changes or a missing `await`. They also go to stderr.
   *
   * @example
   * ```ts
   * assert.deepEqual(agent.warnings, []);
   * ```
   */
  readonly warnings: readonly string[];
  /** The lines that tasks have written with `task.log`. They are not printed. */
  readonly logs: readonly TestLogLine[];
  /** Moves the fake clock forward, which fires the schedules and timers that come due. */
  after: (duration: Duration) => Promise<void>;
  /**
   * The tasks that the agent's schedules have made, or that the one with this id has, oldest first.
   *
   * @example
   * ```ts
   * await agent.after('1d');
   * const [brief] = await agent.scheduled('morning');
   * assert.equal(brief.state, 'completed');
   * ```
   */
  scheduled: (id?: string) => Promise<TestResult[]>;
  /**
   * Reads the bytes of a file part that is inline, or that the agent saved. It fetches no URL.
   *
   * @example
   * ```ts
   * const { files } = await agent.send('Export the orders');
   * assert.match(new TextDecoder().decode(await agent.read(files[0])), /^id,total/);
   * ```
   */
  read: (part: Part | undefined) => Promise<Uint8Array>;
  /** Returns the fake clock's time. */
  now: () => Date;
  /** Stops the agent and frees its store. The process can exit even if this is never called. */
  close: () => Promise<void>;
}

/** A line of `task.log`. */
export interface TestLogLine {
  /** The method that wrote it. */
  level: 'info' | 'warn' | 'error';
  /** Its text. */
  message: string;
  /** Its own fields, with `agent`, `taskId`, `correlationId` and, inside a step, `step`. */
  fields: Record<string, unknown>;
}
