/** The JSON-RPC binding. */
import { legacyMessage } from '../../protocol/legacy.js';
import type { SendMessageRequest } from '../../protocol/types.js';
import { isStreaming, type Binding, type Encoders } from './binding.js';
import { httpReplies } from './http-replies.js';
import { encode, legacyConfiguration, legacyPushConfig } from './requests.js';

const CONFIG = 'tasks/pushNotificationConfig';

const LEGACY_METHODS: Encoders<[method: string, params?: object]> = {
  SendMessage: (request) => ['message/send', legacySend(request)],
  SendStreamingMessage: (request) => ['message/stream', legacySend(request)],
  GetTask: (params) => ['tasks/get', params],
  CancelTask: (params) => ['tasks/cancel', params],
  SubscribeToTask: (params) => ['tasks/resubscribe', params],
  CreateTaskPushNotificationConfig: (config) => [
    `${CONFIG}/set`,
    { taskId: config.taskId, pushNotificationConfig: legacyPushConfig(config) },
  ],
  GetTaskPushNotificationConfig: ({ taskId, id }) => [
    `${CONFIG}/get`,
    { id: taskId, pushNotificationConfigId: id || undefined },
  ],
  ListTaskPushNotificationConfigs: ({ taskId }) => [`${CONFIG}/list`, { id: taskId }],
  DeleteTaskPushNotificationConfig: ({ taskId, id }) => [
    `${CONFIG}/delete`,
    { id: taskId, pushNotificationConfigId: id },
  ],
  GetExtendedAgentCard: () => ['agent/getAuthenticatedExtendedCard'],
};

let lastId = 0;

/** The id of a response is not checked. HTTP pairs it with its request, and some agents send null or a string. */
export const jsonRpc: Binding = (operation, given, { target, headers, ...options }) => {
  const [method, params] =
    target.protocolVersion === '0.3'
      ? encode(LEGACY_METHODS, operation, given)
      : [operation, { tenant: target.tenant, ...given }];
  const accept = isStreaming(operation) ? 'text/event-stream' : 'application/json';
  return httpReplies(new URL(target.url), {
    method: 'POST',
    ...options,
    headers: Object.assign({}, headers, { 'content-type': 'application/json', accept }),
    body: JSON.stringify({ jsonrpc: '2.0', method, params, id: ++lastId }),
  });
};

function legacySend(request: SendMessageRequest): object {
  const configuration = legacyConfiguration(request, 'pushNotificationConfig');
  return { message: legacyMessage(request.message), configuration, metadata: request.metadata };
}
