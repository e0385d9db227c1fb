/** Tests a driver against src/store/outbox.ts, and the outbox's part in `create`, `write` and `expireLeases`. */
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../src/protocol/limits.js';
import { openStore } from '../../src/store/index.js';
import { newTask } from './new-task.js';

const EVENT = { type: 'working' };
const PRIVATE = { type: 'result', op: 'x', value: 1 };
const ENDED = { type: 'ended', state: 'TASK_STATE_COMPLETED' };
const HEALTHY = { failures: 0, failingSince: null, lastError: null, givenUp: false, retriedAt: null };
const UNCLAIMED = { node: null, claim: null };

const put = (fields?) => ({
  put: { kind: 'webhook', id: 'w', receiver: 'x', target: { url: 'u' }, due: true, ...fields },
});
const drop = (id = 'w', kind = 'webhook') => ({ drop: { kind, id } });
const taskIds = (found) => found.map(({ task }) => task.id);

/** `emptyDb` gives the address of a fresh store. */
export function outboxContract(emptyDb) {
  let db, store, now;

  async function open() {
    const opened = await openStore(db, { now: () => now });
    onTestFinished(() => opened.close());
    return opened;
  }
  const create = async (...outbox) => (await store.create(newTask({ node: 'n', outbox }))).task.id;
  const change = (id, ...outbox) => store.write(id, { kind: 'outbox', outbox });
  async function append(id, entry, fields?) {
    const { epoch, seq } = await store.get(id);
    return store.write(id, { kind: 'append', epoch, after: seq, entries: [entry], ...fields });
  }
  const entryOf = async (id, kind = 'webhook') => (await store.outbox.of(id, kind))[0];
  const claim = (fields?, node = 'n', connection = store) =>
    connection.outbox.claim(node, [{ kind: 'webhook', receiver: 'x', limit: 100, ...fields }]);
  /** Claims the entry that is longest due, and reports on it. */
  const attempt = async (outcome) => store.outbox.report((await claim({ limit: 1 }))[0], outcome);
  const fail = (dueAt, seq = 0) => attempt({ next: 'retry', seq, error: 'No.', dueAt });

  beforeEach(async () => {
    now = 1000;
    db = await emptyDb();
    store = await open();
    await store.acquireLease('n', 60_000);
  });

  test("one run's outbox entries are found apart from other runs'", async () => {
    const other = await create(put(), put({ id: 'v', receiver: 'y' }));
    now = 2000;
    const own = await create(put());
    const receiver = { kind: 'webhook', receiver: 'x' };
    expect(await store.outbox.receivers(['webhook'], own)).toEqual([{ ...receiver, dueAt: 2000 }]);
    expect(taskIds(await store.outbox.claim('n', [{ ...receiver, limit: 9 }], own))).toEqual([own]);
    expect(taskIds(await claim())).toEqual([other]);
  });

  describe('putting and dropping', () => {
    test('an outbox entry is stored with its task, outside the log, and another connection reads it', async () => {
      const { task, outboxDue } = await store.create(newTask({ outbox: [put({ target: { token: 'secret' } })] }));
      expect(outboxDue).toBe(true);
      const fixed = { kind: 'webhook', id: 'w', receiver: 'x', target: { token: 'secret' } };
      expect(await (await open()).outbox.of(task.id, 'webhook')).toEqual([
        { ...fixed, ...HEALTHY, ...UNCLAIMED, start: 1, seq: 0, dueAt: 1000 },
      ]);
      expect(JSON.stringify(await store.read(task.id))).not.toContain('secret');
    });

    test('an outbox entry that is put with log entries starts after them', async () => {
      const id = await create();
      expect((await append(id, EVENT, { outbox: [put()] })).outboxDue).toBe(true);
      expect(await entryOf(id)).toMatchObject({ start: 2, seq: 0 });
    });

    test('a change to the outbox alone leaves the task as it was, even a finished one', async () => {
      const id = await create();
      const { task } = await append(id, ENDED);
      expect(await change(id, put({ due: false }))).toEqual({ task, entries: [], outboxDue: true });
      expect(await store.get(id)).toEqual(task);
    });

    test('a refused write or a duplicate task changes no outbox entry', async () => {
      const first = newTask({ node: 'n', outbox: [put()] });
      await store.create(first);
      const outbox = [drop(), put({ id: 'other' })];
      expect(await store.create(newTask({ messageKey: first.messageKey, outbox }))).toEqual({ duplicateOf: first.id });
      expect(await append(first.id, EVENT, { outbox, epoch: 9 })).toEqual({ refused: 'fenced' });
      expect(await change('unknown', put())).toEqual({ refused: 'missing' });
      expect(await store.outbox.of(first.id, 'webhook')).toMatchObject([{ id: 'w' }]);
      expect(await store.outbox.of('unknown', 'webhook')).toEqual([]);
    });

    test('entries are kept apart by task, kind and id, and dropping twice is harmless', async () => {
      const id = await create(...['b', 'w', 'a', 'B'].map((name) => put({ id: name })), put({ kind: 'cancel' }));
      const other = await create(put());
      expect((await change(id, drop(), drop())).outboxDue).toBe(false);
      expect((await store.outbox.of(id, 'webhook')).map((entry) => entry.id)).toEqual(['B', 'a', 'b']);
      expect([await entryOf(id, 'cancel'), await entryOf(other)]).toMatchObject([{ id: 'w' }, { id: 'w' }]);
    });

    test.each(['a\u0000b', '\ud800', "'); DROP TABLE cursors; --\\", '😀\r\n'])('%j comes back', async (text) => {
      const id = await create(put({ id: text, target: { text } }));
      await attempt({ next: 'retry', seq: 0, error: text, dueAt: null });
      expect(await entryOf(id)).toMatchObject({ id: text, target: { text }, lastError: text });
      await change(id, drop(text));
      expect(await entryOf(id)).toBeUndefined();
    });

    test('the same target again leaves a claim and a back-off alone, and revives one that was given up', async () => {
      const id = await create(put());
      const [claimed] = await claim();
      await change(id, put());
      await store.outbox.report(claimed, { next: 'retry', seq: 1, error: 'No.', dueAt: 5000 });
      await change(id, put());
      expect(await entryOf(id)).toMatchObject({ seq: 1, dueAt: 5000, failures: 1 });
      now = 5000;
      await fail(null, 1);
      await change(id, put());
      expect(await entryOf(id)).toMatchObject({ ...HEALTHY, seq: 1, dueAt: 5000 });
    });

    test('a new target keeps the position, and forgets the failures', async () => {
      const id = await create(put());
      await append(id, EVENT);
      await fail(5000, 1);
      await change(id, put({ receiver: 'y', target: { url: 'v' } }));
      expect(await entryOf(id)).toMatchObject({ ...HEALTHY, target: { url: 'v' }, start: 1, seq: 1 });
      expect(await store.outbox.receivers(['webhook'])).toEqual([{ kind: 'webhook', receiver: 'y', dueAt: 1000 }]);
    });

    test('the limit on webhooks holds for writes that arrive together, and a write past it fails whole', async () => {
      const id = await create();
      const puts = Array.from({ length: LIMITS.pushConfigsPerTask + 4 }, (_, at) => change(id, put({ id: `${at}` })));
      const failed = (await Promise.allSettled(puts)).filter(({ status }) => status === 'rejected');
      expect(failed).toMatchObject(Array(4).fill({ reason: { reason: 'INVALID_PARAMS' } }));
      await expect(append(id, EVENT, { outbox: [put()] })).rejects.toThrow(/limit/);
      expect((await store.get(id)).seq).toBe(1);
      await change(id, put({ id: (await entryOf(id)).id, target: {} }), put({ kind: 'cancel' }));
      expect(await store.outbox.of(id, 'webhook')).toHaveLength(LIMITS.pushConfigsPerTask);
    });
  });

  describe('becoming due', () => {
    test("an event makes its own task's webhooks due, and a private entry does not", async () => {
      const [id, other] = [await create(), await create()];
      for (const each of [id, other]) await change(each, put({ due: false }));
      now = 2000;
      expect((await append(id, PRIVATE)).outboxDue).toBe(false);
      expect(await store.outbox.receivers(['webhook'])).toEqual([]);
      expect((await append(id, EVENT)).outboxDue).toBe(true);
      expect([await entryOf(id), await entryOf(other)]).toMatchObject([{ dueAt: 2000 }, { dueAt: null }]);
    });

    test("only its task's end makes a cancel due, unless that write drops it", async () => {
      const id = await create(put({ kind: 'cancel', due: false }), put({ kind: 'cancel', id: 'done', due: false }));
      expect((await append(id, EVENT)).outboxDue).toBe(false);
      const ended = await store.write(id, { kind: 'end', entries: [ENDED], outbox: [drop('done', 'cancel')] });
      expect(ended.outboxDue).toBe(true);
      expect(await store.outbox.of(id, 'cancel')).toMatchObject([{ id: 'w', dueAt: 1000 }]);
    });

    test.each([
      ['claimed', () => claim()],
      ['backing off', () => fail(5000)],
      ['given up', () => fail(null)],
    ])('an event does not change an entry that is %s', async (_, prepare) => {
      const id = await create(put());
      await prepare();
      const before = await entryOf(id);
      await append(id, EVENT);
      expect(await entryOf(id)).toEqual(before);
    });

    test('an event that races with a report of idle still leaves the entry due', async () => {
      const ids = await Promise.all(Array.from({ length: 40 }, () => create(put())));
      const other = await open();
      const race = (claimed, at) => {
        const reportIdle = () => other.outbox.report(claimed, { next: 'idle', seq: 1 });
        const event = () => append(claimed.task.id, EVENT);
        return at % 2 ? [reportIdle(), event()] : [event().then(reportIdle)];
      };
      await Promise.all((await claim()).flatMap(race));
      expect(taskIds(await claim()).sort()).toEqual(ids.sort());
    });
  });

  describe('claims', () => {
    test('each receiver of the kinds asked for shows once, with its earliest time', async () => {
      await create(put());
      await fail(9000);
      await create(put({ receiver: 'y' }), put({ kind: 'cancel', receiver: 'y' }));
      await change(await create(), put({ receiver: 'z', due: false }));
      now = 2000;
      await create(put({ receiver: 'y' }));
      const receivers = async (...kinds) =>
        (await store.outbox.receivers(kinds)).map(({ kind, receiver, dueAt }) => `${kind} ${receiver} ${dueAt}`);
      expect((await receivers('webhook', 'cancel')).sort()).toEqual([
        'cancel y 1000',
        'webhook x 9000',
        'webhook y 1000',
      ]);
      expect([await receivers('cancel'), await receivers()]).toEqual([['cancel y 1000'], []]);
    });

    test('take what is due for each receiver, longest due first, up to its limit', async () => {
      const createAt = (time, fields?) => ((now = time), create(put(fields)));
      const [late, early] = [await createAt(3000), await createAt(2000)];
      const [inY] = [
        await createAt(1000, { receiver: 'y' }),
        await createAt(1000, { kind: 'cancel' }),
        await createAt(9000),
      ];
      now = 3000;
      const claimed = await store.outbox.claim(
        'n',
        ['x', 'y'].map((receiver) => ({ kind: 'webhook', receiver, limit: 1 })),
      );
      expect(taskIds(claimed).sort()).toEqual([early, inY].sort());
      expect(await claim()).toEqual([{ task: await store.get(late), entry: await entryOf(late) }]);
      expect(await entryOf(late)).toMatchObject({ node: 'n', claim: expect.any(String), dueAt: null });
      expect(await claim()).toEqual([]);
    });

    test('two connections never get the same entry', async () => {
      const ids = await Promise.all(Array.from({ length: 40 }, () => create(put())));
      const other = await open();
      const claims = [store, other, store, other].map((connection) => claim({ limit: 7 }, 'n', connection));
      const claimed = [...(await Promise.all(claims)).flat(), ...(await claim())];
      expect(taskIds(claimed).sort()).toEqual(ids.sort());
    });

    test.each([
      ['dropped', (id) => change(id, drop())],
      ['dropped and put again', (id) => change(id, drop(), put()).then(() => claim())],
      ['given a new target', (id) => change(id, put({ target: {} }))],
      [
        'claimed again by its own node',
        (_, held) => store.outbox.report(held, { next: 'hand-over', seq: 0 }).then(() => claim()),
      ],
    ])('the holder of an entry that was %s is fenced', async (_, lose) => {
      const id = await create(put());
      const [held] = await claim();
      expect(await store.outbox.holds(held)).toBe(true);
      await lose(id, held);
      const before = await entryOf(id);
      expect(await store.outbox.holds(held)).toBe(false);
      for (const next of ['idle', 'drop']) await store.outbox.report(held, { next, seq: 1 });
      expect(await entryOf(id)).toEqual(before);
    });

    test("expiring leases frees a departed node's entries, at their position, and no others", async () => {
      await store.acquireLease('gone', 60_000);
      const id = await create(put());
      await fail(1000, 1);
      const [lost] = await claim({}, 'gone');
      await create(put());
      const [kept] = await claim();
      await store.releaseLease('gone');
      now = 2000;
      expect(await store.expireLeases('n')).toBe(0);
      expect([await store.outbox.holds(lost), await store.outbox.holds(kept)]).toEqual([false, true]);
      expect(await entryOf(id)).toMatchObject({ ...UNCLAIMED, seq: 1, dueAt: 2000, failures: 1 });
    });
  });

  describe('reports', () => {
    test.each([
      [{ next: 'idle', seq: 2 }, null],
      [{ next: 'idle', seq: 1 }, 2000],
      [{ next: 'hand-over', seq: 2 }, 2000],
    ])('%j at the second log entry leaves the outbox entry due at %s', async (outcome, dueAt) => {
      const id = await create(put());
      await append(id, EVENT);
      now = 2000;
      await attempt(outcome);
      expect(await entryOf(id)).toMatchObject({ ...UNCLAIMED, seq: outcome.seq, dueAt });
    });

    test('a drop removes the entry', async () => {
      const id = await create(put());
      await attempt({ next: 'drop', seq: 0 });
      expect(await entryOf(id)).toBeUndefined();
    });

    test('failures add up, and any progress starts the count again', async () => {
      const start = (now = Date.UTC(2030, 0));
      const id = await create(put());
      await append(id, EVENT);
      await fail(++now);
      await fail(++now);
      expect(await entryOf(id)).toMatchObject({ failures: 2, failingSince: start + 1, lastError: 'No.', dueAt: now });
      await fail(++now, 1);
      expect(await entryOf(id)).toMatchObject({ failures: 1, failingSince: now, seq: 1 });
      await attempt({ next: 'idle', seq: 2 });
      expect(await entryOf(id)).toMatchObject(HEALTHY);
    });

    test('the failing and the given up are listed, longest first, and can be retried', async () => {
      const failAt = async (time, dueAt) => {
        now = time;
        const id = await create(put());
        return fail(dueAt).then(() => id);
      };
      const [givenUp, waiting, claimed] = [
        await failAt(2000, null),
        await failAt(1000, 9000),
        await failAt(3000, 3000),
      ];
      const [held] = await claim();
      await create(put());
      expect(taskIds(await store.outbox.failing(9))).toEqual([waiting, givenUp, claimed]);
      expect(await store.outbox.failing(2)).toMatchObject([
        { entry: { givenUp: false } },
        { entry: { givenUp: true } },
      ]);

      expect([await store.outbox.retry('unknown'), await store.outbox.retry(givenUp)]).toEqual([0, 1]);
      const retried = { failures: 1, lastError: 'No.', givenUp: false, retriedAt: 3000 };
      expect(await entryOf(givenUp)).toMatchObject({ ...retried, failingSince: 2000, dueAt: 3000 });
      expect(await entryOf(waiting)).toMatchObject({ retriedAt: null, dueAt: 9000 });
      expect(await store.outbox.retry()).toBe(3);
      expect(await entryOf(waiting)).toMatchObject({ ...retried, dueAt: 3000 });
      expect(await entryOf(claimed)).toMatchObject({ ...retried, dueAt: null });
      expect(await store.outbox.holds(held)).toBe(true);
    });

    test('a retry during an attempt gives one more as soon as that fails, and a success clears it', async () => {
      const id = await create(put());
      await fail(now);
      const [held] = await claim();
      expect(await store.outbox.retry(id)).toBe(1);
      await store.outbox.report(held, { next: 'retry', seq: 0, error: 'Still no.', dueAt: null });
      expect(await entryOf(id)).toMatchObject({ failures: 2, lastError: 'Still no.', givenUp: false, dueAt: now });
      await fail(now + 500);
      expect(await entryOf(id)).toMatchObject({ failures: 3, dueAt: now + 500 });
      now += 500;
      await attempt({ next: 'idle', seq: 1 });
      expect(await entryOf(id)).toMatchObject(HEALTHY);
    });

    test("one delivery can be retried without its task's others", async () => {
      const hooks = ['a\0', 'b'].map((id) => ({ put: { ...put().put, id } }));
      const id = await create(hooks[0]);
      await store.write(id, { kind: 'outbox', outbox: [hooks[1]] });
      for (const held of await claim())
        await store.outbox.report(held, { next: 'retry', seq: 0, error: 'No.', dueAt: null });
      expect(await store.outbox.retry(id, { kind: 'cancel', id: 'b' })).toBe(0);
      expect(await store.outbox.retry(id, { kind: 'webhook', id: 'a\0' })).toBe(1);
      expect(await store.outbox.of(id, 'webhook')).toMatchObject([{ givenUp: false }, { givenUp: true }]);
    });
  });
}
