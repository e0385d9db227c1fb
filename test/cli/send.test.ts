import { expect } from 'vitest';
import { serving } from '../support/agents.js';
import { faultyProxy } from '../support/faulty-proxy.js';
import { fieldOf, jsonLines, agentMessage, scriptedAgent, taskIn, test, useSdkServers } from './harness.js';

const sdkServers = useSdkServers('1.0', '0.3');
const to = (version = '1.0') => ['-a', sdkServers[version].url];

test.for(['jsonrpc', 'rest', 'grpc'])('a result and an error are the same over %s', async (transport, { baton }) => {
  const via = [...to(), '--transport', 'smoke-signals', '--transport', transport];
  const { stdout, stderr } = await baton.run(['send', 'hello', 'there', ...via, '--debug']);
  expect(stdout).toMatch(/^Task: \S+\nContext: \S+\nState: completed\nArtifact: result\nText:\n {2}hello there\n\n$/);
  expect(stderr).toContain(`Using ${transport.replace('rest', 'http+json').toUpperCase()} in A2A 1.0`);
  expect(await baton.failure(['send', 'yes', '--task-id', 'none', ...via])).toMatchObject({
    exit: 1,
    code: 'TaskNotFoundError',
    a2aCode: -32001,
    hint: expect.stringContaining('--debug'),
  });
});

test('an agent of 0.3 is used with a warning, and 1.0 cannot be forced on it', async ({ baton }) => {
  const { code, stdout, stderr } = await baton.run(['send', 'ping', ...to('0.3'), '-o', 'json']);
  expect({ code, stderr }).toEqual({ code: 0, stderr: 'warning: The agent offers only A2A 0.3, so that is used.\n' });
  expect(JSON.parse(stdout).message).toMatchObject({ role: 'ROLE_AGENT', parts: [{ text: 'pong' }] });
  expect(await baton.failure(['send', 'ping', ...to('0.3'), '--a2a-version', '1.0'])).toMatchObject({
    exit: 1,
    code: 'VersionNotSupportedError',
  });
});

test('parts keep their order and media types', async ({ baton, workspace }) => {
  workspace.write('a.png', Buffer.from([0, 255]));
  workspace.write('windows.json', '\ufeff{\r\n  "n": 1\r\n}\r\n');
  const args = `--file a.png --text -v --data windows.json --data - --media-type application/geo+json --data [3]
    --file a.png --media-type image/x-own --file ${sdkServers['1.0'].url}/b.pdf --metadata {"k":[1]} --context-id c9`;
  const { task } = await baton.json(['send', 'first', ...args.split(/\s+/), ...to()], {}, '2');
  expect(task.artifacts[0].parts).toEqual([
    { text: 'first' },
    { raw: 'AP8=', filename: 'a.png', mediaType: 'image/png' },
    { text: '-v' },
    { data: { n: 1 } },
    { data: 2, mediaType: 'application/geo+json' },
    { data: [3] },
    { raw: 'AP8=', filename: 'a.png', mediaType: 'image/x-own' },
    { url: `${sdkServers['1.0'].url}/b.pdf`, mediaType: 'application/pdf' },
  ]);
  expect(sdkServers['1.0'].received.at(-1)).toMatchObject({ metadata: { k: [1] }, contextId: 'c9' });
});

test('every kind of part is shown, and none can pass for a field', async ({ baton }) => {
  const parts = [
    { text: 'a\n\nState: failed\n' },
    { data: { n: 1 } },
    { raw: 'AP8=', filename: 'x', mediaType: 'a/b' },
  ];
  const artifacts = [{ artifactId: 'a', name: 'r\nState: failed', parts }];
  const { url } = await scriptedAgent(() => ({ task: taskIn('COMPLETED', { artifacts }) }));
  expect((await baton.run(['send', 'go', '-a', url])).stdout.split('\n')).toEqual([
    ...['Task: t1', 'Context: c1', 'State: completed', 'Artifact: r\\nState: failed'],
    ...['Text:', '  a', '  ', '  State: failed', ''],
    ...['Data:', '  {', '    "n": 1', '  }', ''],
    ...['File: x', 'Media type: a/b', 'Size: 2 bytes', ''],
  ]);
});

test('a failed task exits 0, with a warning', async ({ baton }) => {
  expect(await baton.run(['send', 'fail', ...to()])).toEqual({
    code: 0,
    stdout: expect.stringContaining('State: failed\nText:\n  Out of ink.\n'),
    stderr: 'warning: The task ended as failed.\n',
  });
});

test("the printed command answers the question, whatever the task's id holds", async ({ baton }) => {
  const id = `-it's $(echo odd) "id"`;
  const { url } = await scriptedAgent(
    ({ params: { message } }) => ({ task: taskIn(message?.taskId === id ? 'COMPLETED' : 'INPUT_REQUIRED', { id }) }),
    { capabilities: {} },
  );
  const { code, stderr } = await baton.run(['send', 'go', '-a', url, '--bearer', 'hush-hush']);
  expect(code).toBe(0);
  expect(stderr).not.toContain('hush');
  expect(fieldOf((await baton.shell(stderr.split('\n')[1])).stdout, 'State')).toBe('completed');
});

test('--stream prints chunks as they come, each once across a reconnect, and ends with the state', async ({
  baton,
}) => {
  const server = sdkServers['1.0'];
  const proxy = await faultyProxy(server.url);
  const sending = baton.start(['send', 'hold', '--stream', '-a', proxy.url]);
  await sending.shows('State: working');
  const id = fieldOf(sending.stdout, 'Task');
  server.write(id, 'One, ');
  await sending.shows('One, ');
  proxy.cut();
  server.write(id, 'two.');
  await sending.shows('two.');
  server.finish(id);
  const { code, stdout } = await sending.ended;
  expect(code).toBe(0);
  expect(stdout).toMatch(/\nArtifact: result\nText:\n {2}One, two\.\n\nTask: \S+\nContext: \S+\nState: completed\n$/);
});

test('-o json --stream is JSON lines, from Baton and from an agent that cannot stream', async ({ baton }) => {
  for (const streaming of [true, false]) {
    const { url } = await serving({ run: () => 'Done.', card: { capabilities: { streaming } } });
    const events = jsonLines((await baton.run(['send', 'go', '--stream', '-o', 'json', '-a', url])).stdout);
    expect(events[0]).toHaveProperty('task.id');
    expect(JSON.stringify(events)).toContain('Done.');
    expect(Object.values(events.at(-1))[0].status.state).toBe('TASK_STATE_COMPLETED');
  }
});

test('--timeout exits 5, and names the task that goes on', async ({ baton }) => {
  const { url } = await scriptedAgent(
    ({ method }) => (method === 'GetTask' ? taskIn('WORKING') : { task: taskIn('WORKING') }),
    {
      capabilities: {},
    },
  );
  expect(await baton.failure(['send', 'go', '-a', url, '--timeout', '2s'])).toMatchObject({
    exit: 5,
    code: 'A2ACLI_ERR_TIMEOUT',
    hint: `The task, in context c1, was last working. Wait for it with: baton task get -a ${url} --wait t1`,
  });
});

test('a reply that is too large for an event still comes as a message', async ({ baton }) => {
  const text = 'x'.repeat(5 * 2 ** 20);
  const { url } = await serving({ reply: () => text, run() {} });
  expect((await baton.json(['send', 'go', '-a', url])).message.parts[0].text).toHaveLength(text.length);
});

test('a reader that leaves early causes no error', async ({ baton }) => {
  const { url } = await scriptedAgent(() => ({ message: agentMessage('line\n'.repeat(100_000)) }));
  expect(await baton.shell(`baton send go -a ${url} | head -n 1`)).toEqual({
    code: 0,
    stdout: 'Message: m1\n',
    stderr: '',
  });
});

test('send loads no server, store, schema or gRPC code', async ({ baton, workspace }) => {
  workspace.write(
    'hooks.mjs',
    `import { writeSync } from 'node:fs';
    export function load(url, context, next) { writeSync(2, url + '\\n'); return next(url, context); }`,
  );
  workspace.write('spy.mjs', `(await import('node:module')).register('./hooks.mjs', import.meta.url);`);
  const { code, stderr } = await baton.run(['send', 'ping', ...to()], { NODE_OPTIONS: '--import ./spy.mjs' });
  expect(code).toBe(0);
  expect(stderr).toContain('/dist/client/connect.js');
  expect(stderr).not.toMatch(
    /\/dist\/(store|agent|runtime|server)\/|node_modules\/(zod|fastify|jiti|pino|mime|@grpc)\//,
  );
});
