/** A replay loads no content that it has no use for. */
import { expect, onTestFinished, test } from 'vitest';
import { startNode } from '../../src/node/index.js';
import { readReplayLog } from '../../src/runtime/replay-log.js';
import { openStore } from '../../src/store/index.js';
import { agentOf, recordingLogger } from '../support/agents.js';
import { countLogReads } from '../support/log-reads.js';
import { userMessage } from '../support/rpc.js';

const LARGE = 'é'.repeat(100_000);

/** Runs `work` and asks a question. `answer` has another node replay the task. */
async function parked(work) {
  const store = await openStore(':memory:');
  const agent = agentOf(async (task) => void (await work(task), await task.ask('Well?')));
  const start = () => startNode({ store, agents: [agent], logger: recordingLogger() });
  let node = await start();
  onTestFinished(() => node.stop(0).then(() => store.close()));
  const send = (taskId?) =>
    node.runtime.send({ agent, caller: { id: 'local' } }, { message: userMessage('go', { taskId }) });
  const { id } = await (await send()).follower.settled();
  node = await node.stop(0).then(start);
  async function answer() {
    (await send(id)).follower.close();
    await expect.poll(async () => (await store.get(id)).state).toBe('TASK_STATE_COMPLETED');
  }
  return { store, id, answer };
}

test('no artifact is read or written again, whatever its name', async () => {
  const names = ['plain', 'plain', '","artifact":{"é\u0000', 'é'.repeat(2000)];
  const { store, id, answer } = await parked(async (task) => {
    for (const name of names) await task.artifact(name, LARGE);
    await task.step('emit', ({ emit }) => emit(LARGE));
  });
  const before = await store.read(id, { types: ['artifact'] });
  const reads = countLogReads();
  await answer();
  expect(reads.bytes).toBeLessThan(LARGE.length / 2);
  expect(await store.read(id, { types: ['artifact'] })).toEqual(before);
  const keys = (log) => log.flatMap(({ entry }) => (entry.type === 'artifact' ? [[entry.op, entry.step]] : []));
  expect(keys(await readReplayLog(store, await store.get(id)))).toEqual(keys(before));
});

test('the progress that was reported is not kept, and is not reported again', async () => {
  const { store, id, answer } = await parked(async (task) => {
    for (let count = 0; count < 12; count++) await task.progress(LARGE);
  });
  const log = await readReplayLog(store, await store.get(id));
  expect(JSON.stringify(log).length).toBeLessThan(LARGE.length / 2);
  await answer();
  expect((await store.read(id, { types: ['working'] })).filter(({ entry }) => entry.message)).toHaveLength(12);
});
