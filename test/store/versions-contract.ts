/** Tests a driver's versions, pauses, retries and failure codes. */
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { pausedByCode } from '../../src/store/paused-tasks.js';
import { readTask, readTaskAt, SMALL_BYTES } from '../../src/store/read-task.js';
import { collect, userMessage } from '../support/rpc.js';
import { newTask } from './new-task.js';

const ids = (tasks) => tasks.map(({ id }) => id);
const paused = (cause, fields?) => ({ type: 'paused', cause, ...fields });
const ended = (state, code?) => ({
  type: 'ended',
  state: `TASK_STATE_${state}`,
  message: userMessage([{ data: { code } }]),
});

/** `emptyDb` gives the address of a fresh store. */
export function versionsContract(emptyDb) {
  let store, other, now;

  const create = async (fields?) => (await store.create(newTask(fields))).task;
  const append = async (task, ...entries) =>
    (await store.write(task.id, { kind: 'append', epoch: task.epoch, after: task.seq, entries })).task;
  const release = (task, dueAt, why = 'parked') =>
    store.write(task.id, { kind: 'release', epoch: task.epoch, after: task.seq, dueAt, why });
  const pause = (task, entry = paused('operator')) => store.write(task.id, { kind: 'pause', entry });
  const resume = (task, pausedAt) => store.write(task.id, { kind: 'resume', entry: { type: 'resumed' }, pausedAt });
  const upTo = (versions, fields?) => ({
    agents: ['a', 'b'],
    versions: new Map(Object.entries(versions)),
    poison: false,
    ...fields,
  });
  const claim = (versions = {}, fields?) => store.claim({ node: 'n', limit: 10, ...upTo(versions, fields) });

  beforeEach(async () => {
    now = 1000;
    const db = await emptyDb();
    [store, other] = [await openStore(db, { now: () => now }), await openStore(db, { readOnly: true })];
    onTestFinished(() => Promise.all([store.close(), other.close()]));
  });

  describe('versions', () => {
    async function queue(...tasks) {
      const created = [];
      for (const [agent, version] of tasks) {
        now++;
        created.push(await create({ agent, version }));
      }
      return created;
    }

    test("a claim takes no task above its agent's version, and an owner's others in the order that they came due", async () => {
      const huge = Number.MAX_SAFE_INTEGER;
      const [a9, a2, b1, a0, a5, b0, a2Later, aHuge] = await queue(
        ...[
          ['a', 9],
          ['a', 2],
          ['b', 1],
          ['a', 0],
          ['a', 5],
          ['b', 0],
          ['a', 2],
          ['a', huge],
        ],
      );
      expect(ids(await claim({ a: 6 }, { limit: 3, agents: ['a'] }))).toEqual(ids([a2, a0, a5]));
      expect(ids(await claim())).toEqual([b0.id]);
      expect(ids(await claim({ a: 9, b: 1 }, { newestFirst: true }))).toEqual(ids([a2Later, b1, a9]));
      expect(await claim({ a: huge })).toMatchObject([{ id: aHuge.id, version: huge }]);
    });

    test('the next due time is that of a task that the node can run, but a deadline is that of any', async () => {
      await create({ version: 3, deadline: 9000 });
      const [two, one] = await queue(['a', 2], ['a', 1]);
      const upcoming = (a) => store.upcoming(upTo({ a }));
      expect(await upcoming(0)).toMatchObject({ dueAt: null, bytes: 0, deadline: 9000 });
      expect((await Promise.all([1, 2, 7].map(upcoming))).map(({ dueAt }) => dueAt)).toEqual([
        one.dueAt,
        two.dueAt,
        1000,
      ]);
    });

    test('a suspected poison task waits for its version too', async () => {
      const task = await create({ version: 2, node: 'n' });
      await store.write(task.id, { kind: 'crash-count', epoch: task.epoch, crashCount: 2 });
      await release(task, now, 'lost');
      expect((await store.upcoming(upTo({ a: 1 }, { poison: true }))).dueAt).toBeNull();
      expect(await claim({ a: 1 }, { poison: true })).toEqual([]);
      expect(ids(await claim({ a: 3 }, { poison: true }))).toEqual([task.id]);
    });

    test('a task of any version is due again after the clock was set back', async () => {
      await release(await create({ version: 9, node: 'n' }), 5000);
      const task = await create({ version: 4 });
      now = 500;
      expect(await store.restoreDue(['a'], now)).toBe(1);
      expect(ids(await claim({ a: 9 }))).toEqual([task.id]);
    });

    test("a lease names its node's agents, through renewals", async () => {
      await store.acquireLease('old', 60_000);
      await store.acquireLease('new', 60_000, new Map(Object.entries({ a: 2, b: 0 })));
      await store.renewLease('new', 60_000);
      const rows = await other.dialect.rows(`SELECT agents FROM ${other.dialect.table('nodes')} ORDER BY id`);
      expect(rows.map(({ agents }) => JSON.parse(agents))).toEqual([{ a: 2, b: 0 }, {}]);
    });
  });

  describe('pauses', () => {
    test('a paused task is working and never due, until the resume of that very pause', async () => {
      const task = await create();
      expect(await resume(task, now)).toEqual({ refused: 'not-paused' });
      now = 2000;
      await pause(task);
      expect(await other.get(task.id)).toMatchObject({
        state: 'TASK_STATE_WORKING',
        dueAt: null,
        pause: { cause: 'operator', at: 2000, version: 0 },
      });
      expect(await pause(task)).toEqual({ refused: 'paused' });
      expect(await claim()).toEqual([]);
      expect(await resume(task, 1999)).toEqual({ refused: 'not-paused' });
      await resume(task, 2000);
      expect(await claim()).toMatchObject([{ id: task.id, pause: null }]);
    });

    test.each(['released', 'lost with its lease'])('a pause outlasts a claim that is %s', async (how) => {
      const task = await append(await create({ node: 'dead' }), paused('error', { code: 'internal', version: 2 }));
      await (how === 'released' ? release(task, now) : store.expireLeases('n'));
      const pause = { cause: 'error', at: 1000, version: 2 };
      expect(await other.get(task.id)).toMatchObject({ node: null, dueAt: null, pause, code: 'internal' });
      await resume(task, 1000);
      expect(await claim()).toMatchObject([{ id: task.id, code: null, crashCount: 0 }]);
    });

    test('a paused task takes its answer and stays paused, and its deadline still applies', async () => {
      const question = { type: 'question', state: 'TASK_STATE_INPUT_REQUIRED', message: userMessage('?'), op: 'ask#1' };
      const task = await append(await create({ node: 'n', deadline: 1000 }), question);
      await release(task, null);
      expect((await pause(task)).task.state).toBe('TASK_STATE_INPUT_REQUIRED');
      const entries = [{ type: 'answer', message: userMessage('yes') }, { type: 'working' }];
      await store.write(task.id, { kind: 'answer', messageKey: 'a'.repeat(32), entries });
      expect(await store.overdue(['a'], 9)).toMatchObject([{ dueAt: null, pause: { cause: 'operator' } }]);
      await store.write(task.id, { kind: 'end', entries: [ended('CANCELED')] });
      expect(await other.get(task.id)).toMatchObject({ pause: null });
      expect(await pause(task)).toEqual({ refused: 'finished' });
    });

    test('those that code paused are listed from a time on, each once, across pages', async () => {
      const pauseMany = (length, cause) =>
        Promise.all(Array.from({ length }, async () => (await pause(await create(), paused(cause))).task));
      const early = await pauseMany(2, 'error');
      now = 2000;
      const [[resumed, ...late]] = [await pauseMany(503, 'mismatch'), await pauseMany(2, 'operator')];
      await resume(resumed, 2000);
      const since = async (time) => ids((await collect(pausedByCode(other.dialect, time))).flat());
      const all = await since(0);
      expect([all.slice(0, 2).sort(), all.slice(2).sort()]).toEqual([ids(early).sort(), ids(late).sort()]);
      expect(await since(2000)).toEqual(all.slice(2));
      expect(await since(2001)).toEqual([]);
    });
  });

  test.each([
    ['FAILED', 'nul \0 half \ud800 \\', 'nul \0 half \ud800 \\'],
    ['REJECTED', 'no', 'no'],
    ['FAILED', 'x'.repeat(101), null],
    ['COMPLETED', 'fine', null],
  ])('the code of a task that ends as %s is kept (%#)', async (state, given, code) => {
    const task = await append(await create({ node: 'n' }), ended(state, given));
    expect((await other.get(task.id)).code).toBe(code);
  });

  test('a retry and the task that it retries name each other, and nothing else changes', async () => {
    const failed = await append(await create({ node: 'n' }), ended('FAILED', 'internal'));
    const retry = await create({ entry: { ...newTask().entry, retry: { of: failed.id } } });
    await store.write(failed.id, { kind: 'retried', as: retry.id });
    expect(await other.get(retry.id)).toMatchObject({ retryOf: failed.id, retriedAs: null });
    const listed = await other.list({ agent: 'a', owner: 'o', state: 'TASK_STATE_FAILED', limit: 9 });
    expect(listed).toEqual({ tasks: [{ ...failed, retriedAs: retry.id }], total: 1 });
  });

  test.each([
    ['small', 1],
    ['large', SMALL_BYTES],
  ])('a caller sees both ids on a %s retry that was retried', async (_, length) => {
    const entry = { ...newTask().entry, message: userMessage('x'.repeat(length)), retry: { of: 'first' } };
    const { id } = await append(await create({ node: 'n', entry }), ended('FAILED', 'internal'));
    await store.write(id, { kind: 'retried', as: 'third' });
    const record = await other.get(id);
    for (const task of [await readTask(other, record, {}), await readTaskAt(other, record, record.seq, {})])
      expect(task.metadata).toMatchObject({ retryOf: 'first', retriedAs: 'third' });
  });
}
