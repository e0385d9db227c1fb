/** Large earlier turns are recorded as references, and a replay gets the same turns or none. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { startNode } from '../../src/node/index.js';
import { openStore } from '../../src/store/index.js';
import { agentOf, recordingLogger } from '../support/agents.js';
import { userMessage } from '../support/rpc.js';
import { scratchPath } from '../support/scratch.js';

const FILE = { raw: 'QUJD'.repeat(25_000), filename: 'a.bin' };

/** Each task reads the conversation. One that is told to `wait` asks a question, and is replayed after a restart. */
async function conversing() {
  const store = await openStore(scratchPath('baton.db'));
  const seen = [];
  const agent = agentOf(async (task) => {
    const turns = await task.conversation({ limit: 5 }).catch(() => 'caught');
    seen.push(turns);
    if (task.text === 'wait') await task.ask('Well?');
    return `${turns.length} turns`;
  });
  const start = () => startNode({ store, agents: [agent], logger: recordingLogger() });
  let node = await start();
  onTestFinished(() => node.stop(0).then(() => store.close()));
  async function send(parts, taskId?) {
    const message = { ...userMessage(''), parts, contextId: 'c', taskId };
    return (await node.runtime.send({ agent, caller: { id: 'local' } }, { message })).follower.settled();
  }
  const prune = async () => (await store.prune({ before: Date.now() + 1000, limit: 100 })).deleted;
  const restart = async () => (node = await node.stop(0).then(start));
  return { store, seen, send, prune, restart };
}

test('an attachment is stored once, however many later tasks read it', async () => {
  const { store, seen, send } = await conversing();
  for (let count = 0; count < 4; count++) {
    const { id } = await send([FILE]);
    expect(JSON.stringify(await store.read(id)).length).toBeLessThan(FILE.raw.length + 2000);
  }
  expect(seen.at(-1).map(({ text, files }) => files[0] ?? text)).toEqual(['0 turns', FILE, '2 turns', FILE, '4 turns']);
});

test('a replay gets the same turns, though an earlier task has gone on since', async () => {
  const { seen, send, restart } = await conversing();
  const earlier = await send([{ text: 'wait' }, FILE, { data: { a: 1 } }]);
  const later = await send([{ text: 'wait' }]);
  const turns = seen.at(-1);
  expect(turns).toMatchObject([{ files: [FILE], data: { a: 1 } }, { text: 'Well?' }]);
  await send([{ text: 'yes' }], earlier.id);
  await restart();
  seen.length = 0;
  await send([{ text: 'yes' }], later.id);
  expect(seen[0]).toStrictEqual(turns);
});

test('a prune keeps a task for as long as an unfinished one refers to it', async () => {
  const { send, prune, restart } = await conversing();
  await send([FILE]);
  const { id } = await send([{ text: 'wait' }]);
  await send([{ text: 'not referred to' }]);
  await restart();
  expect(await prune()).toBe(1);
  expect((await send([{ text: 'yes' }], id)).artifacts[0].parts).toEqual([{ text: '2 turns' }]);
  expect(await prune()).toBe(2);
});

test('a task whose earlier task is gone all the same fails, and cannot catch that', async () => {
  const { store, seen, send, restart } = await conversing();
  const earlier = await send([FILE]);
  const { id } = await send([{ text: 'wait' }]);
  await restart();
  const get = store.get.bind(store);
  vi.spyOn(store, 'get').mockImplementation(async (each) => (each === earlier.id ? undefined : get(each)));
  seen.length = 0;
  const { status } = await send([{ text: 'yes' }], id);
  expect(status.state).toBe('TASK_STATE_FAILED');
  expect(status.message.parts[1].data).toMatchObject({ code: 'conversation_pruned' });
  expect(seen).toEqual([]);
});

test('small turns are recorded whole, as the first release did, and replay after a prune', async () => {
  const { store, send, prune, restart } = await conversing();
  const earlier = await send([{ text: 'hello' }]);
  const { id } = await send([{ text: 'wait' }]);
  const [{ entry }] = await store.read(id, { types: ['result'] });
  expect(entry.value[0]).toEqual({ role: 'user', taskId: earlier.id, text: 'hello', files: [] });
  await restart();
  expect(await prune()).toBe(1);
  expect((await send([{ text: 'yes' }], id)).artifacts[0].parts).toEqual([{ text: '2 turns' }]);
});
