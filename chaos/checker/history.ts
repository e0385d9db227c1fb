/**
 * This folder judges a round from the outside. It shares no code with Baton, so it has its own wire types and its own
 * fold of events. A history is all that it is given. Times are milliseconds on the one machine's clock.
 */

export interface Part {
  text?: string;
  data?: unknown;
}

export interface Message {
  role?: string;
  parts: Part[];
}

export interface Status {
  state: string;
  timestamp: string;
  message?: Message;
}

export interface Artifact {
  artifactId: string;
  parts: Part[];
}

export interface Task {
  id: string;
  status: Status;
  artifacts?: Artifact[];
  history?: Message[];
}

/** Has exactly one of its fields. */
export interface Event {
  task?: Task;
  message?: Message;
  statusUpdate?: { status: Status };
  artifactUpdate?: { artifact: Artifact; append?: boolean; lastChunk?: boolean };
}

export type Operation =
  { kind: 'step' | 'sleep'; ms: number } | { kind: 'stream'; ms: number; chunks: number } | { kind: 'ask' };

/** The data of a message. No two messages have the same label. */
export interface Order {
  label: string;
  /** For the worker: what to do. */
  plan?: Operation[];
  /** For the workflow: what to send to the worker, by the id of the step. */
  parts?: Record<string, Order>;
}

/** One response, or one stream. Its first event is the task. */
export interface View {
  events: Event[];
  /** Only for a stream: whether the server ended it, or it broke off. */
  stream?: 'ended' | 'cut';
}

/** What one caller did about one message, one request after another. */
export interface Errand {
  order: Order;
  sentAt: number;
  webhook: boolean;
  /** How many times the opening message was acknowledged. */
  acknowledged: number;
  views: View[];
  cancel?: 'sent' | 'too late';
  /** Errors other than "try again". */
  refusals: { method: string; code: number; message: string }[];
  /** False if the caller was still waiting when the round ended. */
  finished: boolean;
}

/** `began` is written by a step's body. `returned` is written by the code that was handed the step's result. */
export interface Effect {
  kind: 'began' | 'returned';
  task: string;
  /** The step's place in the plan. */
  step: number;
  /** New each time the body runs, and its result. */
  token: string;
  key?: string;
  process: string;
  at: number;
}

/** A time in which a process may have lost its claims. An outage of the store is no one process's. */
export interface Gap {
  kind: 'kill' | 'freeze' | 'lapse' | 'outage';
  process?: string;
  from: number;
  to: number;
}

/** A webhook's post or a Kafka record. A repeat has the same id. */
export interface Delivery {
  id: string;
  event: Event;
}

export interface History {
  errands: Errand[];
  /** Every task that the servers list at the end. */
  tasks: Task[];
  /** In the order of their one file, to which all processes append. */
  effects: Effect[];
  gaps: Gap[];
  /** By the label of the message, in order of arrival. */
  webhooks: Map<string, Delivery[]>;
  /** By key, in order of offset, with `ce_seq` as the id. Undefined without Kafka. */
  topic?: Map<string, Delivery[]> | undefined;
  /** Processes that ended though nobody killed them. */
  crashes: string[];
}
