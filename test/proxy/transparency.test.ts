/** Plays each scenario against an agent and then through a proxy for it, and compares what the two callers get. */
import { describe, expect, test } from 'vitest';
import { call, collect, rpc, stream, userMessage } from '../support/rpc.js';
import { batonAgent, EXTENSION, PARTS, proxyFor, sdkAgent } from './scripted-agents.js';

const IDS_AND_TIMES = new Set(['id', 'taskId', 'contextId', 'messageId', 'timestamp']);

/** Leaves out ids, times, defaults, the metadata that Baton adds for its own use, and the fields that are then empty. */
function comparable(value) {
  return JSON.parse(JSON.stringify(value), (key, field) => {
    if (IDS_AND_TIMES.has(key) || key.startsWith('baton')) return undefined;
    if (field === false && (key === 'append' || key === 'lastChunk')) return undefined;
    return key === 'metadata' && Object.keys(field).length === 0 ? undefined : field;
  });
}

/** Servers may split text into parts as they like, so a stored artifact is compared with its plain text joined. */
function joined({ parts, ...artifact }) {
  const plain = parts.every((part) => Object.keys(part).join() === 'text');
  return { ...artifact, parts: plain ? [{ text: parts.map(({ text }) => text).join('') }] : parts };
}

/** The opening task and a bare "working" say nothing, and servers send them at different moments. */
const saysSomething = ({ task, statusUpdate }) =>
  !task && !(statusUpdate?.status.state === 'TASK_STATE_WORKING' && !statusUpdate.status.message);

async function stored(url, id) {
  const { status, artifacts = [] } = await call(url, 'GetTask', { id });
  return comparable({ status, artifacts: artifacts.map(joined) });
}

/** Streams a message until its task ends or asks. */
async function turn(url, params, init?) {
  const events = [];
  for await (const event of stream(url, 'SendStreamingMessage', params, init)) {
    events.push(event);
    if (event.statusUpdate?.status.state.endsWith('_REQUIRED')) break;
  }
  const { id } = events[0].task;
  return { id, seen: { events: comparable(events.filter(saysSomething)), task: await stored(url, id) } };
}

describe.for([
  ['the official SDK', sdkAgent],
  ['Baton', batonAgent],
])('an agent on %s', ([, startAgent]) => {
  /** `play` gets an agent of its own each time. Resolves to what it found, once that is the same both ways. */
  async function compare(play) {
    const [alone, behind] = [await startAgent(), await startAgent()];
    const direct = await play(alone.rpcUrl, alone);
    expect(await play((await proxyFor(behind)).url, behind)).toEqual(direct);
    expect(behind.received).toHaveLength(alone.received.length);
    return direct;
  }

  const scenarios = [
    ['artifacts', 'COMPLETED'],
    ['chunks', 'COMPLETED'],
    ['progress', 'COMPLETED'],
    ['complete', 'COMPLETED'],
    ['fail', 'FAILED'],
    ['fail silently', 'FAILED'],
    ['reject', 'REJECTED'],
    ...(startAgent === sdkAgent ? [['give up', 'CANCELED']] : []),
  ];

  test.for(scenarios)('"%s" gives the same events and the same task', async ([scenario, state]) => {
    const { task } = await compare(async (url) => (await turn(url, { message: userMessage(scenario) })).seen);
    expect(task.status.state).toBe(`TASK_STATE_${state}`);
  });

  test('a caller who does not stream gets the same task', async () => {
    const { artifacts } = await compare(async (url) => {
      const { task } = await call(url, 'SendMessage', { message: userMessage('artifacts') });
      return comparable({ status: task.status, artifacts: task.artifacts });
    });
    expect(artifacts[0]).toMatchObject({ name: 'report', parts: PARTS });
  });

  test.for([
    ['ask', 'INPUT_REQUIRED'],
    ['sign in', 'AUTH_REQUIRED'],
  ])('"%s" asks the same, and the answer arrives whole', async ([scenario, state]) => {
    const answer = [{ text: 'Red.' }, { data: { shade: 2 } }];
    const [asked, answered] = await compare(async (url) => {
      const { id, seen } = await turn(url, { message: userMessage(scenario) });
      const message = userMessage(answer, { taskId: id, metadata: { sure: true }, extensions: [EXTENSION] });
      const params = { message, configuration: { acceptedOutputModes: ['text/plain'] } };
      return [seen, (await turn(url, params, { headers: { 'a2a-extensions': EXTENSION } })).seen];
    });
    expect(asked.task.status.state).toBe(`TASK_STATE_${state}`);
    expect(answered.task.artifacts.at(-1).parts[0].data).toMatchObject({ parts: answer, metadata: { sure: true } });
  });

  test('auth-required ends with no answer, if the agent goes on', async () => {
    const [asked, { artifacts }] = await compare(async (url, agent) => {
      const { id, seen } = await turn(url, { message: userMessage('sign in elsewhere') });
      agent.release();
      await expect.poll(async () => (await stored(url, id)).status.state).toBe('TASK_STATE_COMPLETED');
      return [seen.events, await stored(url, id)];
    });
    expect(asked.at(-1).statusUpdate.status.state).toBe('TASK_STATE_AUTH_REQUIRED');
    expect(artifacts[0].parts).toEqual([{ text: 'Signed in.' }]);
  });

  test('a cancel reaches the agent', async () => {
    const states = await compare(async (url, agent) => {
      const events = stream(url, 'SendStreamingMessage', { message: userMessage('hold') });
      const { id } = (await events.next()).value.task;
      while (!(await events.next()).value.statusUpdate?.status.message);
      const { status } = await call(url, 'CancelTask', { id });
      const atAgent = async () => (await call(agent.rpcUrl, 'ListTasks', {})).tasks.map((task) => task.status.state);
      await expect.poll(atAgent).toEqual(['TASK_STATE_CANCELED']);
      return [status.state, (await collect(events)).at(-1).statusUpdate.status.state];
    });
    expect(states).toEqual(['TASK_STATE_CANCELED', 'TASK_STATE_CANCELED']);
  });

  test('the parts, skill, metadata, extensions and accepted modes reach the agent', async () => {
    const sent = [{ text: 'describe' }, ...PARTS.slice(1, 3)];
    const { task } = await compare(async (url) => {
      const params = {
        message: userMessage(sent, { metadata: { skill: 'rehearse', tone: { dry: true } }, extensions: [EXTENSION] }),
        metadata: { tenant: 'north' },
        configuration: { acceptedOutputModes: ['application/json'] },
      };
      return (await turn(url, params, { headers: { 'a2a-extensions': EXTENSION } })).seen;
    });
    expect(task.artifacts[0].parts[0].data).toEqual({
      parts: sent,
      used: [EXTENSION],
      metadata: { skill: 'rehearse', tone: { dry: true }, tenant: 'north' },
      modes: ['application/json'],
      extensions: [EXTENSION],
    });
  });

  test('a direct Message becomes a completed task that ends with it', async () => {
    const agent = await startAgent();
    const { message } = await call(agent.rpcUrl, 'SendMessage', { message: userMessage('message') });
    const { task } = await (await proxyFor(agent)).send('message');
    expect(message.parts).toEqual(PARTS);
    expect(comparable(task.status)).toEqual({ state: 'TASK_STATE_COMPLETED', message: comparable(message) });
  });
});

test("an error in place of a task fails the proxy's task with the agent's words", async () => {
  const error = { code: -32602, message: 'The region "mars" is not served.' };
  const refuse = (_request, response) => response.json({ jsonrpc: '2.0', id: 1, error });
  const agent = await sdkAgent({ refuse });
  expect(await rpc(agent.rpcUrl, 'SendMessage', { message: userMessage('describe') })).toMatchObject({ error });

  const { task } = await (await proxyFor(agent)).send('describe');
  expect(task.status.state).toMatch(/FAILED|REJECTED/);
  expect(task.status.message.parts[0].text).toContain(error.message);
});
