import { connect } from 'baton-a2a';
import { describe, expect, test } from 'vitest';
import { collect } from '../../support/rpc.js';
import { failureOf, streamedText, FAST_RETRY, readInBackground, ROUTES, SDK_ROUTES, useRoutes } from '../harness.js';

const open = useRoutes();
const streamsAsked = (proxy) => proxy.requests.filter(({ streams }) => streams).length;
const subscribed = (proxy, count) =>
  expect
    .poll(
      () =>
        proxy.requests
          .filter(({ streams }) => streams)
          .slice(count - 1)
          .at(-1)?.begun,
    )
    .toBe(true);

describe.each(ROUTES)('$name', (route) => {
  test('a task that has finished is the result', async () => {
    const { client, direct, proxy } = await open(route);
    const { task } = await direct.send('hello');
    const events = await collect(client.follow(task.id));
    expect(events).toMatchObject([{ task: { status: task.status, artifacts: task.artifacts } }]);
    expect(proxy.requests).toHaveLength(1);
  });

  test('a task that finishes between the get and the subscription', async () => {
    const { client, proxy, hold, write, finish } = await open(route);
    const id = await hold();
    await write(id, 'a');
    proxy.intercept = ({ streams }) => streams && write(id, 'b').then(() => finish(id));
    const { events, done } = readInBackground(client.follow(id));
    expect(await done).toMatchObject({ text: 'ab', task: { status: { state: 'TASK_STATE_COMPLETED' } } });
    expect([streamedText(events), streamsAsked(proxy)]).toEqual(['ab', 1]);
  });

  test.each(['cut', 'end', 'stall'])('each chunk comes once when streams %s', async (fault) => {
    const { client, proxy, write, finish } = await open(route);
    const source = client.stream('hold', { pollInterval: 20 });
    const { events, done, until } = readInBackground(source);
    await expect.poll(() => source.task?.status.state).toBe('TASK_STATE_WORKING');
    const { id } = source.task;

    let written = '';
    for (const round of [1, 2]) {
      await write(id, `live${round} `);
      await until((written += `live${round} `));
      const before = streamsAsked(proxy);
      proxy[fault]();
      await write(id, `missed${round} `);
      await until((written += `missed${round} `));
      await subscribed(proxy, before + 1);
    }
    await finish(id);
    expect((await done).text).toBe(written);
    expect(streamedText(events)).toBe(written);
    expect(events.filter((event) => event.task)).toHaveLength(1);
  });

  test('an outage outlasts the retry policy, and the message is not sent again', async () => {
    const retries = [];
    const { client, direct, proxy, write, finish } = await open(route, { onRetry: (error) => retries.push(error) });
    const contextId = `outage ${route.name}`;
    const source = client.stream('hold', { pollInterval: 5, contextId });
    const { done } = readInBackground(source);
    await expect.poll(() => source.task?.status.state).toBe('TASK_STATE_WORKING');

    proxy.refuse(503, { times: Infinity });
    proxy.cut();
    await write(source.task.id, 'a');
    await finish(source.task.id);
    await expect.poll(() => retries.length).toBeGreaterThan(8);
    proxy.refuse(503, { times: 0 });
    expect((await done).text).toBe('a');
    expect(proxy.requests.filter(({ body }) => body.includes(contextId))).toHaveLength(1);
    expect((await direct.get(source.task.id)).status.state).toBe('TASK_STATE_COMPLETED');
  });

  test('neither silence nor the request timeout cuts a live stream', async () => {
    const { client, proxy, hold, write, finish } = await open(route, { requestTimeout: 300, retry: { attempts: 1 } });
    const source = client.stream('hold', { pollInterval: 20 });
    const { done, until } = readInBackground(source);
    await expect.poll(() => source.task?.status.state).toBe('TASK_STATE_WORKING');
    // A request that began after the stream has timed out, so the stream is older than the timeout.
    proxy.intercept = ({ streams }) => !streams && new Promise(() => {});
    expect(await failureOf(client.get(await hold()))).toMatchObject({ kind: 'timeout', reason: 'TIMEOUT' });

    await write(source.task.id, 'a');
    await until('a');
    await finish(source.task.id);
    expect((await done).text).toBe('a');
    expect(proxy.requests.filter(({ streams }) => streams)).toHaveLength(1);
  });

  test('polls where the card offers no streams', async () => {
    const { card, proxy, hold, write, finish } = await open(route);
    const client = await connect({ ...card, capabilities: {} });
    const id = await hold();
    const { events, done, until } = readInBackground(client.follow(id, { pollInterval: 10 }));
    await write(id, 'a');
    await until('a');
    await write(id, 'b');
    await finish(id);
    expect([(await done).text, streamedText(events), streamsAsked(proxy)]).toEqual(['ab', 'ab', 0]);
  });

  test('a timeout hangs up, and leaves the task running', async () => {
    const { client, direct, proxy, hold } = await open(route);
    const id = await hold();
    const error = await failureOf(client.follow(id, { timeout: 300 }).result());
    expect(error).toMatchObject({ kind: 'timeout', reason: 'TIMEOUT' });
    await expect.poll(() => proxy.streams).toBe(0);
    expect((await direct.get(id)).status.state).toBe('TASK_STATE_WORKING');
  });

  test('leaving the loop hangs up, and so does the signal', async () => {
    const { client, proxy, hold } = await open(route);
    for await (const event of client.stream('hold')) if (event.task) break;
    await expect.poll(() => proxy.streams).toBe(0);

    const controller = new AbortController();
    const { done } = readInBackground(client.follow(await hold(), { signal: controller.signal }));
    await subscribed(proxy, 2);
    controller.abort(new Error('Enough.'));
    await expect(done).rejects.toThrow('Enough.');
    await expect.poll(() => proxy.streams).toBe(0);
  });

  test('stops at a question, unless told to follow through it', async () => {
    const { client, direct } = await open(route);
    const { id } = (await direct.send('ask')).task;
    expect((await client.follow(id).result()).text).toBe('Which colour?');

    const { events, done, until } = readInBackground(client.follow(id, { throughQuestions: true, pollInterval: 20 }));
    await until('A draft.');
    await direct.send('green', { taskId: id });
    expect((await done).task.status.state).toBe('TASK_STATE_COMPLETED');
    expect(streamedText(events)).toBe('A draft.green');
  });

  test('an answer that arrived is not sent again when its reply is lost', async () => {
    const { client, direct, proxy } = await open(route);
    const { id } = (await direct.send('ask')).task;
    proxy.intercept = () => proxy.requests.length === 1 && 'lose';
    expect((await client.send('green', { taskId: id })).text).toBe('A draft.\ngreen');
    expect(proxy.requests.filter(({ body }) => body.includes('green'))).toHaveLength(1);
  });

  test('an answer that did not arrive is sent again', async () => {
    const { client, direct, proxy } = await open(route);
    const { id } = (await direct.send('ask')).task;
    proxy.refuse(503);
    expect((await client.send('green', { taskId: id })).text).toBe('A draft.\ngreen');
  });

  test('an artifact of over 4 MiB arrives', async () => {
    const { client, proxy, server, hold, finish } = await open(route);
    const id = await hold();
    const { done } = readInBackground(client.follow(id, { pollInterval: 200 }));
    await subscribed(proxy, 1);
    server.write(id, 'x'.repeat(5 * 2 ** 20));
    await finish(id);
    expect((await done).text.length).toBe(5 * 2 ** 20);
  });
});

describe('a card that promises streams, of an agent that has none', () => {
  const openPlain = useRoutes({ streaming: false });

  test.each(SDK_ROUTES)('$name is polled', async (route) => {
    const { card, hold, write, finish } = await openPlain(route);
    const client = await connect({ ...card, capabilities: { streaming: true } }, FAST_RETRY);
    expect((await client.stream('hello').result()).text).toBe('hello');

    const id = await hold();
    const { done, until } = readInBackground(client.follow(id, { pollInterval: 10 }));
    await write(id, 'a');
    await until('a');
    await finish(id);
    expect((await done).text).toBe('a');
  });
});
