/**
 * The entries of a task's log. These shapes are the stored format: add to them, and never change one without a
 * migration. `op` is the key of the operation that an entry belongs to.
 */
import type { Artifact, Json, Message, Metadata, TaskState } from '../protocol/types.js';
import type { CallEntry } from './call-entries.js';
import type { IncomingEntry, UnreadCount } from './incoming-entries.js';

/** The identity of whoever sent a request. */
export interface Caller {
  /** The owner of this caller's tasks. It begins with how the caller authenticated, or is `local` or `anonymous`. */
  id: string;
  /** The scopes that the caller's credentials grant. */
  scopes?: string[] | undefined;
}

/** A caller's message, and the request around it. */
export interface StoredRequest {
  message: Message;
  /** The metadata of the request, which is separate from that of the message. */
  metadata?: Metadata;
  acceptedOutputModes?: string[];
  extensions?: string[];
}

/** The headers of W3C Trace Context. */
export type TraceHeaders = Record<'traceparent', string> & Partial<Record<'tracestate', string>>;

/** A task's tags: the value of each key. */
export type Tags = Readonly<Record<string, string>>;

/** The first entry of every log: the request that opened the task. */
export interface AcceptedEntry extends StoredRequest {
  type: 'accepted';
  caller: Caller;
  /** The parent of the task's spans, in any process. */
  trace?: TraceHeaders | undefined;
  /** Set if the agent can take the request: the id of the skill that does, or null for the agent as a whole. */
  skill?: string | null;
  /** What that skill's `input` schema made of the data, unless it left the data as it was. */
  input?: { value?: Json } | 'not-json';
  /** Set if the task takes turns with the others of its context. */
  perContext?: 'queue' | 'interrupt';
  /** Set if the task is a retry of the task `of`. `from` is the key of an operation to do again, though it succeeded. */
  retry?: { of: string; from?: string | undefined; by?: string | undefined };
  /** The tags that a retry, or a task of a schedule, begins with. */
  tags?: Tags | undefined;
}

interface EventEntry {
  /** The metadata of the A2A event that this entry becomes. */
  metadata?: Metadata;
}

/** Sets the status to `working`. With `op`, it finishes a `progress` operation. */
export interface WorkingEntry extends EventEntry {
  type: 'working';
  /** Set if a call passed it on from another agent. */
  relayed?: true;
  message?: Message;
  op?: string;
}

/** Asks the caller for input or credentials. The question times out at `until`. */
export interface QuestionEntry extends EventEntry {
  type: 'question';
  state: 'TASK_STATE_INPUT_REQUIRED' | 'TASK_STATE_AUTH_REQUIRED';
  message?: Message;
  op: string;
  until?: number;
}

/** The caller's answer, which finishes the open question. */
export interface AnswerEntry extends StoredRequest {
  type: 'answer';
}

/** The terminal status, and the last entry of a log. */
export interface EndedEntry extends EventEntry {
  type: 'ended';
  state: TaskState;
  message?: Message;
  /** Set if an SDK executor answered with a bare message, which its caller gets in place of the task. */
  reply?: true;
}

/** Adds or replaces an artifact. With `op` it finishes an `artifact` operation; with `step` it opens that step's stream. */
export interface ArtifactEntry extends EventEntry {
  type: 'artifact';
  artifact: Artifact;
  op?: string;
  step?: string;
  /** The key of the call's attempt that passed it on from another agent. */
  relay?: string;
  /** Only an SDK executor and a relay set `append` and `lastChunk`. */
  append?: boolean;
  lastChunk?: boolean;
}

/** What an SDK executor or a proxy adds to its task's history and metadata. It shows in the task, but is not an event. */
export interface NotedEntry {
  type: 'noted';
  history?: Message[];
  metadata?: Metadata;
}

/** Records that an SDK executor is about to be called with the latest message. */
export interface ExecutingEntry {
  type: 'executing';
}

/** The next chunk of text of a streamed artifact. */
export interface ChunkEntry {
  type: 'chunk';
  artifactId: string;
  text: string;
  last?: true;
}

/** An error as JSON, from which replay can throw it again. */
export interface StoredError {
  /** The name of the class, for Baton's own errors, so that replay can restore it. */
  class?: string;
  name: string;
  message: string;
  stack?: string;
  fields?: Metadata;
  cause?: StoredError;
}

/** The tokens of one call of a model. */
export interface TokenUsage {
  model: string;
  inputTokens: number;
  outputTokens: number;
}

/** Finishes an operation, with a value or an error. */
export interface ResultEntry {
  type: 'result';
  op: string;
  value?: Json;
  error?: StoredError;
  startedAt?: number;
  /** Set if the step called a model. */
  usage?: TokenUsage;
  /** The ids of the files that the step saved. */
  files?: string[];
  /** Set if a retry took this result from the task that it retries. No entry here started the operation. */
  kept?: true;
  /** The signal or the follow-ups that are its value, and are no longer unread. */
  read?: UnreadCount | undefined;
}

/** Records that a sleep has begun, and ends at `until`. */
export interface TimerEntry {
  type: 'timer';
  op: string;
  until: number;
  /** Format 1 lacks it. */
  startedAt?: number;
}

/** Records that an attempt at a step failed. The retry is due at `until`. */
export interface AttemptEntry {
  type: 'attempt';
  op: string;
  attempt: number;
  error: StoredError;
  startedAt: number;
  until: number;
}

/** Progress that is held back until the open question is answered. With `op`, it finishes a `progress` operation. */
export interface HeldEntry {
  type: 'held';
  message: Message;
  op?: string;
}

/** Records that the task was resumed after a lost claim, as after a crash. */
export interface RecoveredEntry {
  type: 'recovered';
}

/** The error that failed the task, when its caller must not see it. */
export interface CauseEntry {
  type: 'cause';
  error: StoredError;
  /** The operation that the error came from, as `operationName` gives it. */
  operation?: string | undefined;
}

/** Who or what paused a task: an operator, code that does not fit the log, or an error under `onError: 'pause'`. */
export type PauseCause = 'operator' | 'mismatch' | 'error';

/** Pauses the task. Steps that are running may still log their results after it. */
export interface PausedEntry {
  type: 'paused';
  cause: PauseCause;
  /** Says why, for the operator. The caller never sees it. */
  reason: string;
  /** The code with which the task would otherwise have failed. */
  code?: string | undefined;
  /** The version of the code that paused it. */
  version?: number | undefined;
  error?: StoredError | undefined;
  /** The operation that the error came from, as `operationName` gives it. */
  operation?: string | undefined;
  /** The operator who paused it. */
  by?: string | undefined;
}

/** Ends a pause. */
export interface ResumedEntry {
  type: 'resumed';
  /** The keys of the failed operations that get fresh attempts. Replay ignores their earlier entries. */
  redo?: string[] | undefined;
  /** The operator who resumed it. Without one, a node found that it could run the task. */
  by?: string | undefined;
}

/** Follows the entries that a retry kept of the task that it retries. */
export interface InheritedEntry {
  type: 'inherited';
  /** The id of the task from which a step's idempotency key is made: the one in `keyedBy`, or else `keyedByDefault`. */
  keyedBy: Record<string, string>;
  keyedByDefault: string;
}

/** Sets some of the task's tags. The others stay as they are. */
export interface TaggedEntry {
  type: 'tagged';
  tags: Tags;
}

/** Records that an operation waits for limits. `keys` has the form that `limits.ts` gives. */
export interface LimitedEntry {
  type: 'limited';
  op: string;
  keys: string[];
}

/** Has the task replayed, even if it is about to be parked, because a permit is no longer reserved for it. */
export interface WokenEntry {
  type: 'woken';
}

/** Says how far `task.log` has written: through this many lines after the result whose `seq` is `after`. */
export interface PrintedEntry {
  type: 'printed';
  after: number;
  lines: number;
}

export type Entry =
  | AcceptedEntry
  | WorkingEntry
  | QuestionEntry
  | AnswerEntry
  | EndedEntry
  | ArtifactEntry
  | ChunkEntry
  | NotedEntry
  | ResultEntry
  | TimerEntry
  | AttemptEntry
  | HeldEntry
  | RecoveredEntry
  | CauseEntry
  | PausedEntry
  | ResumedEntry
  | InheritedEntry
  | TaggedEntry
  | LimitedEntry
  | WokenEntry
  | PrintedEntry
  | IncomingEntry
  | CallEntry
  | ExecutingEntry;

export type EntryType = Entry['type'];

/** An entry with its position in the log and its time. `seq` starts at 1 and has no gaps. */
export interface Logged<E extends Entry = Entry> {
  seq: number;
  at: number;
  entry: E;
}
