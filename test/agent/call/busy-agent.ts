import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

/**
 * An agent that refuses a message unless `admits(agent, { text, headers })`. It acknowledges at once and then does `work`, or
 * with `blocking` says nothing until that is done. Its fields may be changed while it runs.
 */
export async function busyAgent(options = {}) {
  const agent = {
    admits: ({ open }) => open < 5,
    work: () => delay(10),
    status: 429,
    headers: {},
    blocking: false,
    ...options,
    url: '',
    open: 0,
    peak: 0,
    accepted: [],
    refused: [],
  };
  const server = createServer(async (request, response) => {
    const send = (body) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return send(card(agent));
    const { id, method, params } = await json(request);
    const reply = (result) => ({ jsonrpc: '2.0', id, result });
    const task = (state) => reply({ task: { id: params.message.messageId, contextId: 'c', status: { state } } });
    if (!method.startsWith('Send')) return send({ jsonrpc: '2.0', id, error: { code: -32001, message: 'Gone.' } });
    const { text } = params.message.parts[0];
    const verdict = agent.admits(agent, { text, headers: request.headers });
    if (!(verdict instanceof Promise ? await verdict : verdict)) {
      agent.refused.push(text);
      return response.writeHead(agent.status, agent.headers).end();
    }
    agent.accepted.push(text);
    agent.peak = Math.max(agent.peak, ++agent.open);
    if (!agent.blocking) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`data: ${JSON.stringify(task('TASK_STATE_WORKING'))}\n\n`);
    }
    await agent.work(text);
    agent.open--;
    if (agent.blocking) send(task('TASK_STATE_COMPLETED'));
    else response.end(`data: ${JSON.stringify(task('TASK_STATE_COMPLETED'))}\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  agent.url = `http://127.0.0.1:${server.address().port}`;
  return agent;
}

function card({ url, blocking }) {
  return {
    name: 'busy',
    description: 'Refuses.',
    version: '1',
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: !blocking },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [],
  };
}
