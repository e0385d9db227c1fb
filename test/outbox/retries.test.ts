import { expect, test } from 'vitest';
import { ALL_EVENTS, nodeOnFakeTime, START } from './fake-time.js';
import { gist, receiver, status } from './receiver.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];

test('the wait doubles from half a second to five minutes, and only the first failure is logged', async () => {
  const [node, hook] = [await nodeOnFakeTime(), await receiver(status(500))];
  const taskId = await node.send(hook);
  for (let min = 500; min < 5 * MINUTE; min *= 2) {
    const wait = await node.nextAttempt();
    expect(wait).toBeGreaterThanOrEqual(min);
    expect(wait).toBeLessThanOrEqual(min * 1.25);
  }
  hook.answer = status(200);
  expect(await node.nextAttempt()).toBe(5 * MINUTE);
  expect(hook.gists()).toEqual(ALL_EVENTS);
  expect(node.logged).toMatchObject([
    { level: 'warn', taskId, receiver: hook.origin, error: `${hook.origin} answered HTTP 500.` },
  ]);
  expect(await node.store.outbox.failing(1)).toEqual([]);
});

test('a failing receiver is one warning, however many tasks it has', async () => {
  const [node, one, other] = [await nodeOnFakeTime(), await receiver(status(500)), await receiver(status(500))];
  for (const hook of [one, one, one, other]) await node.send(hook);
  await node.idle();
  expect(node.logged.map((line) => line.receiver).sort()).toEqual([one.origin, other.origin].sort());
});

test('a refused event is sent again as it was, before any later one', async () => {
  const node = await nodeOnFakeTime();
  const hook = await receiver((response) => status(hook.posts.length === 3 ? 404 : 200)(response));
  await node.send(hook);
  await node.nextAttempt();
  expect(hook.posts.map(({ event }) => gist(event))).toEqual([
    'task submitted',
    'working',
    'done',
    'done',
    'completed',
  ]);
  expect(hook.posts[3]).toMatchObject({ id: hook.posts[2].id, event: hook.posts[2].event });
});

test.each([
  ['seconds', () => '120', 2 * MINUTE, 2 * MINUTE],
  ['a date', () => new Date(Date.now() + 30 * MINUTE).toUTCString(), 29 * MINUTE, 30 * MINUTE],
  ['more than an hour', () => '9'.repeat(400), HOUR, HOUR],
  ['zero', () => '0', 500, 625],
  ['nonsense', () => 'soon', 500, 625],
])('Retry-After of %s', async (_, header, min, max) => {
  const [node, hook] = [await nodeOnFakeTime(), await receiver(status(429, { 'retry-after': header() }))];
  await node.send(hook);
  await node.idle();
  hook.answer = status(200);
  const wait = await node.nextAttempt();
  expect(wait).toBeGreaterThanOrEqual(min);
  expect(wait).toBeLessThanOrEqual(max);
  expect(hook.gists()).toEqual(ALL_EVENTS);
});

/** Fails now and a second before the 24 hours are over, which leaves one attempt. */
async function nearlyADay() {
  const [node, hook] = [await nodeOnFakeTime(), await receiver(status(503, { 'retry-after': '3600' }))];
  const taskId = await node.send(hook);
  await node.idle();
  node.pass(24 * HOUR - 1000);
  await node.idle();
  expect(await node.entry(taskId)).toMatchObject({ givenUp: false, dueAt: START + 24 * HOUR });
  return { node, hook, taskId };
}

test('after 24 hours a delivery is given up, logged and listed, and a retry gives it another day', async () => {
  const { node, hook, taskId } = await nearlyADay();
  await node.nextAttempt();
  expect(node.logged.at(-1)).toMatchObject({
    level: 'error',
    message: expect.stringContaining('given up'),
    taskId,
    receiver: hook.origin,
  });
  expect(JSON.stringify(node.logged)).not.toContain('secret-path');
  expect(await node.store.outbox.failing(9)).toMatchObject([{ entry: { givenUp: true, failingSince: START } }]);
  expect(node.clock.fireNext(Infinity)).toBe(false);

  await node.store.outbox.retry();
  await expect.poll(() => node.entry(taskId)).toMatchObject({ givenUp: false, dueAt: START + 25 * HOUR });

  hook.answer = status(200);
  await node.store.outbox.retry();
  await expect.poll(hook.gists).toEqual(ALL_EVENTS);
});

test('a receiver that takes one event on the last attempt has another day for the next', async () => {
  const { node, hook, taskId } = await nearlyADay();
  hook.answer = (response, { event }) => status(event.task ? 200 : 503)(response);
  await node.nextAttempt();
  expect(await node.entry(taskId)).toMatchObject({ givenUp: false, failures: 1, failingSince: START + 24 * HOUR });
});
