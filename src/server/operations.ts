/** What each A2A operation does, on wire JSON. A binding only carries these. */
import type { z } from 'zod';
import { chooseSkill, requestedSkill } from '../agent/skills.js';
import { invalidParams, ProtocolError } from '../protocol/errors.js';
import { check } from '../protocol/fields.js';
import { limitHistory } from '../protocol/fold.js';
import * as schemas from '../protocol/schemas.js';
import { isTerminal, stateName } from '../protocol/states.js';
import type { SendMessageRequest, SendMessageResponse, StreamResponse } from '../protocol/types.js';
import type { Sent } from '../runtime/follower.js';
import type { Call } from './admission.js';
import { mapEvents, taskEvents, type EventStream } from './event-stream.js';
import { checkMediaTypes } from './media-types.js';

export type Outcome = { result: unknown } | { events: EventStream<object> };

/** An operation, or its counterpart in A2A 0.3. */
export type Method = (params: unknown, call: Call) => Promise<Outcome>;
type Unary<Result> = (params: unknown, call: Call) => Promise<{ result: Result }>;
type Streaming = (params: unknown, call: Call) => Promise<{ events: EventStream }>;

export const OPERATIONS = {
  SendMessage: unary(schemas.sendMessageRequest, async (request, call): Promise<SendMessageResponse> => {
    const { returnImmediately, historyLength } = request.configuration ?? {};
    if (!returnImmediately) countAsStream(call);
    const sent = await send(request, call);
    if ('message' in sent) return sent;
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
    // In 0.3 every stream ends at a question, and a finished task is a stream of one event.
    if (call.version === '0.3') return taskEvents(follower, { untilQuestion: true });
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

  GetExtendedAgentCard: unary(schemas.emptyRequest, async (_, { site, served, caller, http }) => {
    const { card, extendedCard } = await site.cards.asSeenBy(http, served);
    const offered = card.capabilities.extendedAgentCard;
    if (offered && extendedCard) {
      site.settings.authenticator.require(caller);
      return extendedCard;
    }
    throw new ProtocolError(
      offered ? 'EXTENDED_AGENT_CARD_NOT_CONFIGURED' : 'UNSUPPORTED_OPERATION',
      'This agent has no extended card.',
    );
  }),
} satisfies Record<string, Method>;

/** An operation with other forms of its request and its result. */
export function translated<Result>(
  operation: Unary<Result>,
  read: (params: unknown) => unknown,
  write: (result: Result) => unknown,
): Method {
  return async (params, call) => ({ result: write((await operation(read(params), call)).result) });
}

/** The same for a stream. */
export function streamed(
  operation: Streaming,
  read: (params: unknown) => unknown,
  write: (event: StreamResponse) => object,
): Method {
  return async (params, call) => ({ events: mapEvents((await operation(read(params), call)).events, write) });
}

function unary<T, Result>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<Result>): Unary<Result> {
  return async (params, call) => ({ result: await handle(check(schema, params), call) });
}

function streaming<T>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<EventStream>): Streaming {
  return async (params, call) => {
    if (!call.served.card.capabilities.streaming) {
      throw new ProtocolError('UNSUPPORTED_OPERATION', 'This agent does not stream. Use SendMessage and GetTask.');
    }
    countAsStream(call);
    return { events: await handle(check(schema, params), call) };
  };
}

function push<T, Result>(schema: z.ZodType<T>, handle: (request: T, call: Call) => Promise<Result>): Unary<Result> {
  return async (params, call) => {
    checkPushOffered(call);
    return unary(schema, handle)(params, call);
  };
}

async function send(request: SendMessageRequest, call: Call): Promise<Sent> {
  if (request.configuration?.taskPushNotificationConfig) checkPushOffered(call);
  checkScopes(request, call);
  checkExtensions(call);
  checkMediaTypes(call.served, request);
  const sent = await call.runtime.send(call, request);
  if ('follower' in sent) call.onLeave(() => sent.follower.close());
  return sent;
}

function countAsStream({ site, who, onLeave }: Call): void {
  site.settings.limiter.openStream(who, onLeave);
}

/** An answer goes to a task that its owner was allowed to open. */
function checkScopes(request: SendMessageRequest, { site, agent, caller }: Call): void {
  const scopes = request.message.taskId ? undefined : chooseSkill(agent, requestedSkill(request))?.scopes;
  if (scopes?.length) site.settings.authenticator.require(caller, scopes);
}

function checkPushOffered({ served }: Call): void {
  if (served.card.capabilities.pushNotifications) return;
  throw new ProtocolError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'This agent sends no push notifications.');
}

function checkExtensions({ served, extensions }: Call): void {
  const missing = served.card.capabilities.extensions?.find(
    ({ uri, required }) => required && !extensions.includes(uri),
  );
  if (!missing) return;
  const message = `This agent requires an extension. Name it in the header A2A-Extensions: ${missing.uri}`;
  throw new ProtocolError('EXTENSION_SUPPORT_REQUIRED', message, { metadata: { extension: missing.uri } });
}
