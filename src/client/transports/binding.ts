/** What the three bindings have in common: each carries a request of A2A 1.0 in its own form, and in either version. */
import type { AgentInterface } from '../../protocol/card.js';
import type { ListTasksRequest, PushConfig, SendMessageRequest } from '../../protocol/types.js';
import type { HttpRequest } from '../http/request.js';

/** The parameters of each operation, by its name in A2A 1.0. */
export interface Params {
  SendMessage: SendMessageRequest;
  SendStreamingMessage: SendMessageRequest;
  GetTask: { id: string; historyLength?: number | undefined };
  ListTasks: ListTasksRequest;
  CancelTask: { id: string };
  SubscribeToTask: { id: string };
  CreateTaskPushNotificationConfig: PushConfig & { taskId: string };
  GetTaskPushNotificationConfig: { taskId: string; id: string };
  ListTaskPushNotificationConfigs: { taskId: string; pageToken?: string | undefined };
  DeleteTaskPushNotificationConfig: { taskId: string; id: string };
  GetExtendedAgentCard: object;
}

export type Operation = keyof Params;

/** How a binding writes each operation. One that a version lacks has no entry. */
export type Encoders<Request> = { [Name in Operation]?: (params: Params[Name]) => Request };

export interface BindingOptions extends Pick<HttpRequest, 'headers' | 'query' | 'signal' | 'tls' | 'through'> {
  /** The interface to call, with the version to speak. */
  target: AgentInterface;
}

/** Makes one request, and yields its result, or each of its events, not yet decoded. It throws the agent's errors. */
export type Binding = <Name extends Operation>(
  operation: Name,
  params: Params[Name],
  options: BindingOptions,
) => AsyncGenerator<unknown, void>;

export function isStreaming(operation: Operation): boolean {
  return operation === 'SendStreamingMessage' || operation === 'SubscribeToTask';
}
