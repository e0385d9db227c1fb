import { expect, test } from 'vitest';
import { startNode } from '../../src/node/index.js';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';
import { agentOf, latch, recordingLogger, serving } from '../support/agents.js';
import { call, collect, rpc, stream, userMessage } from '../support/rpc.js';

const aborted = (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve));

test('tasks past the concurrency cap queue, in order', async () => {
  const release = latch();
  const started = [];
  let [working, most] = [0, 0];
  const work = async (name) => {
    started.push(name);
    most = Math.max(most, ++working);
    await release.opened;
    working--;
  };
  const server = await serving((task) => task.step('work', () => work(task.text)), { concurrency: 2 });
  const ids = [];
  for (const name of 'abcdef') ids.push(await server.start(name));
  await expect.poll(() => started).toEqual(['a', 'b']);
  expect(await server.stateOf(ids[2])).toBe('TASK_STATE_SUBMITTED');
  release.open();
  await expect.poll(() => Promise.all(ids.map(server.stateOf))).toEqual(ids.map(() => 'TASK_STATE_COMPLETED'));
  expect([started.join(''), most]).toEqual(['abcdef', 2]);
});

test('a burst far past the cap is all served', async () => {
  const server = await serving((task) => task.step('work', () => task.text), { concurrency: 3 });
  const texts = Array.from({ length: 200 }, (_, index) => `${index}`);
  const results = await Promise.all(texts.map((text) => server.send(text)));
  expect(results.map(({ task }) => task.artifacts[0].parts[0].text)).toEqual(texts);
});

test('a waiting task holds no slot', async () => {
  const run = (task) => ({ ask: () => task.ask('?'), sleep: () => task.sleep('1h'), go: () => 'done' })[task.text]();
  const server = await serving(run, { concurrency: 1 });
  await Promise.all([server.send('ask'), server.start('sleep')]);
  expect((await server.send('go')).task.status.state).toBe('TASK_STATE_COMPLETED');
});

test('20 copies of one message at once make one task', async () => {
  let runs = 0;
  const server = await serving((task) => task.step('work', () => ++runs));
  const copies = await Promise.all(Array.from({ length: 20 }, () => server.send('go', { messageId: 'same' })));
  const late = await server.send('go', { messageId: 'same' });
  for (const copy of copies) expect(copy).toEqual(late);
  expect([runs, (await call(server.url, 'ListTasks', {})).totalSize]).toEqual([1, 1]);
  expect((await server.send('other content', { messageId: 'same' })).task.id).not.toBe(late.task.id);
});

test('a resent answer does not answer the next question', async () => {
  const server = await serving(async (task) => [(await task.ask('One?')).text, (await task.ask('Two?')).text]);
  const taskId = (await server.send('go')).task.id;
  await server.send('yes', { taskId, messageId: 'answer' });
  const { task } = await server.send('yes', { taskId, messageId: 'answer' });
  expect(task.status.message.parts).toEqual([{ text: 'Two?' }]);
});

test('a cancel aborts the step, and nothing after it runs', async () => {
  const [started, stopped] = [latch(), latch()];
  let later = false;
  const server = await serving(async (task) => {
    await task.step('work', ({ signal }) => (started.open(), aborted(signal).then(stopped.open)));
    await task.step('later', () => (later = true));
  });
  const id = await server.start('go');
  await started.opened;
  expect((await call(server.url, 'CancelTask', { id })).status.state).toBe('TASK_STATE_CANCELED');
  await stopped.opened;
  expect((await call(server.url, 'CancelTask', { id })).status.state).toBe('TASK_STATE_CANCELED');
  expect(later).toBe(false);
});

test('a cancel racing a completion leaves one terminal state', async () => {
  const gates = new Map();
  const agent = agentOf((task) => task.step('work', () => gates.get(task.text).opened).then(() => 'done'));
  const store = await openStore(':memory:');
  const node = await startNode({ store, agents: [agent], logger: recordingLogger() });
  const access = { agent, caller: { id: 'local' } };
  const turns = async (count) => {
    while (count-- > 0) await new Promise(setImmediate);
  };

  const winners = new Set();
  // At the two ends one waits for the other, so that each wins however long a commit takes.
  for (let lead = -5; lead <= 5; lead++) {
    gates.set(`${lead}`, latch());
    const { follower } = await node.runtime.send(access, { message: userMessage(`${lead}`) });
    const settled = follower.settled();
    const after = (count) => (count === 5 ? settled : turns(count));
    await turns(4);
    const [, cancel] = await Promise.all([
      after(lead).then(gates.get(`${lead}`).open),
      after(-lead).then(() => node.runtime.cancel(access, follower.record.id).catch((error) => error.reason)),
    ]);
    const task = await settled;
    await turns(4);
    const log = (await store.read(task.id)).map(({ entry }) => entry.type);
    expect(log.indexOf('ended')).toBe(log.length - 1);
    expect(await node.runtime.get(access, task.id)).toEqual(task);
    expect(cancel).toEqual(task.artifacts ? 'TASK_NOT_CANCELABLE' : task);
    winners.add(task.status.state);
  }
  expect(winners).toEqual(new Set(['TASK_STATE_COMPLETED', 'TASK_STATE_CANCELED']));
  await node.stop(0);
  await store.close();
});

test('a deadline stops a running step, and one that has passed starts nothing', async () => {
  const outcomes = [];
  const server = await serving((task) =>
    task.step('work', ({ signal }) => aborted(signal).then(() => outcomes.push(task.text))),
  );
  for (const [text, offset] of [
    ['past', -1000],
    ['soon', 1000],
  ]) {
    const { task } = await server.send(text, { metadata: { deadline: new Date(Date.now() + offset).toISOString() } });
    expect(task.status.message.parts[1].data.code).toBe('deadline_exceeded');
  }
  expect(outcomes).not.toContain('past');
});

test('a stop tells waiting callers to come back, and the resent message finds its task', async () => {
  const started = latch();
  const first = await serving((task) => task.step('work', ({ signal }) => (started.open(), aborted(signal))));
  const params = { message: userMessage('go') };
  const blocked = rpc(first.url, 'SendMessage', params);
  await started.opened;
  const events = stream(first.url, 'SendStreamingMessage', params);
  const { task } = (await events.next()).value;
  await first.close();
  expect((await blocked).error.data[0]).toMatchObject({ reason: 'UNAVAILABLE', metadata: { taskId: task.id } });
  await expect(collect(events)).rejects.toThrow(/stopping/);

  const second = await serving((task) => task.step('work', () => 'done'), { db: first.db });
  const resent = await call(second.url, 'SendMessage', params);
  expect(resent.task).toMatchObject({ id: task.id, artifacts: [{ parts: [{ text: 'done' }] }] });
});

test('a store that fails for a while loses no task', async () => {
  const store = await openStore(':memory:');
  let failures = 2;
  const flaky = new Proxy(store, {
    get: (_, method) =>
      typeof store[method] !== 'function'
        ? store[method]
        : (...args) =>
            method === 'write' && failures-- > 0 ? Promise.reject(new Error('disk I/O')) : store[method](...args),
  });
  let runs = 0;
  const agent = agentOf((task) => task.step('work', () => ++runs));
  const node = await startNode({ store: flaky, agents: [agent], logger: recordingLogger() });
  const { follower } = await node.runtime.send({ agent, caller: { id: 'local' } }, { message: userMessage('go') });
  expect((await follower.settled()).artifacts[0].parts).toEqual([{ data: 1 }]);
  await node.stop(0);
  await store.close();
});

test('steps that block the process past the lease run once', async () => {
  const ran = [];
  const block = (name) => void (ran.push(name), Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250));
  const run = async (task) => {
    for (const name of 'abc') await task.step(name, () => block(name));
  };
  await (await serving(run, { claimLife: 100 })).send('go');
  expect(ran).toEqual(['a', 'b', 'c']);
});

test('a suspected poison task whose step hangs does not keep the others waiting', async () => {
  const store = await openStore(':memory:');
  const wanted = { node: 'gone', agents: ['subject'], limit: 9, poison: false };
  await Promise.all([1, 2].map(() => store.create(newTask({ agent: 'subject' }))));
  for (const { id, epoch } of await store.claim(wanted))
    await store.write(id, { kind: 'crash-count', epoch, crashCount: 2 });
  await store.expireLeases('other');
  let started = 0;
  const agent = agentOf((task) => task.step('hang', ({ signal }) => (started++, aborted(signal))));
  const node = await startNode({ store, agents: [agent], logger: recordingLogger() });
  await expect.poll(() => started).toBe(2);
  await node.stop(0);
  await store.close();
});
