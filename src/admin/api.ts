/**
 * The results of the admin operations, each with the route below `/console/api/` at which the console's page reads it.
 * The page ships with the server, so this is not a public API. Times are in milliseconds. A `gist` is a short summary.
 */
import type { AgentCard } from '../protocol/card.js';
import type { Json, Message, Part, TaskState } from '../protocol/types.js';
import type { TokenTotal } from '../timeline/tokens.js';

/** The body of any response with an HTTP error status. */
export interface Problem {
  message: string;
}

/** `GET agents` */
export interface Agents {
  /** The store's path or URL, without its password. */
  store: string;
  /** The agents that this process serves, then those that only have tasks in the store. */
  agents: AgentRow[];
}

export interface AgentRow {
  name: string;
  /** Set if this process serves the agent. JSON-RPC is at `path`, on the console's own origin. */
  served?: { path: string; card: AgentCard; followUps?: boolean };
}

/** `GET overview?range=` */
export type Range = '15m' | '1h' | '24h' | '7d';

export interface Overview {
  now: number;
  /** Equal intervals, oldest first. `finished` counts every terminal state, and `failed` only failed and rejected. */
  buckets: { from: number; to: number; started: number; finished: number; failed: number }[];
  /** Unfinished tasks: waiting for a node, a slot or a turn, holding a slot, on a timer, a call, a signal or an approval, asking, and paused. */
  unfinished: { queued: number; running: number; sleeping: number; asking: number; paused: number };
  /** The largest groups of paused tasks. `why` is that of the group's newest task, and follows the word "paused". */
  pauses: { agent: string; tasks: number; newest: string; why: string }[];
  failingDeliveries: number;
  nodes: { id: string; expiresAt: number; tasks: number }[];
}

/** The query of `GET tasks`. `since` and `until` bound the time at which a task was opened. */
export interface TaskFilter {
  agent?: string;
  /** `asking` is input-required and auth-required together. */
  state?: TaskState | 'asking';
  context?: string;
  since?: number;
  until?: number;
  /** The `next` of the previous page. */
  page?: string;
}

/** `GET tasks`: 50 tasks to a page, newest first. */
export interface TaskPage {
  tasks: TaskRow[];
  next: string | null;
  /** How many tasks in the whole store are waiting for an answer, whatever the filter. */
  asking: number;
}

/** `GET task-rows?id=&id=`: those of the tasks that exist, newest first. */
export interface TaskRows {
  tasks: TaskRow[];
}

export interface TaskRow {
  id: string;
  agent: string;
  owner: string;
  contextId: string;
  correlationId: string;
  state: TaskState;
  paused: boolean;
  version: number;
  tags: Record<string, string>;
  retryOf: string | null;
  retriedAs: string | null;
  createdAt: number;
  statusAt: number;
  /** The start of the task's first message. */
  gist: string;
}

/** `GET tasks/:id` */
export interface TaskDetail extends TaskRow {
  /** The number of the task's last entry. The page reads more of the log when this rises. */
  seq: number;
  deadline: number | null;
  /** When a parked task next runs. */
  dueAt: number | null;
  node: string | null;
  /** The number of the entry that set the current status. */
  statusSeq: number;
  /** What the current status says, such as the open question or the reason for failing. */
  statusMessage?: MessageView;
  /** The `questionKey` of the open question, if there is one. */
  question?: string;
  /** The parts of `statusMessage` in A2A's form, without their files, for readers other than the page. */
  statusParts: Part[];
  /** The error that failed or paused the task, if its caller was not shown it. */
  cause?: ErrorView;
  /** The operations whose failure ended or paused the task. */
  failures: FailureView[];
  /** `why` follows the word "paused". */
  pause?: { since: number; why: string };
  /** The steps that were running at its node's last heartbeat, and have logged nothing since. */
  runningSteps: { op: string; title: string; startedAt: number }[];
  /** The tokens of its calls of models. */
  usage?: TokenTotal;
  artifacts: ArtifactView[];
  /** How many parts of the artifacts were left off the end. */
  moreParts?: number;
  /** The path at which the page can answer the task. It is set only if the page can act as the owner. */
  agentPath?: string;
}

export interface ErrorView {
  message: string;
  trace: string;
}

export interface FailureView {
  key: string;
  name: string;
  attempts: number;
  error?: ErrorView;
}

export interface ArtifactView {
  id: string;
  name?: string;
  description?: string;
  parts: PartView[];
}

/** `GET tasks/:id/messages?after=SEQ`: the later messages of the task's history, up to a limit. */
export interface MessagePage {
  rows: MessageView[];
  /** Pass this as `after` to get the next page. */
  through: number;
}

export interface MessageView {
  /** The entry that holds the message. */
  seq: number;
  at: number;
  role: Message['role'];
  parts: PartView[];
  /** How many parts were left off the end. */
  moreParts: number;
}

export interface PartView {
  /** A `link` is a part with a URL, which the console never fetches. It asks `files/:token` for a saved file. */
  kind: 'text' | 'data' | 'file' | 'link';
  mediaType: string;
  filename?: string;
  bytes: number;
  /** The start of text, of indented JSON or of a textual file, or a link's URL. */
  preview?: string;
  /** Whether the part is longer than its preview. */
  cut: boolean;
  /** Set for text that names no media type and no file, so it may be Markdown. */
  untyped?: boolean;
  /** A URL that gives the bytes in a sandbox, for an `img` or an `iframe`. It changes whenever they do. */
  content?: string;
  /** A URL that saves the bytes. */
  download?: string;
}

/** `GET approvals?cursor=`: the open approvals that the viewer may see, those of the oldest task first. */
export interface ApprovalPage {
  items: ApprovalId[];
  next: string | null;
}

/** An approval is known by the position of the entry that asked for it. */
export interface ApprovalId {
  taskId: string;
  seq: number;
}

/** `GET approvals/count`: how many approvals the viewer may decide. */
export interface ApprovalCount {
  count: number;
  /** Whether the counting stopped at its limit. */
  more: boolean;
}

/** `GET approvals/:taskId/:seq` */
export interface ApprovalView extends Pick<MessageView, 'at' | 'parts' | 'moreParts'> {
  agent: string;
  caller: string;
  key: string;
  scope: string;
  until: number | null;
  mayDecide: boolean;
  /** Why it is no longer open, as a sentence. */
  closed?: string | undefined;
}

/** `GET tasks/:id/log?after=SEQ`: a row for each later entry, up to a limit. */
export interface LogPage {
  rows: LogRow[];
  /** Pass this as `after` to get the next page. */
  through: number;
}

export interface LogRow {
  seq: number;
  at: number;
  kind:
    | 'status'
    | 'step'
    | 'attempt'
    | 'sleep'
    | 'question'
    | 'answer'
    | 'wait'
    | 'arrival'
    | 'artifact'
    | 'chunk'
    | 'call'
    | 'pause'
    | 'crash'
    | 'cause'
    | 'note';
  title: string;
  gist: string;
  failed?: true;
  /** The key of the entry's operation. A sleep, a question, a wait, a call or a pause lasts from its first row to its last. */
  op?: string;
  /** The key of the operation that waits for a limit. The wait lasts until that operation begins. */
  before?: string;
  /** Set if the row belongs to a call or a pause that continues after it. */
  pending?: true;
  /** When a step or an attempt began. */
  startedAt?: number;
  /** When a sleep ends, or the next attempt is due. */
  until?: number;
}

/** `GET tasks/:id/log/:seq`: the entry as it is stored. */
export type LogEntry = Json;

/** `GET runs/:correlationId`: the run as a sequence diagram. */
export interface RunDiagram {
  /** The run's tasks that are in this store. */
  tasks: TaskRow[];
  /** Whether the run has later tasks, which are left out with their arrows. */
  moreTasks?: boolean;
  /** The callers and agents, in the order of their first appearance. */
  parties: string[];
  arrows: Arrow[];
  /** How many arrows were left off the end. */
  more: number;
  /** The tokens of `tasks`. */
  usage?: TokenTotal;
  /** The state of the run as a whole, as `run-state.ts` decides it. */
  state: TaskState | 'paused';
  finished: boolean;
}

/** One line of the protocol log, as the diagram draws it. */
export interface Arrow {
  id: string;
  at: number;
  from: string;
  to: string;
  /**
   * The type of the line, as in docs/reference/protocol-log.md. An `arrival` is a signal, a decision or a follow-up, and
   * a `wait` is the start or the timeout of a wait for one, or for a turn.
   */
  type:
    | 'wait'
    | 'arrival'
    | 'task_submit'
    | 'task_ack'
    | 'task_status'
    | 'task_result'
    | 'task_reject'
    | 'timeout'
    | 'retry'
    | 'reroute';
  verb: string;
  gist: string;
  failed?: true;
  /** The task whose log the line comes from. */
  taskId: string;
}

/** `GET runs/:correlationId/arrows/:id`: the whole line of the protocol log. */
export type ArrowPayload = Json;

/** `GET deliveries`. `POST deliveries/retry` takes `{ taskId?, delivery?: { kind, id } }` and gives `{ retried }`. */
export interface Deliveries {
  /** The failing deliveries, the longest failing first, then those that are only waiting to be sent. */
  deliveries: DeliveryRow[];
  more: boolean;
  /** Whether no node is alive to send them. */
  noLiveNode: boolean;
}

export interface DeliveryRow {
  taskId: string;
  agent: string;
  kind: 'webhook' | 'kafka' | 'cancel';
  /** Tells it from the task's other deliveries of its kind. */
  id: string;
  /** The receiver's origin or topic. It never has a URL's path, which may be a secret. */
  receiver: string;
  status: 'waiting' | 'sending' | 'retrying' | 'given up';
  failures: number;
  since: number | null;
  lastError: string | null;
  nextTry: number | null;
  /** When an operator last asked for another try. */
  retriedAt: number | null;
}
