/** What each A2A operation does, on wire JSON. A binding only carries these. */
import type { z } from 'zod';
import { invalidParams, ProtocolError } from '../protocol/errors.js';
import { check } from '../protocol/fields.js';
import { limitHistory } from '../protocol/fold.js';
import * as schemas from '../protocol/schemas.js';
import { isTerminal, stateName } from '../protocol/states.js';
import type { SendMessageRequest } from '../protocol/types.js';
import type { Sent } from '../runtime/follower.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Caller } from '../store/entries.js';
import type { ServedAgent } from './card.js';
import { taskEvents, type EventStream } from './event-stream.js';
import { checkMediaTypes } from './media-types.js';

/** One request, whatever carried it. */
export interface Call extends ServedAgent {
  runtime: Runtime;
  caller: Caller;
  /** Calls back when the caller has gone, or has had its answer. */
  onLeave: (callback: () => void) => void;
}

export type Outcome = { result: object } | { events: EventStream };

export type Operation = (params: unknown, call: Call) => Promise<Outcome>;

export const OPERATIONS = {
  SendMessage: unary(schemas.sendMessageRequest, async (request, call) => {
    const sent = await send(request, call);
    if ('message' in sent) return sent;
    const { returnImmediately, historyLength } = request.configuration ?? {};
    const { follower } = sent;
    if (returnImmediately) follower.close();
    return { task: limitHistory(returnImmediately ? follower.task : await follower.settled(), historyLength) };
  }),

  SendStreamingMessage: streaming(schemas.sendMessageRequest, async (request, call) => {
    const sent = await send(request, call);
    if ('message' in sent) return [[sent]];
    return taskEvents(sent.follower, { historyLength: request.configuration?.historyLength, untilQuestion: true });
  }),

  GetTask: unary(schemas.getTaskRequest, async ({ id, historyLength }, call) =>
    limitHistory(await call.runtime.get(call, id), historyLength),
  ),

  ListTasks: unary(schemas.listTasksRequest, (request, call) => call.runtime.list(call, request)),

  CancelTask: unary(schemas.taskRequest, ({ id }, call) => call.runtime.cancel(call, id)),

  SubscribeToTask: streaming(schemas.taskRequest, async ({ id }, call) => {
    const follower = await call.runtime.follow(call, id);
    call.onLeave(() => follower.close());
    const { state } = follower.task.status;
    if (!isTerminal(state)) return taskEvents(follower);
    throw new ProtocolError('UNSUPPORTED_OPERATION', `The task has ended as ${stateName(state)}. Use GetTask.`, {
      metadata: { taskId: id },
    });
  }),

  CreateTaskPushNotificationConfig: push(schemas.createPushConfigRequest, (config, call) =>
    call.runtime.addWebhook(call, config.taskId, config),
  ),

  GetTaskPushNotificationConfig: push(schemas.pushConfigRequest, async ({ taskId, id }, call) => {
    const config = (await call.runtime.webhooks(call, taskId)).find((each) => each.id === id);
    if (config) return config;
    throw new ProtocolError('TASK_NOT_FOUND', 'The task has no push config with that id.', { metadata: { taskId } });
  }),

  ListTaskPushNotificationConfigs: push(schemas.listPushConfigsRequest, async (request, call) => {
    const all = await call.runtime.webhooks(call, request.taskId);
    const start = request.pageToken === undefined ? 0 : all.findIndex(({ id }) => id === request.pageToken);
    if (start < 0)
      throw invalidParams({ field: 'pageToken', description: 'must be the nextPageToken of an earlier page' });
    const end = start + (request.pageSize || all.length);
    return { configs: all.slice(start, end), nextPageToken: all[end]?.id ?? '' };
  }),

  DeleteTaskPushNotificationConfig: push(schemas.pushConfigRequest, async ({ taskId, id }, call) => {
    await call.runtime.removeWebhook(call, taskId, id);
    return {};
  }),

  GetExtendedAgentCard: unary(schemas.emptyRequest, (_, { card }) => {
    const reason = card.capabilities.extendedAgentCard ? 'EXTENDED_AGENT_CARD_NOT_CONFIGURED' : 'UNSUPPORTED_OPERATION';
    throw new ProtocolError(reason, 'This agent has no extended card.');
  }),
} satisfies Record<string, Operation>;

export function findOperation(name: string): Operation | undefined {
  return Object.hasOwn(OPERATIONS, name) ? OPERATIONS[name as keyof typeof OPERATIONS] : undefined;
}

function unary<T>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<object>): Operation {
  return async (params, call) => ({ result: await handle(check(schema, params), call) });
}

function streaming<T>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<EventStream>): Operation {
  return async (params, call) => {
    if (!call.card.capabilities.streaming) {
      throw new ProtocolError('UNSUPPORTED_OPERATION', 'This agent does not stream. Use SendMessage and GetTask.');
    }
    return { events: await handle(check(schema, params), call) };
  };
}

function push<T>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<object>): Operation {
  return async (params, call) => {
    checkPushOffered(call);
    return unary(schema, handle)(params, call);
  };
}

async function send(request: SendMessageRequest, call: Call): Promise<Sent> {
  if (request.configuration?.taskPushNotificationConfig) checkPushOffered(call);
  checkMediaTypes(call, request);
  const sent = await call.runtime.send(call, request);
  if ('follower' in sent) call.onLeave(() => sent.follower.close());
  return sent;
}

function checkPushOffered({ card }: Call): void {
  if (card.capabilities.pushNotifications) return;
  throw new ProtocolError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'This agent sends no push notifications.');
}
