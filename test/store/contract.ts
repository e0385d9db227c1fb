/** Tests a driver against all of src/store/contract.ts. */
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { UnknownEntry } from '../../src/store/entry-types.js';
import { isPostgres, openStore } from '../../src/store/index.js';
import { userMessage } from '../support/rpc.js';
import { newTask } from './new-task.js';

const working = { type: 'working' };
const ended = (state = 'TASK_STATE_COMPLETED') => ({ type: 'ended', state });
const question = { type: 'question', state: 'TASK_STATE_INPUT_REQUIRED', message: userMessage('?'), op: 'ask#1' };
const answer = (key = 'a') => ({
  kind: 'answer',
  messageKey: key.repeat(32),
  entries: [{ type: 'answer', message: userMessage('yes') }, working],
});
const ids = (tasks) => tasks.map(({ id }) => id);

/** `emptyDb` gives the address of a fresh store. */
export function storeContract(emptyDb) {
  let db, store, now;

  async function open() {
    const opened = await openStore(db, { now: () => now });
    onTestFinished(() => opened.close());
    return opened;
  }
  const create = async (fields?) => (await store.create(newTask(fields))).task;
  const append = (task, ...entries) =>
    store.write(task.id, { kind: 'append', epoch: task.epoch, after: task.seq, entries });
  const release = (task, dueAt, why = 'parked') =>
    store.write(task.id, { kind: 'release', epoch: task.epoch, after: task.seq, dueAt, why });
  const end = (task, state?) => store.write(task.id, { kind: 'end', entries: [ended(state)] });
  const claim = (fields?) => store.claim({ node: 'n', agents: ['a'], limit: 10, poison: false, ...fields });

  beforeEach(async () => {
    now = 1000;
    db = await emptyDb();
    store = await open();
    await store.acquireLease('n', 60_000);
  });

  test('a session is shared until it is deleted or expires, and a new one clears the expired away', async () => {
    const other = await open();
    const session = (id, expiresAt) => ({ id, caller: { id: 'a\0\ud800', scopes: ['x'] }, binding: 'b', expiresAt });
    const kept = () => Promise.all(['a', 'b', 'c'].map(async (id) => (await other.sessions.get(id))?.id));
    for (const each of [session('a', 2000), session('b', 3000), session('c', 3000)]) await store.sessions.create(each);
    expect(await other.sessions.get('a')).toEqual(session('a', 2000));
    await store.sessions.delete('b');
    now = 2000;
    expect(await kept()).toEqual([undefined, undefined, 'c']);
    await store.sessions.create(session('d', 3000));
    now = 1000;
    expect(await kept()).toEqual([undefined, undefined, 'c']);
  });

  describe('retention', () => {
    const hook = { put: { kind: 'webhook', id: 'w', receiver: 'x', target: {}, due: true } };
    const prune = async (fields?) => (await store.prune({ before: 2000, limit: 100, ...fields })).deleted;
    const claimHook = async () => (await store.outbox.claim('n', [{ kind: 'webhook', receiver: 'x', limit: 1 }]))[0];

    test('deletes what ended before the time, and nothing unfinished', async () => {
      const [old, queued, running, asking, late] = await Promise.all(
        [null, null, 'n', 'n', null].map((node) => create({ node })),
      );
      await end(old);
      await append(asking, question);
      now = 2000;
      await end(late);
      expect(await prune()).toBe(1);
      expect(await store.get(old.id)).toBeUndefined();
      for (const { id } of [queued, running, asking, late]) expect(await store.read(id)).not.toEqual([]);
    });

    test('leaves nothing behind for the next task to inherit', async () => {
      const messageKey = 'b'.repeat(32);
      const task = await create({ node: 'n', messageKey, outbox: [hook] });
      await append(task, question);
      await store.write(task.id, answer());
      const { seq } = (await end(task)).task;
      await store.outbox.report(await claimHook(), { next: 'idle', seq });
      expect(await prune()).toBe(1);
      const next = await create();
      expect(await store.read(task.id)).toEqual([]);
      expect(await store.read(next.id)).toHaveLength(1);
      expect(await store.outbox.of(next.id, 'webhook')).toEqual([]);
      for (const key of [messageKey, answer().messageKey]) expect(await store.findMessage(key)).toBeUndefined();
      expect(await create({ messageKey })).toMatchObject({ seq: 1 });
    });

    test('keeps a task whose outbox entry is due, claimed, failing or given up', async () => {
      await end(await create({ outbox: [hook] }));
      for (const dueAt of [1000, null]) {
        expect(await prune({ givenUp: true })).toBe(0);
        const claimed = await claimHook();
        expect(await prune({ givenUp: true })).toBe(0);
        await store.outbox.report(claimed, { next: 'retry', seq: 0, error: 'No.', dueAt });
      }
      expect(await prune()).toBe(0);
      expect(await prune({ givenUp: true })).toBe(1);
    });

    test.each([0, 1])('keeps a whole run while its task %i is unfinished', async (index) => {
      const root = await create();
      const run = [root, await create({ correlationId: root.id }), await create({ correlationId: root.id })];
      const [unfinished] = run.splice(index, 1);
      for (const task of run) await end(task);
      expect(await prune()).toBe(0);
      await end(unfinished);
      expect(await prune()).toBe(3);
    });

    test('goes in batches, past tasks that stay and those of a wrong clock', async () => {
      now = 9e12;
      await Promise.all([create(), create()]);
      now = 1000;
      await Promise.all([create(), create()]);
      for (let count = 0; count < 5; count++) await end(await create());
      now = 3000;
      const batches = [];
      do batches.push(await store.prune({ before: 2000, limit: 2, from: batches.at(-1)?.next }));
      while (batches.at(-1).next !== undefined);
      expect(batches.map(({ deleted }) => deleted).filter(Boolean)).toEqual([2, 2, 1]);
    });

    test('finds old questions, and an answer fences their expiry even if another follows', async () => {
      const [first, second] = [await create({ node: 'n' }), await create({ node: 'n' }), await create()];
      await append(first, question);
      now = 1500;
      await append(second, { ...question, state: 'TASK_STATE_AUTH_REQUIRED' });
      expect(ids(await store.unanswered(1500, 9))).toEqual([first.id]);
      const found = await store.unanswered(2000, 9);
      expect(ids(found)).toEqual([first.id, second.id]);
      await append((await store.write(first.id, answer())).task, question);
      const expire = ({ id, statusSeq }) => store.write(id, { kind: 'end', entries: [ended()], question: statusSeq });
      expect(await expire(found[0])).toEqual({ refused: 'not-asking' });
      expect(await expire(found[1])).toMatchObject({ task: { state: 'TASK_STATE_COMPLETED' } });
    });
  });

  describe('the log', () => {
    /** The store writes only known types, so this rewrites an entry in SQL, as if a newer Baton had written it. */
    async function appendUnknown(task) {
      await append(task, { type: 'recovered' });
      await store.dialect.rows(
        `UPDATE ${isPostgres(db) ? 'baton.log' : 'log'} SET type = 'hologram', body = :body
         WHERE type = 'recovered' RETURNING type`,
        { body: JSON.stringify({ type: 'hologram' }) },
      );
    }

    test('numbers entries without gaps, and another connection reads them', async () => {
      const task = await create({ node: 'n' });
      now = 2000;
      const written = await append(task, working, { type: 'result', op: 'x', value: [1] });
      const other = await open();
      expect(await other.get(task.id)).toEqual(written.task);
      expect(written.task).toMatchObject({ state: 'TASK_STATE_WORKING', seq: 3, statusSeq: 2, statusAt: 2000 });
      expect((await other.read(task.id)).map(({ seq, at, entry }) => [seq, at, entry.type])).toEqual([
        [1, 1000, 'accepted'],
        [2, 2000, 'working'],
        [3, 2000, 'result'],
      ]);
    });

    test('reads a range, some types, or a bounded page', async () => {
      const [task] = await Promise.all([create({ node: 'n' }), create()]);
      const chunk = { type: 'chunk', artifactId: 'a', text: 'x'.repeat(1000) };
      await append(task, working, chunk, chunk, chunk, ended());
      const read = async (range) => (await store.read(task.id, range)).map(({ seq }) => seq);
      expect(await read({ after: 2, through: 4 })).toEqual([3, 4]);
      expect(await read({ types: ['accepted', 'ended'] })).toEqual([1, 6]);
      expect(await read({ after: 1, limit: { entries: 2, bytes: 1e6 } })).toEqual([2, 3]);
      expect(await read({ after: 2, limit: { entries: 9, bytes: 1500 } })).toEqual([3, 4]);
      expect(await read({ after: 6 })).toEqual([]);
    });

    test.each(['a\u0000b', '\ud800', 'back\\slash "quote" \\u0041', "'); DROP TABLE tasks; --", '😀\r\n'])(
      'gives %j back as it went in',
      async (text) => {
        const entry = { type: 'accepted', message: userMessage(text), caller: { id: text } };
        const { id } = await create({ owner: text, contextId: text, correlationId: text, entry });
        expect(await store.get(id)).toMatchObject({ owner: text, contextId: text, correlationId: text });
        expect((await store.read(id))[0].entry).toEqual(entry);
        expect(ids((await store.list({ agent: 'a', owner: text, contextId: text, limit: 9 })).tasks)).toEqual([id]);
        expect(await store.get(text)).toBeUndefined();
      },
    );

    test('finds nothing for a missing task', async () => {
      expect(await store.read('none')).toEqual([]);
      expect(await end({ id: 'none' })).toEqual({ refused: 'missing' });
      const task = await create();
      expect(await store.heads(['none', task.id])).toEqual([{ id: task.id, seq: 1, bytes: task.bytes, epoch: 0 }]);
    });

    test.each([
      ['all types', undefined],
      ['some types', { types: ['accepted'] }],
    ])('a read of %s rejects at an unknown entry, and another read of the same turn succeeds', async (_, range) => {
      const [newer, other] = [await create({ node: 'n' }), await create()];
      await appendUnknown(newer);
      const [refused, read] = await Promise.allSettled([store.read(newer.id, range), store.read(other.id, range)]);
      expect(refused.reason).toBeInstanceOf(UnknownEntry);
      expect(refused.reason.message).toContain(`Entry 2 of the task ${newer.id} has the unknown type "hologram"`);
      expect(read.value).toMatchObject([{ seq: 1, entry: { type: 'accepted' } }]);
    });

    test('keeps statuses in order when the clock steps back', async () => {
      const task = await create({ node: 'n' });
      now = 500;
      expect((await append(task, working)).task.statusAt).toBe(1000);
    });

    test('a write that fails does not affect the others of its group commit', async () => {
      const task = await create();
      const batch = [newTask(), newTask({ id: task.id }), newTask(), newTask()];
      const results = await Promise.allSettled(batch.map((each) => store.create(each)));
      expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled', 'fulfilled']);
      expect((await store.list({ agent: 'a', owner: 'o', limit: 9 })).total).toBe(4);
      expect(await store.findMessage(batch[1].messageKey)).toBeUndefined();
    });

    test('closing finishes the writes under way', async () => {
      const other = await openStore(db);
      const task = newTask();
      void other.create(task);
      await other.close();
      expect(await store.findMessage(task.messageKey)).toBe(task.id);
    });

    test('reports the writes of another process', async () => {
      let notified = 0;
      store.onForeignWrite(() => notified++);
      await (await open()).create(newTask());
      await expect.poll(() => notified).toBeGreaterThan(0);
    });
  });

  describe('messages', () => {
    test('copies that arrive at once, on two connections, make one task', async () => {
      const other = await open();
      const messageKey = 'f'.repeat(32);
      const results = await Promise.all(
        Array.from({ length: 20 }, (_, index) => (index % 2 ? store : other).create(newTask({ messageKey }))),
      );
      const [stored, ...more] = results.filter((result) => result.task);
      expect(more).toEqual([]);
      expect(results.filter((result) => result.duplicateOf === stored.task.id)).toHaveLength(19);
    });

    test('an answer is taken only while the task asks, and only once', async () => {
      const task = await create({ node: 'n' });
      expect(await store.write(task.id, answer())).toEqual({ refused: 'not-asking' });
      await append(task, question);
      expect((await store.write(task.id, answer())).task.state).toBe('TASK_STATE_WORKING');
      expect(await store.write(task.id, answer('b'))).toEqual({ refused: 'not-asking' });
      await end(task);
      expect(await store.write(task.id, answer())).toEqual({ refused: 'duplicate' });
    });

    test('an answer wakes a parked task, even one that parks just after it', async () => {
      const first = (await append(await create({ node: 'n' }), question)).task;
      await release(first, null);
      expect(await claim()).toEqual([]);
      await store.write(first.id, answer('a'));

      const second = (await append(await create({ node: 'n' }), question)).task;
      await store.write(second.id, answer('b'));
      await release(second, null);
      expect(ids(await claim())).toEqual([first.id, second.id]);
    });
  });

  describe('claims', () => {
    test('only the holder writes, and only at the end of the log', async () => {
      const old = await create({ node: 'n' });
      await release(old, 0);
      expect(await append(old, working)).toEqual({ refused: 'fenced' });
      const [current] = await claim();
      expect(await append(old, working)).toEqual({ refused: 'fenced' });
      expect(await release(old, 0)).toEqual({ refused: 'fenced' });
      expect((await append(current, working)).task.seq).toBe(2);
      expect(await append(current, working)).toEqual({ refused: 'behind' });
    });

    test('the first terminal state wins', async () => {
      const task = await create({ node: 'n' });
      const results = await Promise.all([end(task, 'TASK_STATE_CANCELED'), append(task, ended())]);
      expect(results.filter(({ refused }) => refused)).toEqual([{ refused: 'finished' }]);
      expect(await store.get(task.id)).toMatchObject({ seq: 2, node: null, dueAt: null });
    });

    test('gives the timers of the agents named, longest due first', async () => {
      const [late, early, future] = [
        await create({ node: 'n' }),
        await create({ node: 'n', agent: 'b' }),
        await create({ node: 'n' }),
      ];
      now = 700;
      await Promise.all([release(late, 900), release(early, 800), release(future, 5000), create({ agent: 'z' })]);
      now = 1000;
      expect((await store.upcoming({ agents: ['a', 'b'], poison: true })).dueAt).toBe(800);
      expect(ids(await claim({ agents: ['a', 'b'], limit: 1 }))).toEqual([early.id]);
      expect(ids(await claim({ agents: ['a', 'b'] }))).toEqual([late.id]);
      expect(await store.upcoming({ agents: ['a', 'b'], poison: true })).toEqual({
        dueAt: 5000,
        bytes: expect.any(Number),
        queued: false,
        timerAt: 5000,
        deadline: null,
      });
    });

    test('a claim stops at a total size, and can leave large tasks out', async () => {
      const tasks = [];
      for (const size of [9000, 3000, 3000, 9000, 10]) {
        now++;
        const entry = { type: 'accepted', message: userMessage('x'.repeat(size)), caller: { id: 'o' } };
        tasks.push(await create({ entry, deadline: now + 500 }));
      }
      const [first, second, third, fourth, small] = tasks;
      const upcoming = (maxBytes?) => store.upcoming({ agents: ['a'], poison: true, maxBytes });
      expect(await upcoming()).toMatchObject({ dueAt: 1001, bytes: first.bytes, deadline: 1501 });
      expect(await upcoming(1000)).toMatchObject({ dueAt: 1005, bytes: small.bytes, deadline: 1501 });
      expect(ids(await claim({ totalBytes: 8000 }))).toEqual([first.id]);
      expect(ids(await claim({ totalBytes: 8000 }))).toEqual([second.id, third.id]);
      expect(ids(await claim({ maxBytes: 1000 }))).toEqual([small.id]);
      expect(ids(await claim())).toEqual([fourth.id]);
    });

    test('two nodes never get the same task', async () => {
      const other = await open();
      const tasks = await Promise.all(Array.from({ length: 40 }, () => create()));
      const claimed = await Promise.all(
        [store, other, store, other].map((each, index) =>
          each.claim({ node: `n${index}`, agents: ['a'], limit: 15, poison: false }),
        ),
      );
      expect(ids(claimed.flat()).sort()).toEqual(ids(tasks).sort());
    });

    test('suspected poison tasks are given one at a time, and progress clears them', async () => {
      await Promise.all([create(), create()]);
      for (let loss = 0; loss < 2; loss++) for (const task of await claim()) await release(task, 0, 'lost');
      expect(await claim()).toEqual([]);
      expect((await store.upcoming({ agents: ['a'], poison: false })).dueAt).toBeNull();
      const suspected = await claim({ poison: true });
      expect(suspected).toMatchObject([{ crashCount: 2 }]);
      expect((await append(suspected[0], { type: 'result', op: 'x' })).task.crashCount).toBe(0);
    });

    test('makes due again what was due before the clock was set back', async () => {
      const hook = { put: { kind: 'webhook', id: 'w', receiver: 'x', target: {}, due: true } };
      const [queued, lost] = [await create({ outbox: [hook] }), await create({ node: 'gone' })];
      const [woken, asleep] = [await create({ node: 'n' }), await create({ node: 'n' })];
      await Promise.all([release(woken, 1500), release(asleep, 9000)]);
      now = 2000;
      await store.expireLeases('n');
      expect(await store.restoreDue(['a'], now)).toBe(0);

      now = 100;
      expect(await store.get(lost.id)).toMatchObject({ dueAt: 1000 });
      expect(await store.restoreDue(['a'], now)).toBe(3);
      expect(ids(await claim())).toEqual([queued.id, lost.id]);
      expect(await store.outbox.receivers(['webhook'])).toMatchObject([{ dueAt: 100 }]);
      expect(await store.restoreDue(['a'], 2000)).toBe(1);
      expect(ids(await claim())).toEqual([woken.id]);
    });

    test('finds unfinished tasks past their deadline', async () => {
      const [due, done] = [await create({ deadline: 1500, node: 'n' }), await create({ deadline: 1200 })];
      await Promise.all([end(done), create({ deadline: 9000 })]);
      expect((await store.upcoming({ agents: ['a'], poison: true })).deadline).toBe(1500);
      now = 1500;
      expect(ids(await store.overdue(['a'], 9))).toEqual([due.id]);
    });
  });

  describe('leases', () => {
    test('a node with a lease keeps its claims', async () => {
      const task = await create({ node: 'n' });
      expect(await (await open()).expireLeases('other')).toBe(0);
      expect(await store.renewLease('n', 60_000)).toBe(true);
      expect((await append(task, working)).task.seq).toBe(2);
    });

    test('a node whose lease expires loses its claims, is fenced, and cannot renew', async () => {
      await store.acquireLease('silent', 1);
      const task = await create({ node: 'silent' });
      const other = await open();
      await expect.poll(() => other.expireLeases('other')).toBe(1);
      expect(await store.renewLease('silent', 60_000)).toBe(false);
      expect(await append(task, working)).toEqual({ refused: 'fenced' });
      expect(await claim()).toMatchObject([{ id: task.id, crashCount: 1 }]);
    });

    test('a lost claim raises a crash count to one, and further only if the crash was counted in advance', async () => {
      const { id } = await create();
      const crashCountAfter = async (whileClaimed?) => {
        const [task] = await claim({ node: 'gone', poison: true });
        await whileClaimed?.(task.epoch);
        await store.expireLeases('n');
        return (await store.get(id)).crashCount;
      };
      const count = (epoch, crashCount) => store.write(id, { kind: 'crash-count', epoch, crashCount });
      expect([await crashCountAfter(), await crashCountAfter()]).toEqual([1, 1]);
      expect(await crashCountAfter((epoch) => count(epoch, 2))).toBe(2);
      expect(await count(1, 4)).toEqual({ refused: 'fenced' });
      const handOver = { kind: 'release', after: 1, dueAt: 0, why: 'handed-over', crashCount: 2 };
      expect(
        await crashCountAfter((epoch) => count(epoch, 3).then(() => store.write(id, { ...handOver, epoch }))),
      ).toBe(2);
    });

    test('a renewal that shows the clock was set back shortens the other leases', async () => {
      const { dialect } = store;
      const { expiresAt, now: current } = dialect.leases;
      const longLeases = () =>
        dialect.rows(`SELECT id FROM ${dialect.table('nodes')} WHERE ${expiresAt} > ${current} + 600000`);
      await store.acquireLease('dead', 3_600_000);
      await store.renewLease('n', 60_000);
      expect(await longLeases()).toEqual([{ id: 'dead' }]);
      // This is how the node's own row looks once the clock has gone back an hour.
      await store.acquireLease('n', 3_660_000);
      await store.renewLease('n', 60_000);
      expect(await longLeases()).toEqual([]);
    });

    test('a node never expires its own lease', async () => {
      await store.acquireLease('late', -1);
      await create({ node: 'late' });
      expect(await store.expireLeases('late')).toBe(0);
      expect(await store.expireLeases('other')).toBe(1);
    });

    test('a node that has released its lease loses its claims', async () => {
      await create({ node: 'n' });
      await store.releaseLease('n');
      expect(await store.expireLeases('other')).toBe(1);
    });
  });

  describe('listing', () => {
    test('pages through ties and states, newest status first', async () => {
      const tasks = [];
      for (let index = 0; index < 12; index++) {
        now = 1000 + (index >> 2);
        const task = await create();
        tasks.push(index % 3 ? task : (await end(task)).task);
      }
      await Promise.all([create({ owner: 'other' }), create({ agent: 'other' })]);
      const seen = [];
      for (let page; page?.tasks.length !== 0;) {
        page = await store.list({ agent: 'a', owner: 'o', limit: 5, before: seen.at(-1) });
        expect(page.total).toBe(12);
        seen.push(...page.tasks);
      }
      expect(seen).toEqual(tasks.sort((a, b) => b.statusAt - a.statusAt || (a.id < b.id ? 1 : -1)));
    });

    test('filters by context, state and time', async () => {
      const old = await create({ contextId: 'x' });
      now = 2000;
      const done = (await end(await create({ contextId: 'y' }))).task;
      const list = (filter) => store.list({ agent: 'a', owner: 'o', limit: 9, ...filter });
      expect(await list({ contextId: 'x' })).toEqual({ tasks: [old], total: 1 });
      expect(await list({ state: 'TASK_STATE_COMPLETED' })).toEqual({ tasks: [done], total: 1 });
      expect(await list({ statusSince: 2000 })).toEqual({ tasks: [done], total: 1 });
      expect(await list({ contextId: 'x', statusSince: 1001 })).toEqual({ tasks: [], total: 0 });
    });

    test('its total counts each task once, from its opening to its pruning', async () => {
      const total = async (filter?) => (await store.list({ agent: 'a', owner: 'o', limit: 1, ...filter })).total;
      const { task } = await end(await create());
      await Promise.all([end(task), store.write(task.id, { kind: 'outbox', outbox: [] })]);
      await end(await create(), 'TASK_STATE_FAILED');
      await end(await create({ owner: 'other' }));
      await create();
      now = 2000;
      await end(await create());
      expect([await total(), await total({ state: 'TASK_STATE_COMPLETED' })]).toEqual([4, 2]);
      await store.prune({ before: 1500, limit: 10 });
      expect([await total(), await total({ state: 'TASK_STATE_FAILED' })]).toEqual([2, 0]);
    });

    test("finds the earlier tasks of one owner's context", async () => {
      const [first, second] = [await create(), await create()];
      await Promise.all([create({ owner: 'other' }), create({ agent: 'other' }), create({ contextId: 'other' })]);
      const [task] = [await create(), await create()];
      expect(ids(await store.earlier(task.id, 9))).toEqual([second.id, first.id]);
      expect(ids(await store.earlier(task.id, 1))).toEqual([second.id]);
    });
  });

  describe('one run', () => {
    test('its tasks are found by its id, in order, and any other task by its own', async () => {
      const root = await create();
      const child = await create({ correlationId: root.id, agent: 'b' });
      const named = await create({ correlationId: 'a\0"\ud800' });
      const last = await create({ correlationId: root.id });
      expect(await store.correlated(root.id)).toEqual([root, child, last]);
      expect(await store.correlated(child.id)).toEqual([child]);
      expect(await store.correlated(named.correlationId)).toEqual([named]);
      expect(await store.correlated('unknown')).toEqual([]);
    });

    test("its work is found apart from other runs'", async () => {
      const other = await create({ deadline: 1100 });
      const correlationId = 'a"run';
      const wanted = { agents: ['a'], poison: true, correlationId };
      expect(await store.upcoming(wanted)).toMatchObject({ dueAt: null, bytes: 0, deadline: null });
      now = 2000;
      const own = await create({ correlationId, deadline: 1200 });
      expect(await store.upcoming(wanted)).toMatchObject({ dueAt: 2000, bytes: own.bytes, deadline: 1200 });
      expect(ids(await store.overdue(['a'], 9, correlationId))).toEqual([own.id]);
      expect(ids(await claim(wanted))).toEqual([own.id]);
      expect(ids(await claim())).toEqual([other.id]);
    });
  });
}
