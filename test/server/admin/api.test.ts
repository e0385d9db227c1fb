/** The console's API, tested against a real server. */
import { createServer } from 'node:http';
import { data, file, parts, text } from 'baton-a2a';
import { expect, onTestFinished, test } from 'vitest';
import { agentOf, latch, serving } from '../../support/agents.js';
import { post } from '../../support/rpc.js';

async function consoleOn(definitions, options?) {
  const server = await serving(definitions, options);
  const get = async (path) => (await fetch(`${server.consoleUrl}api/${path}`)).json();
  return { ...server, api: get, status: async (path) => (await fetch(`${server.consoleUrl}api/${path}`)).status };
}

test('agents are those that are served, with their cards, then those that only the store knows', async () => {
  const earlier = await serving({ name: 'retired', run: () => 'ok' });
  const { task } = await earlier.send('hi');
  await earlier.close();
  const { api } = await consoleOn(() => 'ok', { db: earlier.db });
  expect(await api('agents')).toEqual({
    store: earlier.db,
    agents: [
      { name: 'subject', served: { path: '/agents/subject', card: expect.objectContaining({ name: 'subject' }) } },
      { name: 'retired' },
    ],
  });
  expect(await api(`tasks/${task.id}`)).not.toHaveProperty('agentPath');
});

test('the list is filtered and paged, and the overview counts the same tasks', async () => {
  const { api, send } = await consoleOn(async (task) => {
    if (task.text === 'fail') throw new Error('No.');
    if (task.text === 'ask') await task.ask('Well?');
  });
  const asking = (await send('ask', { contextId: 'a & b' })).task.id;
  await send('fail');
  await Promise.all(Array.from({ length: 50 }, () => send('x'.repeat(1000))));

  const first = await api('tasks?agent=&state=');
  expect(first).toMatchObject({ tasks: Array(50).fill({ gist: `${'x'.repeat(200)}…` }), asking: 1 });
  expect(await api(`tasks?page=${first.next}`)).toMatchObject({
    tasks: [{ gist: 'fail' }, { id: asking }],
    next: null,
  });
  for (const query of ['state=asking', 'context=a+%26+b&agent=subject'])
    expect((await api(`tasks?${query}`)).tasks).toMatchObject([{ id: asking, owner: 'local' }]);
  for (const query of ['agent=other', 'until=1', `since=${Date.now() + 1}`])
    expect((await api(`tasks?${query}`)).tasks).toEqual([]);

  for (const range of ['15m', '1h', '24h', '7d', '1h']) {
    const { buckets, unfinished, nodes, now } = await api(`overview?range=${range}`);
    const total = (key) => buckets.reduce((sum, bucket) => sum + bucket[key], 0);
    expect(['started', 'finished', 'failed'].map(total)).toEqual([52, 51, 1]);
    expect(buckets.at(-1).to).toBeGreaterThan(now);
    expect(unfinished).toEqual({ queued: 0, running: 0, sleeping: 0, asking: 1, paused: 0 });
    expect(nodes).toHaveLength(1);
  }
});

test("a task's log shows attempts, sleeps, questions and the cause of its failure", async () => {
  const { api, send } = await consoleOn(async (task) => {
    const flaky = ({ attempt }) => (attempt === 1 ? Promise.reject(new Error('Busy.')) : 7);
    await task.step('fetch', flaky, { retry: { attempts: 2, delay: 1 } });
    await task.sleep(1);
    await task.ask('Go on?');
    throw new RangeError('Too far.');
  });
  const { id } = (await send('go')).task;
  expect(await api(`tasks/${id}`)).toMatchObject({ statusParts: [{ text: 'Go on?' }], agentPath: '/agents/subject' });
  await send('yes', { taskId: id });

  const detail = await api(`tasks/${id}`);
  expect(detail.cause).toEqual({ message: 'Too far.', trace: expect.stringMatching(/^RangeError: Too far\.\n +at /) });
  const { rows, through } = await api(`tasks/${id}/log`);
  expect(rows).toHaveLength(detail.seq);
  const time = expect.any(Number);
  expect(rows.filter(({ title }) => title !== 'working')).toMatchObject([
    { kind: 'status', title: 'submitted', gist: 'go' },
    { kind: 'attempt', title: 'fetch, attempt 1', gist: 'Busy.', failed: true, startedAt: time, until: time },
    { kind: 'step', title: 'fetch, attempt 2', gist: '7', startedAt: time },
    { kind: 'sleep', op: 'sleep#1', until: time },
    { kind: 'sleep', op: 'sleep#1' },
    { kind: 'question', gist: 'Go on?', op: 'ask#1' },
    { kind: 'answer', gist: 'yes', op: 'ask#1' },
    { kind: 'cause', title: 'RangeError', gist: 'Too far.' },
    { kind: 'status', title: 'failed', failed: true },
  ]);
  expect(await api(`tasks/${id}/log?after=${through}`)).toEqual({ rows: [], through });
  expect(await api(`tasks/${id}/log/1`)).toMatchObject({ type: 'accepted', message: { parts: [{ text: 'go' }] } });
});

test('a long log comes in pages, and a growing artifact in a preview', async () => {
  const half = latch();
  const { api, start, stateOf, url } = await consoleOn(async (task) => {
    await task.stream('words', async function* () {
      yield 'first ';
      await half.opened;
      for (let index = 0; index < 2500; index++) yield '0123456789';
    });
  });
  const id = await start('go');
  const part = async () => (await api(`tasks/${id}`)).artifacts[0]?.parts[0];
  await expect.poll(part).toMatchObject({ preview: 'first ', cut: false });
  half.open();
  await expect.poll(() => stateOf(id)).toBe('TASK_STATE_COMPLETED');
  const whole = `first ${'0123456789'.repeat(2500)}`;
  const [view] = await Promise.all([part(), part()]);
  expect(view).toMatchObject({ preview: whole.slice(0, 20_000), cut: true, bytes: whole.length });
  expect(await (await fetch(url + view.content)).text()).toBe(whole);

  const { seq } = await api(`tasks/${id}`);
  const pages = await Promise.all([0, 1000, 2000].map((after) => api(`tasks/${id}/log?after=${after}`)));
  expect(pages.map(({ through }) => through)).toEqual([1000, 2000, seq]);
  expect(pages.flatMap(({ rows }) => rows.map((row) => row.seq))).toEqual(Array.from({ length: seq }, (_, n) => n + 1));
});

test('each part is described by its kind, and served under a safe type and name', async () => {
  const bytes = Buffer.from('alert(1)');
  const { api, send, url, status } = await consoleOn(() =>
    parts(
      text('<b>', { mediaType: 'Text/HTML; charset=utf-7' }),
      data({ a: 1 }),
      file({ bytes, mediaType: 'image/svg+xml' }),
      file({ bytes, mediaType: 'text/javascript' }),
      text('a{}', { filename: 'a.css' }),
      file({ bytes, mediaType: 'text/html\r\nx: y', filename: '../"é\r\n\ud800.pdf' }),
      file({ url: 'https://files.example/a.png' }),
    ),
  );
  const { id } = (await send('go')).task;
  const views = (await api(`tasks/${id}`)).artifacts[0].parts;
  expect(views).toMatchObject([
    { kind: 'text', mediaType: 'text/html', preview: '<b>' },
    { kind: 'data', preview: '{\n  "a": 1\n}' },
    { kind: 'file', bytes: 8 },
    { kind: 'file', preview: 'alert(1)' },
    { kind: 'text', mediaType: 'text/css' },
    { kind: 'file', mediaType: 'application/pdf' },
    { kind: 'link', preview: 'https://files.example/a.png' },
  ]);
  const answers = await Promise.all(views.slice(0, 6).map(({ content }) => fetch(url + content)));
  const headers = (name) => answers.map((answer) => answer.headers.get(name));
  const [html, plain] = ['html', 'plain'].map((type) => `text/${type}; charset=utf-8`);
  expect(headers('content-type')).toEqual([html, plain, 'image/svg+xml', plain, plain, 'application/octet-stream']);
  for (const policy of headers('content-security-policy')) expect(policy).toMatch(/^sandbox; default-src 'none';/);
  expect(headers('content-disposition')[5]).toMatch(/^attachment; filename="[^"/]+\.pdf"/);
  const saved = await fetch(`${url}${views[2].content}?download`);
  expect(saved.headers.get('content-disposition')).toMatch(/^attachment; filename="?result\.svg/);
  expect(await saved.text()).toBe('alert(1)');
  for (const place of ['0/6', '0/7', '1/0']) expect(await status(`tasks/${id}/parts/${place}`)).toBe(404);
});

test("a task's messages come in pages, and their parts are served", async () => {
  const { api, send, url, status } = await consoleOn(async (task) => {
    for (let round = 0; round < 12; round++) await task.ask(file({ bytes: Buffer.from([round]), filename: 'q.png' }));
  });
  const { id } = (await send(Array(25).fill({ text: 'x'.repeat(20_001) }))).task;
  const questions = new Set();
  for (let round = 0; round < 11; round++) {
    questions.add((await api(`tasks/${id}`)).question);
    await send([{ raw: '-_8', mediaType: 'text/plain' }], { taskId: id });
  }
  expect(questions.size).toBe(11);

  const first = await api(`tasks/${id}/messages`);
  const second = await api(`tasks/${id}/messages?after=${first.through}`);
  expect([first.rows.length, second.rows.length]).toEqual([20, 4]);
  const [opening, question, answer] = first.rows;
  expect(opening).toMatchObject({ role: 'ROLE_USER', moreParts: 5 });
  expect(opening.parts.map(({ preview }) => preview).join('')).toHaveLength(200_000);
  expect(question).toMatchObject({ role: 'ROLE_AGENT', parts: [{ mediaType: 'image/png', bytes: 1 }] });
  const bytesOf = async ({ parts }) => [...new Uint8Array(await (await fetch(url + parts[0].content)).arrayBuffer())];
  expect(await bytesOf(answer)).toEqual([251, 255]);
  expect(await bytesOf((await api(`tasks/${id}`)).statusMessage)).toEqual([11]);
  for (const place of ['0/0/0', '1/1/0', '1/0/25', '99999999999/0/0'])
    expect(await status(`tasks/${id}/parts/messages/${place}`)).toBe(404);
});

test('a run is a diagram that grows, and each arrow has its payload', async () => {
  const helper = agentOf({ name: 'helper', run: (task) => task.text.toUpperCase() });
  const { api, send, status } = await consoleOn(async (task) => {
    await task.call(helper, 'shout');
    await task.ask('Done?');
  });
  const correlationId = 'a/b?c#%';
  const path = `runs/${encodeURIComponent(correlationId)}`;
  const { id } = (await send('go', { metadata: { correlationId } })).task;
  expect(await api(path)).toMatchObject({ parties: ['local', 'subject', 'helper'], finished: false, more: 0 });
  await send('yes', { taskId: id });
  await expect.poll(async () => (await api(path)).finished).toBe(true);

  const { arrows, tasks } = await api(path);
  expect(tasks.map(({ agent }) => agent)).toEqual(['subject', 'helper']);
  const result = arrows.find(({ from, type }) => from === 'helper' && type === 'task_result');
  expect(result).toMatchObject({ to: 'subject', verb: 'result', gist: 'SHOUT', taskId: id });
  expect(await api(`${path}/arrows/${result.id}`)).toMatchObject({ body: { ok: true, output: 'SHOUT' } });
  expect(await status(`${path}/arrows/0`)).toBe(404);

  const last = (await api(`tasks/${id}/log`)).rows.findLast(({ kind }) => kind === 'call');
  expect(last).toMatchObject({ title: 'helper: result', gist: 'SHOUT', op: 'call#1' });
  expect((await api(`tasks/${id}/log?after=${last.seq - 1}`)).rows[0]).toEqual(last);
});

test('a delivery that failed shows why, with no secret, and can be tried again', async () => {
  let answer = 500;
  const receiver = createServer((_, response) => response.writeHead(answer, { 'retry-after': '3600' }).end());
  await new Promise((resolve) => receiver.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void receiver.close());
  const origin = `http://127.0.0.1:${receiver.address().port}`;
  const { api, send, consoleUrl } = await consoleOn(() => 'ok');
  const webhook = { url: `${origin}/SECRET`, token: 'SECRET', authentication: { scheme: 'a', credentials: 'SECRET' } };
  const { id } = (await send('go', {}, { taskPushNotificationConfig: webhook })).task;

  await expect
    .poll(async () => (await api('deliveries')).deliveries)
    .toMatchObject([{ taskId: id, receiver: origin, status: 'retrying', lastError: expect.stringContaining('500') }]);
  expect((await api('overview')).failingDeliveries).toBe(1);
  for (const path of ['deliveries', `tasks/${id}`, `tasks/${id}/log/1`, `runs/${id}`])
    expect(JSON.stringify(await api(path))).not.toContain('SECRET');

  const retry = (body) => post(`${consoleUrl}api/deliveries/retry`, body);
  expect((await retry({ taskId: 'unknown' })).status).toBe(404);
  for (const body of [{ task: id }, { delivery: { kind: 'webhook', id } }, '{', 'null'])
    expect((await retry(body)).status).toBe(400);
  await expect.poll(async () => (await retry({ taskId: id })).json()).toEqual({ retried: 1 });
  answer = 200;
  await expect
    .poll(() => retry({}).then(() => api('deliveries')))
    .toEqual({ deliveries: [], more: false, noLiveNode: false });
});

test('a bad request gets a problem that names the fault', async () => {
  const { api, status, send, logged } = await consoleOn(() => 'ok');
  const { id } = (await send('go')).task;
  const refusals = {
    400: [
      'tasks?state=lost',
      'tasks?page=-1',
      'tasks?agent=a&agent=b',
      'overview?range=1y',
      `tasks/${id}/log/x`,
      'tasks/%',
    ],
    404: ['nothing', 'tasks/%00', 'runs/none', `tasks/${id}/log/0`, `tasks/${id}/log/99999999999`],
  };
  for (const [code, paths] of Object.entries(refusals))
    for (const path of paths) expect(await status(path), path).toBe(Number(code));
  expect(await api('tasks?since=yesterday')).toMatchObject({ message: 'since: must be a whole number.' });
  expect(logged.filter(({ level }) => level === 'error')).toEqual([]);
});

test("a call's auth and the query of its address are in no entry and no arrow", async () => {
  const callee = await serving(() => 'heard');
  const auth = { type: 'bearer', token: 'SECRET' };
  const server = await serving(
    async (task) => (await task.call(`${callee.url}/agents/subject?key=SECRET`, 'hi', { auth })).text,
  );
  const { task } = await server.send('go');
  const read = async (path) => (await fetch(`${server.consoleUrl}api/${path}`)).json();

  const [log, run] = [await read(`tasks/${task.id}/log`), await read(`runs/${task.id}`)];
  const payloads = await Promise.all([
    ...log.rows.map(({ seq }) => read(`tasks/${task.id}/log/${seq}`)),
    ...run.arrows.map(({ id }) => read(`runs/${task.id}/arrows/${id}`)),
  ]);
  expect(payloads).toContainEqual(
    expect.objectContaining({ event: 'submit', endpoint: `${callee.url}/agents/subject` }),
  );
  expect(JSON.stringify([log, run, payloads])).not.toContain('SECRET');
});
