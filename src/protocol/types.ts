/** A2A 1.0 objects as they stand on the wire. Baton uses no other form, in its API or in its store. */

/** Any value that JSON can hold. */
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** Free-form fields on a protocol object. */
export type Metadata = Record<string, Json>;

/** Where a task is in its life. */
export type TaskState =
  /** Another agent's "I cannot tell". It neither ends a task nor asks. Baton's own tasks never have it. */
  | 'TASK_STATE_UNSPECIFIED'
  | 'TASK_STATE_SUBMITTED'
  | 'TASK_STATE_WORKING'
  | 'TASK_STATE_INPUT_REQUIRED'
  | 'TASK_STATE_AUTH_REQUIRED'
  | 'TASK_STATE_COMPLETED'
  | 'TASK_STATE_FAILED'
  | 'TASK_STATE_CANCELED'
  | 'TASK_STATE_REJECTED';

/** A piece of a message or an artifact. It has exactly one of `text`, `data`, `raw` (base64) and `url`. */
export interface Part {
  text?: string;
  data?: Json;
  raw?: string;
  url?: string;
  filename?: string;
  mediaType?: string;
  metadata?: Metadata;
}

/** One turn between a caller and an agent. */
export interface Message {
  messageId: string;
  role: 'ROLE_USER' | 'ROLE_AGENT';
  parts: Part[];
  contextId?: string;
  taskId?: string;
  metadata?: Metadata;
  extensions?: string[];
  referenceTaskIds?: string[];
}

/** Something that a task produced. */
export interface Artifact {
  artifactId: string;
  parts: Part[];
  name?: string;
  description?: string;
  metadata?: Metadata;
  extensions?: string[];
}

/** A task's state, with what the agent said about it. */
export interface TaskStatus {
  state: TaskState;
  message?: Message;
  timestamp?: string;
}

/** A unit of work, as its caller sees it. */
export interface Task {
  id: string;
  contextId: string;
  status: TaskStatus;
  artifacts?: Artifact[];
  history?: Message[];
  metadata?: Metadata;
}

/** A task has a new status. */
export interface TaskStatusUpdateEvent {
  taskId: string;
  contextId: string;
  status: TaskStatus;
  metadata?: Metadata;
}

/** A task has a new artifact or, with `append`, more of one. */
export interface TaskArtifactUpdateEvent {
  taskId: string;
  contextId: string;
  artifact: Artifact;
  append?: boolean;
  lastChunk?: boolean;
  metadata?: Metadata;
}

/** One event of a stream. */
export type StreamResponse =
  | { task: Task }
  | { message: Message }
  | { statusUpdate: TaskStatusUpdateEvent }
  | { artifactUpdate: TaskArtifactUpdateEvent };

/** A webhook: where to post a task's events. */
export interface PushConfig {
  url: string;
  id?: string;
  taskId?: string;
  /** Sent back in `X-A2A-Notification-Token`. */
  token?: string;
  /** Sent as `Authorization: SCHEME CREDENTIALS`. */
  authentication?: { scheme: string; credentials?: string };
}

export interface SendMessageRequest {
  message: Message;
  configuration?: {
    acceptedOutputModes?: string[];
    historyLength?: number;
    returnImmediately?: boolean;
    taskPushNotificationConfig?: PushConfig;
  };
  metadata?: Metadata;
}

export type SendMessageResponse = { task: Task } | { message: Message };

/** Which tasks to list. */
export interface ListTasksRequest {
  contextId?: string;
  status?: TaskState;
  pageSize?: number;
  pageToken?: string;
  historyLength?: number;
  statusTimestampAfter?: string;
  includeArtifacts?: boolean;
}

/** A page of tasks. `nextPageToken` is empty on the last. */
export interface ListTasksResponse {
  tasks: Task[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}
