import { expect, onTestFinished, test, vi } from 'vitest';
import { startNode } from '../../src/node/index.js';
import { openStore } from '../../src/store/index.js';
import { FakeClock } from '../../src/testing/fake-clock.js';
import { agentOf, recordingLogger } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';

const never = () => new Promise(() => undefined);

/** Runs one task on a series of nodes. The clock stands still, so no sleep ends. */
async function crashing(run) {
  const clock = new FakeClock(1000);
  const store = await openStore(':memory:', { now: () => clock.now() });
  onTestFinished(() => store.close());
  const agent = agentOf(run);
  const start = () => startNode({ store, agents: [agent], logger: recordingLogger(), clock, leaseDuration: 3_600_000 });
  let node = await start();
  const { follower } = await node.runtime.send({ agent, caller: { id: 'local' } }, { message: userMessage('go') });
  const row = () => store.get(follower.record.id);
  return {
    store,
    row,
    /** Ends the node's claims as its death would, and leaves the task unclaimed. */
    async crash() {
      node.services.admission.closed = true;
      await store.releaseLease(node.services.lease.node);
      // PostgreSQL skips a row that is being written.
      do await store.expireLeases('other');
      while ((await row()).node !== null);
      await node.stop(0);
    },
    stop: () => node.stop(0),
    restart: async () => void (node = await start()),
  };
}

const slow = agentOf({ name: 'slow', run: (task) => task.sleep('1h') });

test.for([
  ['a sleep', (task) => task.sleep('3s')],
  ['a question with a timeout', (task) => task.ask('Go on?', { timeout: '3s' })],
  ['a call', (task) => task.call(slow, 'go')],
  [
    'the backoff of a step',
    (task) => task.step('fail', () => Promise.reject(new Error('No.')), { retry: { delay: '2s' } }),
  ],
])('a task that waits in memory for %s is not blamed for crashes', async ([, wait]) => {
  let executions = 0;
  const { row, crash, restart, stop } = await crashing((task) => (executions++, wait(task)));
  for (let crashes = 1; crashes <= 7; crashes++) {
    await expect.poll(() => executions).toBe(crashes);
    await expect
      .poll(row)
      .toMatchObject({ crashCount: 0, node: expect.any(String), seq: expect.toSatisfy((seq) => seq > 2) });
    await crash();
    expect((await row()).crashCount).toBe(1);
    await restart();
  }
  await stop();
});

test('a task that was claimed and never started is not blamed for crashes', async () => {
  const step = vi.fn().mockImplementationOnce(never);
  const { store, row, crash, restart, stop } = await crashing((task) => task.step('work', step));
  await expect.poll(() => step).toHaveBeenCalled();
  await crash();
  for (let crashes = 0; crashes < 7; crashes++) {
    expect(await store.claim({ node: 'gone', agents: ['subject'], limit: 1, poison: true })).toHaveLength(1);
    await store.expireLeases('other');
  }
  await restart();
  await expect.poll(row).toMatchObject({ state: 'TASK_STATE_COMPLETED' });
  await stop();
});

test('a running task is blamed for each crash, and not for a shutdown', async () => {
  const step = vi.fn(never);
  const { row, crash, restart, stop } = await crashing((task) => task.step('work', step));
  const counts = [];
  for (const end of [crash, stop, crash, stop, stop, crash, crash, crash]) {
    await expect.poll(() => step).toHaveBeenCalledTimes(counts.length + 1);
    await end();
    counts.push((await row()).crashCount);
    await restart();
  }
  expect(counts).toEqual([1, 1, 2, 2, 2, 3, 4, 5]);
  await expect.poll(row).toMatchObject({ state: 'TASK_STATE_FAILED' });
  expect(step).toHaveBeenCalledTimes(8);
  await stop();
});
