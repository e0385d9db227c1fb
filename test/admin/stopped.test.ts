/** What the admin layer reads of tasks that are running, have failed or are paused, and of their runs. */
import { expect, onTestFinished, test } from 'vitest';
import { readFailedOperations } from '../../src/admin/failures.js';
import { adminQueries, Runs, Tasks } from '../../src/admin/index.js';
import { readRunningSteps } from '../../src/admin/running-steps.js';
import { nodeReport } from '../../src/runtime/node-report.js';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';
import { agentOf, serving } from '../support/agents.js';

async function open(db = ':memory:') {
  const store = await openStore(db);
  onTestFinished(() => store.close());
  const queries = adminQueries(store);
  const tasks = new Tasks({ store, served: new Map(), partsPath: () => '' }, queries);
  return { store, runState: async (id) => (await new Runs(store, queries, tasks).diagram(id)).state };
}
const end = (store, { id }, state) => store.write(id, { kind: 'end', entries: [{ type: 'ended', state }] });
const fail = (message) => () => Promise.reject(new Error(message));

test('a reported step stops being named as soon as it logs, or its claim ends', async () => {
  const { store } = await open();
  await store.acquireLease('n', 60_000);
  const { task } = await store.create(newTask({ node: 'n' }));
  const steps = ['a', 'b', 'c'].map((op) => ({ op, attempt: 1, startedAt: 5 }));
  await store.renewLease('n', 60_000, nodeReport([{ task, seq: 1, doing: 'running', steps }]));
  const running = async () => (await readRunningSteps(store, await store.get(task.id))).map(({ op }) => op);
  expect(await running()).toEqual(['a', 'b', 'c']);

  const attempt = { type: 'attempt', ...steps[1], error: { name: 'Error', message: 'No.' }, until: 9 };
  await store.write(task.id, { kind: 'append', epoch: 1, after: 1, entries: [{ type: 'result', op: 'a' }, attempt] });
  expect(await running()).toEqual(['c']);
  await store.write(task.id, { kind: 'release', epoch: 1, after: 3, dueAt: 0, why: 'handed-over' });
  expect(await store.claim({ node: 'n', agents: ['a'], limit: 1, poison: false })).toHaveLength(1);
  expect(await running()).toEqual([]);
});

test("a node's report keeps only the oldest steps, and a few of each task", () => {
  const tasks = Array.from({ length: 500 }, (_, index) => ({
    task: { id: String(index), epoch: 1, state: index % 5 ? 'TASK_STATE_WORKING' : 'TASK_STATE_INPUT_REQUIRED' },
    seq: 1,
    doing: 'sleeping',
    steps: Array.from({ length: 50 }, () => ({ op: 'x'.repeat(5000), attempt: 1, startedAt: 500 - index })),
  }));
  const { steps, sleeping } = nodeReport(tasks);
  expect([sleeping, steps.length, steps[0].op.length]).toEqual([400, 1000, 200]);
  expect([steps[0].taskId, steps.at(-1).taskId]).toEqual(['499', '400']);
});

test("a failure is blamed on a step or a call, not on one that was dealt with, and so is a run's state", async () => {
  const helper = agentOf({ name: 'helper', run: fail('Broken.') });
  const server = await serving(async (task) => {
    await task.step('optional', fail('Never mind.')).catch(() => task.step('instead', () => 1));
    if (task.text === 'step') await task.step('charge', fail('Declined.'), { retry: { attempts: 2, delay: 1 } });
    if (task.text === 'own') throw new Error('A bug.');
    const call = task.call(helper, 'Help');
    await (task.text === 'call' ? call : call.catch(() => undefined));
  });
  const { store, runState } = await open(server.db);
  async function outcome(text) {
    const { id } = (await server.send(text)).task;
    const failed = await readFailedOperations(store, await store.get(id));
    return [await runState(id), ...failed.map(({ key, attempts }) => `${key} ${attempts}`)];
  }
  expect(await outcome('step')).toEqual(['TASK_STATE_FAILED', 'step:charge#1 2']);
  expect(await outcome('call')).toEqual(['TASK_STATE_FAILED', expect.stringMatching(/^call\S* 1$/)]);
  expect(await outcome('own')).toEqual(['TASK_STATE_FAILED']);
  expect(await outcome('caught')).toEqual(['TASK_STATE_COMPLETED']);
});

test("a run's state follows its later tasks and retries, even those that its diagram leaves out", async () => {
  const { store, runState } = await open();
  const add = async (fields?) => (await store.create(newTask({ correlationId: 'run', ...fields }))).task;
  await end(store, await add(), 'TASK_STATE_COMPLETED');
  const second = await add();
  await end(store, second, 'TASK_STATE_FAILED');
  expect(await runState('run')).toBe('TASK_STATE_FAILED');

  const retry = await add({ entry: { ...newTask().entry, retry: { of: second.id } } });
  expect(await runState('run')).toBe('TASK_STATE_SUBMITTED');
  await end(store, retry, 'TASK_STATE_COMPLETED');
  expect(await runState('run')).toBe('TASK_STATE_COMPLETED');

  await Promise.all(Array.from({ length: 1000 }, async () => end(store, await add(), 'TASK_STATE_COMPLETED')));
  await store.write((await add()).id, { kind: 'pause', entry: { type: 'paused', cause: 'operator', reason: '' } });
  expect(await runState('run')).toBe('paused');
});
