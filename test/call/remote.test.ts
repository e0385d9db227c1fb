import Sqlite from 'better-sqlite3';
import { describe, expect } from 'vitest';
import { gate, serving } from '../support/agents.js';
import { faultyProxy } from '../support/faulty-proxy.js';
import { test } from '../support/process.js';
import { call, userMessage } from '../support/rpc.js';

const outcomeOf = (pending) =>
  pending.then(
    ({ text }) => ({ text }),
    ({ kind, reason }) => ({ kind, reason }),
  );
const resultOf = ({ task }) => task.artifacts[0].parts[0].data;
const tasksOf = async (server) => (await call(server.url, 'ListTasks', {})).tasks;
const statesOf = async (server) => (await tasksOf(server)).map(({ status }) => status.state);
const messagesTo = (proxy) => proxy.requests.filter(({ body }) => /"Send\w*Message"/.test(body));
const forever = () => new Promise(() => {});

/** A caller of `run`, which is served apart and reached through a proxy. */
async function pair(run, options = {}) {
  const remote = await serving(run);
  const proxy = await faultyProxy(remote.url);
  const caller = await serving((task) => outcomeOf(task.call(proxy.url, task.text, options)));
  return { remote, proxy, caller };
}

describe.each([true, false])('a call to a URL (streaming: %s)', (streaming) => {
  test('passes a question to its caller, and the answer back', async () => {
    const { caller } = await pair(async (task) => `${task.text} ${(await task.ask('Who?')).text}`, { streaming });
    const { task } = await caller.send('hello');
    expect(task.status).toMatchObject({ state: 'TASK_STATE_INPUT_REQUIRED', message: { parts: [{ text: 'Who?' }] } });
    expect(resultOf(await caller.send('world', { taskId: task.id }))).toEqual({ text: 'hello world' });
  });

  test('resends the same message when the acknowledgement is lost, which makes one task', async () => {
    const { remote, proxy, caller } = await pair((task) => task.text, { streaming, retry: { delay: 1 } });
    proxy.intercept = ({ method }) => (method === 'POST' && messagesTo(proxy).length === 1 ? 'lose' : undefined);
    expect(resultOf(await caller.send('once'))).toEqual({ text: 'once' });
    const [first, second] = messagesTo(proxy).map(({ body }) => JSON.parse(body).params.message);
    expect(second).toEqual(first);
    expect(await tasksOf(remote)).toHaveLength(1);
  });

  test('cancels the task that is acknowledged too late', async () => {
    const { remote, proxy, caller } = await pair((task) => task.step('hang', forever), { streaming, ackTimeout: 500 });
    const late = gate();
    proxy.intercept = ({ body }) => (/"Send/.test(body) ? late.opened : undefined);
    expect(resultOf(await caller.send('go'))).toEqual({ kind: 'timeout', reason: 'NO_ACKNOWLEDGEMENT' });
    late.open();
    await expect.poll(() => statesOf(remote)).toEqual(messagesTo(proxy).map(() => 'TASK_STATE_CANCELED'));
  });
});

test('re-attaches after a cut, and never resends', async () => {
  const finish = gate();
  const { proxy, caller } = await pair((task) => task.step('wait', () => finish.opened));
  const id = await caller.start('go');
  await expect.poll(() => entriesOf(caller, 'ack')).toHaveLength(1);
  proxy.cut();
  finish.open('after the cut');
  await expect.poll(() => caller.stateOf(id)).toBe('TASK_STATE_COMPLETED');
  expect(resultOf({ task: await caller.get(id) })).toEqual({ text: 'after the cut' });
  expect(messagesTo(proxy)).toHaveLength(1);
});

test('honours Retry-After, and fails as transient when its attempts are spent', async () => {
  const { proxy, caller } = await pair(() => 'never', { retry: { attempts: 2, delay: 1 } });
  proxy.refuse(429, { times: 9, retryAfter: 1 });
  expect(resultOf(await caller.send('go'))).toEqual({ kind: 'transient', reason: 'RATE_LIMITED' });
  expect(proxy.requests).toHaveLength(2);
  expect(proxy.requests[1].at - proxy.requests[0].at).toBeGreaterThanOrEqual(1000);
});

test('a cancel is passed on with its credentials, however often it must be tried, and the log holds none', async () => {
  const auth = { type: 'bearer', token: 'open-sesame' };
  const { remote, proxy, caller } = await pair((task) => task.step('hang', forever), { auth });
  const id = await caller.start('go');
  await expect.poll(() => entriesOf(caller, 'ack')).toHaveLength(1);
  proxy.refuse(503);
  await call(caller.url, 'CancelTask', { id });
  await expect.poll(() => statesOf(remote)).toEqual(['TASK_STATE_CANCELED']);
  const cancels = proxy.requests.filter(({ body }) => body.includes('CancelTask'));
  expect(cancels.map(({ headers }) => headers.authorization)).toEqual(['Bearer open-sesame', 'Bearer open-sesame']);
  expect(entriesOf(caller, '').join()).not.toContain('open-sesame');
});

test('a task that is cancelled before the acknowledgement still cancels what it opened', async () => {
  const { remote, proxy, caller } = await pair((task) => task.step('hang', forever));
  const late = gate();
  proxy.intercept = ({ body }) => (/"Send/.test(body) ? late.opened : undefined);
  const id = await caller.start('go');
  await expect.poll(() => messagesTo(proxy)).toHaveLength(1);
  await call(caller.url, 'CancelTask', { id });
  late.open();
  await expect.poll(() => statesOf(remote)).toEqual(['TASK_STATE_CANCELED']);
});

test('a caller that is killed re-attaches, and sends nothing twice', async ({ workspace }) => {
  const finish = gate();
  const remote = await serving((task) => task.step('wait', () => finish.opened));
  const proxy = await faultyProxy(remote.url);
  workspace.write(
    'caller.ts',
    `export default { name: 'caller', description: 'Calls.', run: async (task) => (await task.call('${proxy.url}', 'go')).text };`,
  );
  const first = await workspace.serve(['caller.ts']);
  const configuration = { returnImmediately: true };
  const { task } = await call(first.url, 'SendMessage', { message: userMessage('go'), configuration });
  await expect.poll(() => entriesOf({ db: workspace.path('.baton/baton.db') }, 'ack')).toHaveLength(1);
  await first.kill();

  const second = await workspace.serve(['caller.ts']);
  finish.open('survived');
  const artifacts = async () => (await call(second.url, 'GetTask', { id: task.id })).artifacts;
  await expect.poll(artifacts).toMatchObject([{ parts: [{ text: 'survived' }] }]);
  expect(messagesTo(proxy)).toHaveLength(1);
});

function entriesOf({ db }, event) {
  const file = new Sqlite(db, { readonly: true });
  const bodies = file.prepare('SELECT body FROM log').pluck().all();
  file.close();
  return bodies.filter((body) => !event || JSON.parse(body).event === event);
}
