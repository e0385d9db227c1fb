/**
 * One agent on each generation of the official SDK, over JSON-RPC, REST and gRPC. The text of a message, or of an
 * answer, says what it does:
 *
 *   ping   replies "pong" with a Message
 *   ask    adds the artifact `draft`, then asks "Which colour?"
 *   fail   fails with "Out of ink."
 *   hold   stays working, for the test to drive with `write` and `finish`
 *   other  completes with the message's parts as the artifact `result`
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { AgentCard, Message, StreamResponse } from '@a2a-js/sdk';
import * as core1 from '@a2a-js/sdk/server';
import * as express1 from '@a2a-js/sdk/server/express';
import * as grpc1 from '@a2a-js/sdk/server/grpc';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import * as core0 from 'a2a-sdk-0.3/server';
import * as express0 from 'a2a-sdk-0.3/server/express';
import * as grpc0 from 'a2a-sdk-0.3/server/grpc';
import express from 'express';
import { fromSdk, toSdk } from '../../src/protocol/sdk-shapes.js';

export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'];

const IDENTITY = {
  name: 'puppet',
  description: 'Does as it is told.',
  version: '1.0.0',
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
  skills: [{ id: 'obey', name: 'Obey', description: 'Obeys.', tags: ['test'] }],
};

/** How each generation spells the same things. */
const DIALECTS = {
  '1.0': {
    ...{ core: core1, http: express1, grpc: grpc1 },
    card: (urls, capabilities) => ({
      ...IDENTITY,
      capabilities: { ...capabilities, extendedAgentCard: true },
      supportedInterfaces: BINDINGS.map((name) => ({ url: urls[name], protocolBinding: name, protocolVersion: '1.0' })),
    }),
    inMemory: (card) => AgentCard.fromJSON(card),
    read: (message) => fromSdk(Message, message),
    state: (name) => `TASK_STATE_${name.toUpperCase().replace('-', '_')}`,
    part: (text) => ({ text }),
    role: { role: 'ROLE_AGENT' },
    event: (kind, value) => core1.AgentEvent[kind](toSdk(StreamResponse, { [kind]: value }).payload.value),
  },
  '0.3': {
    ...{ core: core0, http: express0, grpc: grpc0 },
    card: (urls, capabilities) => ({
      ...IDENTITY,
      capabilities,
      supportsAuthenticatedExtendedCard: true,
      protocolVersion: '0.3.0',
      url: urls.JSONRPC,
      preferredTransport: 'JSONRPC',
      additionalInterfaces: BINDINGS.slice(1).map((transport) => ({ url: urls[transport], transport })),
    }),
    inMemory: (card) => card,
    read: (message) => message,
    state: (name) => name,
    part: (text) => ({ kind: 'text', text }),
    role: { kind: 'message', role: 'agent' },
    event: (kind, value) => ({ kind: kind.replace('Update', '-update'), ...value }),
  },
};

function puppet(dialect, received, held) {
  const said = (text) => ({ ...dialect.role, messageId: randomUUID(), parts: [dialect.part(text)] });
  const status = (name, text?) => ({
    state: dialect.state(name),
    timestamp: new Date().toISOString(),
    message: text && said(text),
  });

  async function execute({ taskId, contextId, userMessage, task }, bus) {
    const message = dialect.read(userMessage);
    received.push(message);
    const publish = (kind, value) => bus.publish(dialect.event(kind, value));
    const moveTo = (name, text?) =>
      publish('statusUpdate', { taskId, contextId, status: status(name, text), final: name !== 'working' });
    const add = (artifactId, parts, append = false) =>
      publish('artifactUpdate', { taskId, contextId, artifact: { artifactId, name: artifactId, parts }, append });

    const order = message.parts[0].text;
    if (order === 'ping') return publish('message', { ...said('pong'), contextId });
    if (!task) publish('task', { id: taskId, contextId, status: status('submitted'), history: [message] });
    // 1.0 wants every stream to open with the task. Agents of 0.3 mostly go straight on.
    else if (dialect.core === core1) bus.publish(core1.AgentEvent.task(task));
    moveTo('working');

    if (order === 'fail') return moveTo('failed', 'Out of ink.');
    if (order === 'ask') {
      add('draft', [dialect.part('A draft.')]);
      return moveTo('input-required', 'Which colour?');
    }
    if (order === 'hold') {
      let pieces = 0;
      const write = (text) => add('result', [dialect.part(text)], pieces++ > 0);
      return moveTo(await new Promise((end) => held.set(taskId, { write, end })));
    }
    add('result', message.parts);
    moveTo('completed');
  }
  return { execute, cancelTask: async (id) => held.get(id).end('canceled') };
}

/** `version` is the protocol's: '1.0' runs on SDK 1.3, and '0.3' on SDK 0.3.14. Close it when done. */
export async function sdkServer(version, { streaming = true, pushNotifications = true } = {}) {
  const dialect = DIALECTS[version];
  const { core, http, grpc } = dialect;
  const app = express();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const grpcServer = new Server();
  const grpcPort = await promisify(grpcServer.bindAsync).call(
    grpcServer,
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );

  const url = `http://127.0.0.1:${listener.address().port}`;
  const urls = { JSONRPC: `${url}/rpc`, 'HTTP+JSON': `${url}/rest`, GRPC: `127.0.0.1:${grpcPort}` };
  const card = dialect.card(urls, { streaming, pushNotifications });
  const [received, held, store] = [[], new Map(), new core.InMemoryTaskStore()];
  const requestHandler = new core.DefaultRequestHandler(
    dialect.inMemory(card),
    store,
    puppet(dialect, received, held),
    undefined,
    new core.InMemoryPushNotificationStore(),
    // Push configs are kept, and nothing is posted to them.
    { send: async () => {} },
    async () => dialect.inMemory({ ...card, description: 'For friends.' }),
  );

  const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication };
  app.get('/.well-known/agent-card.json', (_request, response) => response.json(card));
  app.use('/rpc', http.jsonRpcHandler(options));
  app.use('/rest', http.restHandler(options));
  grpcServer.addService(grpc.A2AService, grpc.grpcService(options));

  return {
    url,
    card,
    store,
    /** Each message that reached the agent, in its own version's JSON. */
    received,
    /** Adds a piece to the artifact `result` of a held task. */
    write: (id, text) => held.get(id).write(text),
    finish: (id) => held.get(id).end('completed'),
    close() {
      grpcServer.forceShutdown();
      listener.close().closeAllConnections();
    },
  };
}
