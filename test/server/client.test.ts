import { connect, mount } from 'baton-a2a';
import { expect, onTestFinished, test } from 'vitest';
import { agentOf, latch, recordingLogger, serving } from '../support/agents.js';
import { scratchPath } from '../support/scratch.js';
import { adminServer } from './admin/harness.js';

const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    ({ name, kind, reason, code, status, message }) => ({ name, kind, reason, code, status, message }),
  );
const sleeper = (task) => task.sleep('1h');

test('under mount, with nothing listening, it sends, streams, answers, lists and cancels', async () => {
  const agent = agentOf(async (task) => {
    await task.stream('words', () => ['a', 'b']);
    return `Hello, ${(await task.ask('Who?')).text}, from ${task.caller.id}`;
  });
  const baton = await mount({
    agents: [agent],
    url: 'http://localhost:1/a2a',
    db: scratchPath('baton.db'),
    logger: recordingLogger(),
  });
  onTestFinished(() => baton.close());
  const client = baton.client('subject');
  expect(client.card.name).toBe('subject');

  const events = client.stream('Hi');
  const kinds = new Set();
  for await (const event of events) kinds.add(Object.keys(event)[0]);
  expect(kinds).toEqual(new Set(['task', 'statusUpdate', 'artifactUpdate']));
  expect((await client.send('Ada', { taskId: events.task.id })).text).toContain('Hello, Ada, from local');

  const { task } = await client.send('Hi', { returnImmediately: true });
  expect((await client.follow(task.id).result()).text).toBe('Who?');
  expect((await client.cancel(task.id)).status.state).toBe('TASK_STATE_CANCELED');
  expect((await client.list()).tasks).toHaveLength(2);
  expect(await client.pushConfigs.list(task.id)).toEqual([]);
});

test('its tasks and errors are those of a client on the wire', async () => {
  const server = await serving((task) => task.text);
  const [own, remote] = [server.client('subject'), await connect(server.url)];
  const { task } = await own.send('Hi');
  expect(await own.get(task.id)).toEqual(await remote.get(task.id));
  const deep = Array.from({ length: 100 }).reduce((inner) => ({ inner }), {});
  for (const request of [
    (client) => client.get('none'),
    (client) => client.cancel(task.id),
    (client) => client.list({ pageSize: -1 }),
    (client) => client.send('Again', { taskId: task.id }),
    (client) => client.send(deep),
    (client) => client.extendedCard(),
  ])
    expect(await failureOf(request(own))).toEqual(await failureOf(request(remote)));
  await expect(own.send('x'.repeat(2 ** 24))).rejects.toMatchObject({ reason: 'TOO_LARGE' });
});

test('on a public server, a named caller has its own tasks and scopes', async () => {
  const skills = [{ id: 'refund', description: 'Refunds.', scopes: ['refunds'], run: (task) => task.caller.id }];
  const server = await adminServer({ skills });
  const as = (caller) => server.client('subject', { caller });
  const { id } = await server.send('Go');
  expect((await as('key:ordinary').follow(id).result()).text).toBe('key:ordinary');
  await expect(server.client('subject').get(id)).rejects.toMatchObject({ reason: 'TASK_NOT_FOUND' });
  await expect(as('app:ada').send('Go')).rejects.toMatchObject({ reason: 'PERMISSION_DENIED', status: 403 });
  expect((await as({ id: 'app:ada', scopes: ['refunds'] }).send('Go')).text).toBe('app:ada');
  expect((await server.client('subject').send('Go')).text).toBe('local');
  for (const caller of [undefined, null, '', { id: 'a', scopes: 'refunds' }])
    expect(() => as(caller)).toThrow(TypeError);
  expect(() => server.client('other')).toThrow('This server has: subject.');
});

test('neither side can change the objects of the other', async () => {
  const held = latch();
  const server = await serving(async (task) => {
    await task.step('wait', () => held.opened);
    return { count: task.data.count++ };
  });
  const client = server.client('subject');
  const data = { count: 1 };
  const { task } = await client.send(data, { returnImmediately: true });
  data.count = task.history[0].parts[0].data.count = 10;
  client.card.capabilities.streaming = false;
  held.open();
  expect((await client.follow(task.id).result()).data).toEqual({ count: 1 });
  expect([data.count, server.client('subject').card.capabilities.streaming]).toEqual([10, true]);
});

test('a stream that is left, aborted or timed out is closed, and its task goes on', async () => {
  const server = await serving(sleeper, { metrics: { port: 0 } });
  const open = async () => /^baton_open_requests (.*)/m.exec(await (await fetch(server.metricsUrl)).text())[1];
  const client = server.client('subject');
  const events = client.stream('Go');
  for await (const event of events) {
    expect([event.task.id, await open()]).toEqual([events.task.id, '1']);
    break;
  }
  await expect.poll(open).toBe('0');

  const { id } = events.task;
  const controller = new AbortController();
  const waiting = client.follow(id, { signal: controller.signal }).result();
  await expect.poll(open).toBe('1');
  controller.abort(new Error('Enough'));
  await expect(waiting).rejects.toThrow('Enough');
  await expect(client.send('Go', { timeout: 20 })).rejects.toMatchObject({ reason: 'TIMEOUT' });
  await expect.poll(open).toBe('0');
  expect(await server.stateOf(id)).toBe('TASK_STATE_WORKING');
});

test('closing the server fails each wait and each later request', async () => {
  const server = await serving(sleeper);
  const client = server.client('subject');
  const waits = [client.send('Go'), client.stream('Go').result(), client.send('Go', { streaming: false })].map(
    failureOf,
  );
  await expect.poll(async () => (await client.list()).tasks).toHaveLength(3);
  await server.close();
  for (const failure of await Promise.all([...waits, failureOf(client.list())]))
    expect(failure).toMatchObject({ name: 'CallFailed', kind: 'semantic', reason: 'SERVER_CLOSED' });
});
