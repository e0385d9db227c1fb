/** Which replica a proxy gives a task to, and how many it gives at once. */
import { connect } from 'baton-a2a';
import { expect, test } from 'vitest';
import { proxyFor, sdkAgent } from './scripted-agents.js';

const COMPLETED = 'TASK_STATE_COMPLETED';

const startReplicas = (count) => Promise.all(Array.from({ length: count }, () => sdkAgent()));
const counts = (replicas) => replicas.map(({ received }) => received.length);
const total = (replicas) => counts(replicas).reduce((sum, count) => sum + count);

/** Resolves to the replica that a new task in this context went to. */
async function replicaOf(proxy, replicas, contextId?) {
  const before = counts(replicas);
  expect((await proxy.send('describe', { contextId })).task.status.state).toBe(COMPLETED);
  return replicas.find(({ received }, index) => received.length > before[index]);
}

test('a burst is spread evenly, and later work goes to the replica that has finished its share', async () => {
  const replicas = await startReplicas(3);
  const proxy = await proxyFor(replicas);
  const ids = await Promise.all(Array.from({ length: 9 }, () => proxy.start('hold')));
  await expect.poll(() => total(replicas)).toBe(9);
  expect(counts(replicas)).toEqual([3, 3, 3]);

  replicas[1].release();
  const finished = async () => (await Promise.all(ids.map(proxy.stateOf))).filter((state) => state === COMPLETED);
  await expect.poll(finished).toHaveLength(3);
  for (let sent = 0; sent < 3; sent++) await proxy.send('describe');
  expect(counts(replicas)).toEqual([3, 6, 3]);
});

test('a replica that is down is passed over, and gets work again when it is back', async () => {
  const [down, up] = await startReplicas(2);
  const proxy = await proxyFor([down, up]);
  down.close();
  for (let sent = 0; sent < 3; sent++) await proxy.start('hold');
  await expect.poll(() => up.received).toHaveLength(3);

  const back = await sdkAgent({ port: Number(new URL(down.url).port) });
  await expect.poll(async () => (await replicaOf(proxy, [back, up])) === back, { interval: 200 }).toBe(true);
});

test('a conversation keeps its replica and its context when that is the busier one, and after a restart', async () => {
  const replicas = await startReplicas(3);
  const proxy = await proxyFor(replicas);
  await proxy.start('hold');
  await expect.poll(() => total(replicas)).toBe(1);
  const home = await replicaOf(proxy, replicas, 'chat');
  const { contextId } = home.received.at(-1);
  for (let sent = 0; sent < 2; sent++) await proxy.start('hold', { contextId: 'chat' });
  await expect.poll(() => home.received).toHaveLength(3);

  await proxy.close();
  const restarted = await proxyFor(replicas.toReversed(), {}, { db: proxy.db });
  expect(await replicaOf(restarted, replicas, 'chat')).toBe(home);
  expect(home.received.map((message) => message.contextId)).toEqual(Array(4).fill(contextId));
});

test('a conversation whose replica has died moves to another, and stays there', async () => {
  const replicas = await startReplicas(2);
  const proxy = await proxyFor(replicas);
  const home = await replicaOf(proxy, replicas, 'chat');
  const other = replicas.find((replica) => replica !== home);
  home.close();
  expect(await replicaOf(proxy, replicas, 'chat')).toBe(other);

  const back = await sdkAgent({ port: Number(new URL(home.url).port) });
  expect(await replicaOf(proxy, [back, other], 'chat')).toBe(other);
});

test('a task whose replica dies is sent to another, and its artifacts start afresh', async () => {
  const replicas = await startReplicas(2);
  const proxy = await proxyFor(replicas, { idleTimeout: '1s' });
  const id = await proxy.start('hold');
  await expect.poll(async () => (await proxy.get(id)).status.message?.parts).toEqual([{ text: 'Holding.' }]);
  const [first, second] = replicas.toSorted((a, b) => b.received.length - a.received.length);
  const events = (await connect(proxy.url)).follow(id);
  second.release();
  for await (const { task } of events) if (task) first.close();
  expect((await events.result()).text).toBe('So far.');
  expect(await proxy.get(id)).toMatchObject({
    artifacts: [{ artifactId: second.received[0].taskId }],
    metadata: { batonWithdrawn: [first.received[0].taskId] },
  });
  expect(counts([first, second])).toEqual([1, 1]);
});

test('with a limit, tasks wait at the proxy, and a question takes up no place', async () => {
  const agent = await sdkAgent();
  const proxy = await proxyFor(agent, { limit: { concurrency: 2 } });
  await proxy.send('ask');
  const ids = [];
  for (let sent = 0; sent < 5; sent++) ids.push(await proxy.start('hold'));
  const holding = async () =>
    (await Promise.all(ids.map(proxy.get))).map(({ status }) => status.message?.parts[0].text === 'Holding.');
  await expect.poll(holding).toEqual([true, true, false, false, false]);
  expect(agent.received).toHaveLength(3);

  agent.release();
  await expect.poll(() => Promise.all(ids.map(proxy.stateOf))).toEqual(Array(5).fill(COMPLETED));
});
