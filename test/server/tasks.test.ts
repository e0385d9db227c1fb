import { parts } from 'baton-a2a';
import { expect, test } from 'vitest';
import { serving } from '../support/agents.js';
import { call, rpc, userMessage } from '../support/rpc.js';

test('text, data and files come back as they were sent', async () => {
  const sent = [
    { text: 'nul \u0000, half \ud83d, 😀, \r\n, \u2028', metadata: JSON.parse('{"__proto__":{"a":1}}') },
    { text: '' },
    { data: { list: [1, null, { deep: false }] } },
    { data: null },
    { raw: 'AP8=', filename: '../a.bin', mediaType: 'application/x-anything' },
    { url: 'https://example.com/a.pdf' },
  ];
  const server = await serving((task) => parts(...task.message.parts));
  const { task } = await server.send(sent, { contextId: 'c\u0000' });
  expect(JSON.stringify(task.artifacts[0].parts)).toBe(JSON.stringify(sent));
  expect(task.history[0]).toMatchObject({ parts: sent, taskId: task.id, contextId: 'c\u0000' });
  expect(await server.get(task.id)).toEqual(task);
});

test('the agent sees the whole request', async () => {
  const { url } = await serving(({ caller, text, data, files, metadata, acceptedOutputModes, contextId }) => ({
    caller,
    text,
    data,
    files,
    metadata,
    acceptedOutputModes,
    contextId,
  }));
  const { task } = await call(url, 'SendMessage', {
    message: userMessage([{ text: 'a' }, { data: [1] }, { url: 'x:y' }, { text: 'b', data: null, raw: null }], {
      metadata: { b: 2 },
      taskId: '',
      contextId: null,
    }),
    metadata: { a: 1, b: 1 },
    configuration: { acceptedOutputModes: ['text/plain'] },
    futureField: true,
  });
  expect(task.artifacts[0].parts[0].data).toEqual({
    caller: { id: 'local' },
    text: 'a\nb',
    data: [1],
    files: [{ url: 'x:y' }],
    metadata: { a: 1, b: 2 },
    acceptedOutputModes: ['text/plain'],
    contextId: task.contextId,
  });
});

test('historyLength keeps the last messages, or none', async () => {
  const server = await serving(async (task) => void (await task.ask('Well?')));
  const { id } = (await server.send('go')).task;
  const { task } = await server.send('yes', { taskId: id }, { historyLength: 1 });
  expect(task.history).toMatchObject([{ parts: [{ text: 'yes' }] }]);
  expect((await call(server.url, 'GetTask', { id, historyLength: 2 })).history).toHaveLength(2);
  expect(await call(server.url, 'GetTask', { id, historyLength: 0 })).not.toHaveProperty('history');
});

test('ListTasks filters and pages', async () => {
  const server = await serving((task) => (task.text === 'ask' ? task.ask('?') : 'done'));
  const list = (params) => call(server.url, 'ListTasks', params);
  expect(await list({})).toEqual({ tasks: [], nextPageToken: '', pageSize: 50, totalSize: 0 });
  const tasks = [];
  for (const text of ['a', 'b', 'ask', 'c', 'd']) {
    tasks.unshift((await server.send(text, { contextId: text < 'b' ? 'x' : 'y' })).task);
    await expect.poll(Date.now).toBeGreaterThan(Date.parse(tasks[0].status.timestamp));
  }

  const pages = [await list({ pageSize: 2 })];
  while (pages.at(-1).nextPageToken) pages.push(await list({ pageSize: 2, pageToken: pages.at(-1).nextPageToken }));
  expect(pages.map(({ tasks, totalSize }) => [tasks.length, totalSize])).toEqual([
    [2, 5],
    [2, 5],
    [1, 5],
  ]);
  expect(pages.flatMap((page) => page.tasks)).toEqual(tasks.map((task) => ({ ...task, artifacts: undefined })));
  expect((await list({ contextId: 'x' })).totalSize).toBe(2);
  expect((await list({ status: 'TASK_STATE_INPUT_REQUIRED' })).tasks).toEqual([tasks[2]]);
  const recent = await list({ statusTimestampAfter: tasks[1].status.timestamp, includeArtifacts: true });
  expect(recent.tasks).toEqual(tasks.slice(0, 2));
});

test('each agent of a server has its own tasks, and the first answers at the root', async () => {
  const server = await serving([
    { name: 'first', run: () => 'one' },
    { name: 'Zoë 2', run: () => 'two' },
  ]);
  const [first, second] = server.agents;
  const params = { message: userMessage('go') };
  const { task } = await call(server.url, 'SendMessage', params);
  expect((await call(`${second.url}/`, 'SendMessage', params)).task.artifacts[0].parts).toEqual([{ text: 'two' }]);
  expect(await call(first.url, 'GetTask', { id: task.id })).toEqual(task);
  expect((await rpc(second.url, 'GetTask', { id: task.id })).error.code).toBe(-32001);
});

test("an agent's error goes to the log, and not to the caller", async () => {
  const fail = (request) => {
    throw new Error(`secret of ${request.text}`);
  };
  const server = await serving({
    reply: (request) => (request.text === 'reply' ? fail(request) : undefined),
    run: fail,
  });
  const responses = [await rpc(server.url, 'SendMessage', { message: userMessage('reply') }), await server.send('run')];
  expect(responses).toMatchObject([{ error: { code: -32603 } }, { task: { status: { state: 'TASK_STATE_FAILED' } } }]);
  expect(JSON.stringify(responses)).not.toContain('secret');
  expect(server.logged.map(({ err }) => err.message)).toEqual(['secret of reply', 'secret of run']);
});
