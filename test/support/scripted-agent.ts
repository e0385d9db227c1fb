/** An agent that keeps its tasks in memory, and does exactly what a test tells it to. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { TaskFold } from '../../src/protocol/fold.js';

const IS_OPEN = /WORKING|SUBMITTED/;

/**
 * Starts the agent. `script(task, message)` is called with each message, once its task is working. `tls` has the
 * options of an HTTPS server.
 */
export async function scriptedAgent(script = (_task, _message) => {}, { tls }: { tls?: object } = {}) {
  const tasks = [];
  const requests = [];
  async function handle(request, response) {
    const send = (body) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return send(cardAt(url));
    const { id, method, params } = await json(request);
    requests.push({ method, params, headers: request.headers });
    const { message } = params;
    const taskId = message ? message.taskId : params.id;
    if (taskId === undefined) tasks.push(new ScriptedTask(tasks.length + 1, message));
    const task = taskId === undefined ? tasks.at(-1) : tasks.find((each) => each.id === taskId && !each.forgotten);
    if (!task) return send({ jsonrpc: '2.0', id, error: { code: -32001, message: 'Task not found.' } });
    if (message) task.take(message);
    if (method === 'CancelTask') task.status('CANCELED');
    if (/Stream|Subscribe/.test(method)) task.follow(id, response);
    else send({ jsonrpc: '2.0', id, result: message ? { task: task.fold.task } : task.fold.task });
    if (message) await script(task, message);
  }
  const server = tls ? createSecureServer(tls, handle) : createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  const requestsOf = (pattern) => requests.filter(({ method }) => pattern.test(method));
  return { url, tasks, requests, sends: () => requestsOf(/^Send/), cancels: () => requestsOf(/^Cancel/) };
}

class ScriptedTask {
  id = randomUUID();
  forgotten = false;
  streams = new Map();
  fold;

  /** `number` counts the agent's tasks from 1. */
  constructor(
    readonly number,
    { contextId = randomUUID() },
  ) {
    this.fold = new TaskFold({ id: this.id, contextId, status: { state: 'TASK_STATE_SUBMITTED' } });
  }

  get state() {
    return this.fold.task.status.state.replace('TASK_STATE_', '');
  }

  take(message) {
    this.status('WORKING');
    (this.fold.task.history ??= []).push(message);
  }

  follow(id, response) {
    this.streams.set(response.writeHead(200, { 'content-type': 'text/event-stream' }), id);
    write(response, id, { task: this.fold.task });
    if (!IS_OPEN.test(this.state)) this.hangUp();
  }

  status(state, text?) {
    const message = text && { messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] };
    this.emit('statusUpdate', { status: { state: `TASK_STATE_${state}`, message } });
    if (!IS_OPEN.test(state)) this.hangUp();
  }

  /** Adds text to the artifact of this name, or begins it. */
  chunk(name, text) {
    const append = this.fold.task.artifacts?.some(({ artifactId }) => artifactId === name);
    this.emit('artifactUpdate', { artifact: { artifactId: name, name, parts: [{ text }] }, append });
  }

  complete(text?) {
    if (text !== undefined) this.chunk('answer', text);
    this.status('COMPLETED');
  }

  /** Loses the task, as a restart would. */
  forget() {
    this.forgotten = true;
    this.hangUp();
  }

  emit(kind, fields) {
    const event = { [kind]: { taskId: this.id, contextId: this.fold.task.contextId, ...fields } };
    for (const [response, id] of this.streams) write(response, id, event);
    this.fold.apply(event);
  }

  hangUp() {
    for (const response of this.streams.keys()) response.end();
    this.streams.clear();
  }
}

function write(response, id, result) {
  response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
}

function cardAt(url) {
  return {
    name: 'scripted',
    description: 'Does as it is told.',
    version: '1',
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [],
  };
}
