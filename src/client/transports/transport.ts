import type {
  ListTasksRequest,
  ListTasksResponse,
  PushConfig,
  SendMessageRequest,
  SendMessageResponse,
  StreamResponse,
  Task,
} from '../../protocol/types.js';

/** The operations that it takes to give an agent a task and follow it, in wire JSON. Each method makes one attempt. */
export interface Peer {
  /** The agent's address for logs and messages. It holds no secret. */
  readonly endpoint: string;
  /** Whether the agent says that it can stream. */
  readonly streaming: boolean;
  /** Whether the agent speaks A2A 0.3. */
  readonly legacy?: boolean;
  send(request: SendMessageRequest, signal?: AbortSignal): Promise<SendMessageResponse>;
  stream(request: SendMessageRequest, signal?: AbortSignal): AsyncIterable<StreamResponse>;
  subscribe(id: string, signal?: AbortSignal): AsyncIterable<StreamResponse>;
  get(request: { id: string; historyLength?: number | undefined }, signal?: AbortSignal): Promise<Task>;
  cancel(id: string, signal?: AbortSignal): Promise<Task>;
}

/** Every operation of A2A. */
export interface Transport extends Peer {
  list(request: ListTasksRequest, signal?: AbortSignal): Promise<ListTasksResponse>;
  createPushConfig(config: PushConfig, signal?: AbortSignal): Promise<PushConfig>;
  getPushConfig(taskId: string, id: string, signal?: AbortSignal): Promise<PushConfig>;
  listPushConfigs(taskId: string, signal?: AbortSignal): Promise<PushConfig[]>;
  deletePushConfig(taskId: string, id: string, signal?: AbortSignal): Promise<void>;
  extendedCard(signal?: AbortSignal): Promise<unknown>;
}
