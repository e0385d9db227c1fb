/** This folder calls other agents: it reads their cards, classifies failures, and follows a task across them. */
import { toParts, type Content } from '../protocol/content.js';
import type { SendMessageRequest, StreamResponse, Task } from '../protocol/types.js';
import { retryPolicy } from '../util/backoff.js';
import { optionalDuration } from '../util/duration.js';
import { newId } from '../util/ids.js';
import { throughJson } from '../util/json.js';
import { readCard, type ReadCard } from './cards/reader.js';
import { checkSigner, findCard, openTransport, type DiscoveryOptions, type FoundCard } from './discovery.js';
import { RemoteTaskFollower, type FollowerOptions } from './follow/follower.js';
import { withAckTimeout } from './follow/opening.js';
import { replyOf } from './reply.js';
import { retryTransient, type RetrySettings } from './retry.js';
import { ShownQuestions } from './shown-questions.js';
import { TimeLimit } from './time-limit.js';
import type { Client, ConnectOptions, RequestOptions, SendOptions, TaskEvents } from './types.js';

/** Under this option, a caller that wants only the result says how to follow the task. */
export const FOLLOWING = Symbol('following');
type Following = Pick<FollowerOptions, 'streaming' | 'resultOnly'>;
export type CommandOptions = SendOptions & { [FOLLOWING]?: Following };

/**
 * Reads an agent's card and returns a client for that agent. The client's requests fail with `CallFailed`.
 *
 * @param card - The agent's URL, the URL of its card, or the card itself.
 *
 * @example
 * ```ts
 * const agent = await connect('https://analyst.example.com', {
 *   auth: { type: 'bearer', token: { env: 'ANALYST_TOKEN' } },
 * });
 * const reply = await agent.send('Summarise the third quarter.');
 * console.log(reply.text);
 * ```
 */
export async function connect(card: string | URL | object, options: ConnectOptions = {}): Promise<Client> {
  return clientOf(await discover(card, options), options);
}

/** Finds the card, and retries transient failures. The CLI calls this apart from `clientOf`, to inspect the card. */
export function discover(card: string | URL | object, options: ConnectOptions): Promise<FoundCard> {
  return retryTransient(retrySettingsOf(options), options.signal, () => findCard(card, options));
}

/**
 * Builds the client for a card that has been found. `onExtended` gets each extended card before its signature is
 * checked, with the raw JSON that the signatures cover.
 */
export function clientOf(
  found: FoundCard,
  connectOptions: DiscoveryOptions,
  onExtended?: (read: ReadCard) => void,
): Client {
  const transport = openTransport(found, connectOptions);
  const retrySettings = retrySettingsOf(connectOptions);
  const questions = new ShownQuestions();

  function shown(task: Task): Task {
    questions.note(task);
    return task;
  }

  function withRetry<T>({ signal }: RequestOptions = {}, request: (signal?: AbortSignal) => Promise<T>): Promise<T> {
    return retryTransient(retrySettings, signal, () => request(signal));
  }

  function eventsOf(start: FollowerOptions['start'], options: CommandOptions): TaskEvents {
    const { streaming, resultOnly } = options[FOLLOWING] ?? { streaming: true };
    const follower = new RemoteTaskFollower(transport, {
      ...retrySettings,
      start,
      streaming: options.streaming !== false && streaming,
      resultOnly,
      signal: options.signal,
      throughQuestions: options.throughQuestions,
      timeout: optionalDuration(options.timeout, 'timeout'),
      ackTimeout: optionalDuration(options.ackTimeout, 'ackTimeout'),
      pollInterval: optionalDuration(options.pollInterval, 'pollInterval'),
    });
    const events = (async function* (): AsyncGenerator<StreamResponse, void> {
      const { view } = follower;
      for await (const event of follower.events()) {
        if (view.status && !('artifactUpdate' in event)) questions.note({ id: view.id, status: view.status });
        yield event;
      }
    })();
    return {
      [Symbol.asyncIterator]: () => events,
      get task() {
        return follower.view.task;
      },
      async result() {
        while (!(await events.next()).done);
        return replyOf(follower.view);
      },
    };
  }

  return {
    card: found.card,
    warnings: found.warnings,
    get interface() {
      return transport.target;
    },
    async send(content, options = {}) {
      const request = messageRequest(content, options, questions);
      if (!options.returnImmediately) {
        // Only a stream is sure to show all that the agent says. But the plain reply to an answer is the whole outcome,
        // and a REST server that lacks the route for streams cannot be told from a wrong address.
        const plain = options.taskId !== undefined || transport.target.protocolBinding === 'HTTP+JSON';
        const following: Following = { streaming: plain ? 'later' : true, resultOnly: true };
        return eventsOf(request, { ...options, [FOLLOWING]: following }).result();
      }
      request.configuration = { ...request.configuration, returnImmediately: true };
      const ackTimeout = optionalDuration(options.ackTimeout ?? options.timeout, 'ackTimeout');
      const response = await withRetry(options, (signal) =>
        withAckTimeout(new TimeLimit(signal), ackTimeout).during((limited) => transport.send(request, limited)),
      );
      if ('task' in response) questions.note(response.task);
      return replyOf(response);
    },
    stream: (content, options = {}) => eventsOf(messageRequest(content, options, questions), options),
    follow: (id, options = {}) => eventsOf(id, options),
    get: (id, options) =>
      withRetry(options, (signal) => transport.get({ id, historyLength: options?.historyLength }, signal)).then(shown),
    async list(filter, options) {
      const page = await withRetry(options, (signal) => transport.list({ ...filter }, signal));
      page.tasks.forEach(shown);
      return page;
    },
    cancel: (id, options) => withRetry(options, (signal) => transport.cancel(id, signal)),
    pushConfigs: {
      create: (taskId, config, options) =>
        withRetry(options, (signal) => transport.createPushConfig({ ...config, taskId }, signal)),
      get: (taskId, id, options) => withRetry(options, (signal) => transport.getPushConfig(taskId, id, signal)),
      list: (taskId, options) => withRetry(options, (signal) => transport.listPushConfigs(taskId, signal)),
      delete: (taskId, id, options) => withRetry(options, (signal) => transport.deletePushConfig(taskId, id, signal)),
    },
    extendedCard: (options) =>
      withRetry(options, async (signal) => {
        const extended = readCard(await transport.extendedCard(signal), new URL(transport.target.url));
        onExtended?.(extended);
        return (await checkSigner(extended, { ...connectOptions, signal })).card;
      }),
  };
}

function retrySettingsOf({ retry, onRetry }: ConnectOptions): RetrySettings {
  return { retry: retryPolicy({ attempts: 4, delay: 250, ...retry }), onRetry };
}

function messageRequest(content: Content, options: SendOptions, questions: ShownQuestions): SendMessageRequest {
  const {
    messageId = newId(),
    taskId,
    contextId,
    skill,
    referenceTaskIds,
    acceptedOutputModes,
    historyLength,
  } = options;
  let { metadata, inReplyTo } = options;
  if (skill !== undefined) metadata = { ...metadata, skill };
  if (taskId === undefined) {
    if (inReplyTo) throw new TypeError('inReplyTo needs a taskId. Without one, the answer would open a new task.');
  } else {
    if (inReplyTo === undefined && metadata?.inReplyTo === undefined)
      inReplyTo = questions.answeredBy(taskId, messageId);
    if (inReplyTo !== undefined) metadata = { ...metadata, inReplyTo };
  }
  return throughJson({
    message: { messageId, role: 'ROLE_USER', parts: toParts(content), taskId, contextId, metadata, referenceTaskIds },
    configuration: { acceptedOutputModes, historyLength, taskPushNotificationConfig: options.pushConfig },
  });
}
