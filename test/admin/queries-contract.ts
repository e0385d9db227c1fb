/** The tests of src/admin/queries/contract.ts, which each store driver must pass. */
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { adminQueries } from '../../src/admin/queries/queries.js';
import { countTasks } from '../../src/admin/queries/task-counts.js';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';

const [SUBMITTED, COMPLETED, FAILED, REJECTED, CANCELED] = 'SUBMITTED COMPLETED FAILED REJECTED CANCELED'
  .split(' ')
  .map((name) => `TASK_STATE_${name}`);
const question = { type: 'question', state: 'TASK_STATE_INPUT_REQUIRED', op: 'ask#1' };
const ids = (tasks) => tasks.map(({ id }) => id);
const hook = (id, due = true) => ({ put: { kind: 'webhook', id, receiver: id, target: {}, due } });

/** `emptyDb` gives the address of a fresh store. */
export function adminQueriesContract(emptyDb) {
  let store, queries, now;

  const create = async (fields?) => (await store.create(newTask(fields))).task;
  const many = (length, fields) => Promise.all(Array.from({ length }, (_, index) => create(fields(index))));
  const end = (task, state = COMPLETED) => store.write(task.id, { kind: 'end', entries: [{ type: 'ended', state }] });
  const pause = (task, code) =>
    store.write(task.id, { kind: 'pause', entry: { type: 'paused', cause: 'error', reason: 'No.', code } });
  const ask = async (task) =>
    (await store.write(task.id, { kind: 'append', epoch: task.epoch, after: task.seq, entries: [question] })).task;
  const release = (task, dueAt, why = 'parked') =>
    store.write(task.id, { kind: 'release', epoch: task.epoch, after: task.seq, dueAt, why });
  const found = async (search) => ids((await queries.search({ limit: 10, ...search })).tasks);

  beforeEach(async () => {
    now = 1000;
    store = await openStore(await emptyDb(), { now: () => now });
    onTestFinished(() => store.close());
    queries = adminQueries(store, () => now);
  });

  test('an empty store has nothing to show', async () => {
    expect(await queries.agents()).toEqual([]);
    expect(await queries.search({ limit: 1, agent: 'a', since: 1, until: 2 })).toEqual({ tasks: [], next: undefined });
    expect(await queries.activity({ from: 0, to: 9000, step: 1000 })).toEqual(new Map());
    expect(await queries.run('r', 9)).toEqual([]);
    expect(await queries.waiting(9)).toEqual([]);
  });

  test('a search spans agents and owners, takes any string, and has inclusive bounds in time', async () => {
    const contextId = 'a\0"\ud800:name';
    const first = await create({ agent: 'b', owner: 'p', contextId });
    now = 2000;
    await end(await create());
    now = 3000;
    const last = await create();
    await store.prune({ before: 9000, limit: 9 });
    expect(await queries.agents()).toEqual(['a', 'b']);
    expect(await queries.search({ limit: 2 })).toEqual({ tasks: [last, first], next: undefined });
    expect(await found({ contextId })).toEqual([first.id]);
    expect(await found({ agent: contextId })).toEqual([]);
    expect(await found({ since: 1000, until: 2999 })).toEqual([first.id]);
    expect(await found({ since: 1001, until: 3000 })).toEqual([last.id]);
    expect(await found({ since: 3001 })).toEqual([]);
    expect(await found({ until: 999 })).toEqual([]);
  });

  test('behind thousands of newer tasks, every search and count is what reading all the rows gives', async () => {
    const old = [];
    for (let batch = 0; batch < 13; batch++) {
      now += 10_000;
      old.push(
        ...(await many(500, (index) => ({
          agent: index === 250 ? 'rare' : 'old',
          owner: index % 5 ? 'heavy' : `"${batch} ${index}`,
          contextId: index % 10 === 3 ? `small ${index}` : 'long',
          correlationId: 'all',
          version: index % 50 === 7 ? 2 : 1,
        }))),
      );
    }
    now += 10_000;
    const recent = await many(5001, () => ({ correlationId: 'all' }));
    await Promise.all(
      [...old.splice(40, 30), ...recent.slice(0, 3)].map((task, index) => pause(task, `c${index % 2}`)),
    );
    const tag = (task, tags) => store.write(task.id, { kind: 'end', entries: [{ type: 'tagged', tags }] });
    await Promise.all(old.map((task, index) => tag(task, { shop: index % 9 ? 'big' : 'small', order: `A-${index}` })));
    // The oldest end last, so that the order of statuses is not that of keys.
    for (const tasks of [old.slice(6000), old.slice(100, 6000), old.slice(0, 100)]) {
      now += 10_000;
      await Promise.all(tasks.map((task, index) => end(task, index % 199 ? COMPLETED : FAILED)));
    }

    await store.write(old[199].id, { kind: 'retried', as: 'r' });

    const all = (await store.correlated('all')).reverse();
    const searches = [{}, { agent: 'old' }, { agent: 'rare' }, { contextId: 'long' }, { contextId: 'small 13' }]
      .flatMap((search) => [undefined, [COMPLETED], [FAILED, REJECTED]].map((states) => ({ ...search, states })))
      .flatMap((search) => [search, { ...search, since: 21_000, until: 121_000 }]);
    for (const search of [
      ...searches,
      { agent: 'a', until: 131_000 },
      { states: [SUBMITTED] },
      { contextId: 'long', states: [SUBMITTED, FAILED] },
      { owner: 'heavy' },
      { owner: '"3 5', agent: 'old' },
      { owner: '"3 5', contextId: 'long' },
      { version: 2 },
      { version: 2, owner: 'heavy', states: [COMPLETED], until: 121_000 },
      { paused: true },
      { paused: true, code: 'c1', agent: 'old' },
      { paused: false, agent: 'old', until: 11_000 },
      { code: 'c0' },
      { code: 'c0', states: [COMPLETED] },
      { retried: true },
      { version: 0, until: 131_000 },
      { version: 1 },
      { states: [SUBMITTED, 'TASK_STATE_WORKING'], agent: 'old' },
      { version: 1, owner: 'heavy', states: [FAILED] },
      { version: 1, states: [SUBMITTED] },
      { tags: [['shop', 'big']] },
      { tags: [['shop', 'big']], version: 1, owner: 'heavy', until: 121_000 },
      { tags: [['shop', 'big']], states: [SUBMITTED] },
      { tags: [['shop', 'small']], states: [FAILED] },
      { tags: Object.entries({ shop: 'big', order: 'A-7' }) },
      { tags: Object.entries({ shop: 'big', order: 'A-9' }) },
      { correlationId: 'all', agent: 'old' },
      { retried: false, states: [FAILED] },
    ]) {
      const { states, since = 0, until = Infinity, tags = [], ...equal } = search;
      const expected = all
        .map((task) => ({ ...task, paused: task.pause !== null, retried: task.retriedAs !== null }))
        .filter((task) => Object.entries(equal).every(([key, value]) => task[key] === value))
        .filter((task) => tags.every(([key, value]) => task.tags?.[key] === value))
        .filter(
          ({ state, createdAt }) => (states?.includes(state) ?? true) && createdAt >= since && createdAt <= until,
        );
      const page = await queries.search({ ...search, limit: 20 });
      const rest = page.next === undefined ? [] : await found({ ...search, before: page.next, limit: 20 });
      expect([...ids(page.tasks), ...rest], JSON.stringify(search)).toEqual(ids(expected.slice(0, 40)));
      expect(await queries.count(search), JSON.stringify(search)).toBe(expected.length);
    }

    for (const { id } of [old[0], old[7], old[6000], recent.at(-1)])
      expect(await queries.idsEndingWith(id.slice(-8))).toEqual([id]);

    const steps = await queries.activity({ from: 21_000, to: 999_000, step: 1_000_000 });
    const failed = all.filter(({ state }) => state === FAILED).length;
    expect(steps).toEqual(new Map([[0, { started: all.length - 500, finished: old.length, failed }]]));
  });

  test('a task in progress is found whether it is claimed, due, suspected, paused or waiting for no time', async () => {
    const tasks = await many(6, () => ({ node: 'n' }));
    const [, due, suspected, paused, idle, done] = tasks;
    await store.write(suspected.id, { kind: 'crash-count', epoch: 1, crashCount: 2 });
    await Promise.all([release(due, 5000), release(suspected, 0, 'lost'), release(paused, 0), release(idle, null)]);
    await Promise.all([pause(paused, 'c'), end(done)]);
    expect(await found({ states: [SUBMITTED, 'TASK_STATE_WORKING'] })).toEqual(ids(tasks.slice(0, 5)).reverse());
  });

  test('activity counts each start and each end in its own interval', async () => {
    const [early, older] = await many(2, () => ({}));
    await end(older);
    now = 2000;
    const [rejected, canceled, late] = await many(3, () => ({}));
    await end(early, FAILED);
    now = 3999;
    await Promise.all([end(rejected, REJECTED), end(canceled, CANCELED)]);
    now = 4000;
    await Promise.all([end(late), create()]);
    expect(Object.fromEntries(await queries.activity({ from: 2000, to: 4000, step: 1000 }))).toEqual({
      2000: { started: 3, finished: 1, failed: 1 },
      3000: { started: 0, finished: 2, failed: 1 },
    });
  });

  test('the workload counts each unfinished task once, and lists the nodes whose lease has not expired', async () => {
    const joinedAt = Date.now();
    await Promise.all([
      store.acquireLease('n', 60_000),
      store.acquireLease('idle', 60_000),
      store.acquireLease('late', -1000),
    ]);
    const [, sleeper, poison, held, parked, timed, done] = await many(7, () => ({ node: 'n' }));
    await release(poison, 1000, 'lost');
    await release((await store.claim({ node: 'n', agents: ['a'], limit: 1, poison: true }))[0], 1000, 'lost');
    await Promise.all([create(), release(sleeper, 5000), ask(held), end(done)]);
    await release(await ask(parked), null);
    await release(await ask(timed), 5000);
    const { nodes, ...counts } = await queries.workload();
    expect(counts).toEqual({
      queued: 2,
      running: 1,
      sleeping: 1,
      asking: 3,
      paused: 0,
      pauses: [],
      failingDeliveries: 0,
    });
    expect(await queries.asking()).toBe(3);
    expect(nodes).toMatchObject([
      { id: 'idle', tasks: 0 },
      { id: 'n', tasks: 2 },
    ]);
    expect(nodes[0].expiresAt).toBeGreaterThanOrEqual(joinedAt + 59_999);
  });

  test("claimed tasks are counted as their node reports, a dead node's as queued, and a paused one only as paused", async () => {
    await Promise.all([store.acquireLease('n', 60_000), store.acquireLease('dead', -1000)]);
    const own = await many(8, () => ({ node: 'n' }));
    await many(3, () => ({ node: 'dead' }));
    await Promise.all([pause(own[0]), pause(await ask(own[1])), pause(await create())]);
    await store.renewLease('n', 60_000, { sleeping: 3, queued: 1, steps: [] });
    await store.renewLease('n', 60_000);
    expect(await queries.workload()).toMatchObject({ running: 2, sleeping: 3, queued: 4, asking: 0, paused: 3 });
    await Promise.all(own.slice(3).map((task) => end(task)));
    expect(await queries.workload()).toMatchObject({ running: 0, sleeping: 1, queued: 3 });
  });

  test('a task is runnable up to the highest version among the nodes whose lease has not expired', async () => {
    const lease = (node, duration, agents) => store.acquireLease(node, duration, new Map(Object.entries(agents)));
    await Promise.all([
      lease('m', 60_000, { a: 10 }),
      lease('n', 60_000, { a: 2, b: 0 }),
      lease('late', -1000, { a: 11, c: 1 }),
    ]);
    const runnable = await queries.runnable();
    const versions = (agent) => [0, 1, 10, 11].filter((version) => runnable({ agent, version }));
    expect(['a', 'b', 'c'].map(versions)).toEqual([[0, 1, 10], [0], []]);
  });

  test('waiting outbox entries are those that are claimed or due, and not those that are failing or idle', async () => {
    const { id } = await create({ node: 'n', outbox: [hook('due'), hook('failing'), hook('held')] });
    await store.write(id, { kind: 'outbox', outbox: [hook('idle', false)] });
    const claim = (receiver) => store.outbox.claim('n', [{ kind: 'webhook', receiver, limit: 1 }]);
    await claim('held');
    await store.outbox.report((await claim('failing'))[0], { next: 'retry', seq: 0, error: 'No.', dueAt: 2000 });
    expect(await queries.waiting(9)).toMatchObject([
      { task: { id, agent: 'a' }, entry: { id: 'held', node: 'n' } },
      { task: { id, agent: 'a' }, entry: { id: 'due', dueAt: 1000 } },
    ]);
    expect(await queries.waiting(1)).toHaveLength(1);
    expect((await queries.workload()).failingDeliveries).toBe(1);
  });

  test('unfinished tasks are counted by agent and version, and paused ones by cause, until they end', async () => {
    const pause = (task, cause) =>
      store.write(task.id, { kind: 'pause', entry: { type: 'paused', cause, reason: '' } });
    const counts = async () => {
      const { unfinished, paused } = await countTasks(store.dialect);
      return [...unfinished, ...paused].map((group) => Object.values(group).join(' ')).sort();
    };
    // There are more owners than one statement reads.
    await many(1100, (index) => ({ owner: `"${index}`, version: index % 2 }));
    const newer = [await ask(await create({ version: 2, node: 'n' })), await create({ version: 2 })];
    const other = await create({ agent: 'b' });
    await end(await create({ version: 3 }));
    await Promise.all([pause(newer[0], 'mismatch'), pause(newer[1], 'error'), pause(other, 'error')]);
    await store.acquireLease('n', 60_000, new Map([['a', 1]]));
    await store.acquireLease('older', 60_000, new Map([['a', 0]]));
    await store.acquireLease('dead', -1000, new Map(Object.entries({ a: 2, b: 0 })));
    const older = ['a 0 550 true', 'a 1 550 true'];
    expect(await counts()).toEqual([...older, 'a 2 2 false', 'a error 1', 'a mismatch 1', 'b 0 1 false', 'b error 1']);
    await Promise.all([...newer, other].map((task) => end(task, CANCELED)));
    expect(await counts()).toEqual(older);
  });

  test("a run's tasks are listed oldest first, up to a limit", async () => {
    const root = await create();
    await create();
    const child = await create({ correlationId: root.id });
    const last = await create({ correlationId: root.id });
    expect(await queries.run(root.id, 9)).toEqual([root, child, last]);
    expect(await queries.run(root.id, 2)).toEqual([root, child]);
    expect(await queries.run('\0', 2)).toEqual([]);
  });
}
