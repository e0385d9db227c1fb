/** Queued tasks are served in turn by agent and owner, and in order within each. */
import { expect, onTestFinished, test } from 'vitest';
import { startNode } from '../../src/node/index.js';
import { openStore } from '../../src/store/index.js';
import { FakeClock } from '../../src/testing/fake-clock.js';
import { newTask } from '../store/new-task.js';
import { agentOf, latch, recordingLogger } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';

async function open() {
  const clock = new FakeClock(1000);
  const store = await openStore(':memory:', { now: () => clock.now() });
  onTestFinished(() => store.close());
  const names = new Map();
  /** The name's first letter is the owner. */
  async function queue(name, fields?) {
    const { task } = await store.create(newTask({ owner: name[0], ...fields }));
    names.set(task.id, name);
    return task;
  }
  const request = { node: 'n', agents: ['a', 'b'], poison: true };
  const claim = async (limit, fields?) =>
    (await store.claim({ ...request, limit, ...fields })).map(({ id }) => names.get(id)).join(' ');
  return { clock, store, queue, request, claim };
}

test('a claim goes round the queues from the one that was served last, and fills its limit', async () => {
  const { queue, claim } = await open();
  for (const name of ['x1', 'x2', 'x3', 'x4', 'x5', 'x6', 'x7', 'y1', 'z1', 'z2']) await queue(name);
  await queue('x-of-b', { agent: 'b' });
  expect(await claim(5, { after: { agent: 'a', owner: 'x' } })).toBe('y1 z1 x-of-b x1 z2');
  await Promise.all([queue('y2'), queue('z3')]);
  expect(await claim(7, { after: { agent: 'b', owner: 'x' } })).toBe('x2 y2 z3 x3 x4 x5 x6');
});

test('the upcoming task is the one that a claim takes first, whatever its version or the name of its owner', async () => {
  const { store, queue, request } = await open();
  const owners = ['', '\0', 'o', 'o\0', 'o ', '\ud800', '\uffff', '😀'];
  for (let n = 0; n < 3 * owners.length; n++) {
    const entry = { type: 'accepted', message: userMessage('x'.repeat(n)), caller: { id: 'o' } };
    await queue(`${n}`, { owner: owners[n % owners.length], version: n % 3, entry });
  }
  const served = [];
  while (served.length < 3 * owners.length) {
    const next = { ...request, versions: new Map([['a', 2]]), after: served.at(-1) };
    const { bytes } = await store.upcoming(next);
    served.push(...(await store.claim({ ...next, limit: 1 })));
    expect(served.at(-1).bytes).toBe(bytes);
  }
  const round = served.slice(0, owners.length).map(({ owner }) => owner);
  expect(round.toSorted()).toEqual(owners.toSorted());
  expect(served.map(({ owner }) => owner)).toEqual([...round, ...round, ...round]);
});

test('the newest task is found in any queue', async () => {
  const { queue, claim } = await open();
  for (const name of ['x1', 'z1', 'y1', 'y2']) await queue(name);
  expect(await claim(3, { newestFirst: true, after: { agent: 'a', owner: 'y' } })).toBe('y2 y1 z1');
});

/** A node with one slot. A task sleeps for as many minutes as its text has dots, and each step waits to be let go. */
async function withOneSlot() {
  const { clock, store } = await open();
  const started = [];
  let gate = latch();
  const agent = agentOf(async (task) => {
    const [name, ...dots] = task.text.split('.');
    if (dots.length > 0) await task.sleep(`${dots.length}m`);
    await task.step('work', () => (started.push(name), gate.opened), { timeout: '1h' });
  });
  const node = await startNode({ store, agents: [agent], logger: recordingLogger(), clock, concurrency: 1 });
  onTestFinished(() => node.stop(0));
  async function send(...texts) {
    for (const text of texts) {
      const { follower } = await node.runtime.send({ agent, caller: { id: text[0] } }, { message: userMessage(text) });
      follower.close();
      if (text.includes('.'))
        await expect.poll(async () => (await store.get(follower.record.id)).dueAt).toBeGreaterThan(1000);
    }
  }
  async function finish(count) {
    for (let done = 1; done < count; done++) {
      await expect.poll(() => started.length).toBe(done);
      const passed = gate;
      gate = latch();
      passed.open();
    }
    gate.open();
    await expect.poll(() => started.length).toBe(count);
    return started.join(' ');
  }
  const upcoming = () => store.upcoming({ agents: [agent.name], poison: false });
  return { clock, send, finish, upcoming, started };
}

test("a task behind another caller's backlog starts with the next free slot", async () => {
  const { send, finish } = await withOneSlot();
  await send('x1', 'x2', 'x3', 'x4', 'x5', 'y1', 'y2');
  expect(await finish(7)).toBe('x1 y1 x2 y2 x3 x4 x5');
});

test("a timer behind another caller's timers does too, and each keeps its place among its caller's tasks", async () => {
  const { clock, send, finish, upcoming, started } = await withOneSlot();
  await send('x2.', 'x3.', 'x4.', 'y1..', 'x1');
  await expect.poll(() => started).toEqual(['x1']);
  await expect
    .poll(async () => {
      const { timerAt } = await upcoming();
      if (timerAt !== null) clock.fireNext(timerAt);
      return timerAt;
    })
    .toBeNull();
  await send('x5');
  expect(await finish(6)).toBe('x1 y1 x2 x3 x4 x5');
});
