/** The overview caches past counts, so these tests check it while a fake clock advances. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { adaptiveCache } from '../../src/admin/adaptive-cache.js';
import { Overviews } from '../../src/admin/overview.js';
import { adminQueries } from '../../src/admin/queries/queries.js';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';

function freezeClocks() {
  vi.useFakeTimers({ toFake: ['Date', 'performance'], now: 1_800_000_000_000 });
  onTestFinished(() => void vi.useRealTimers());
}

test('each task is counted once as it passes into the past, until it leaves the range', async () => {
  freezeClocks();
  const store = await openStore(':memory:');
  onTestFinished(() => store.close());
  const overviews = new Overviews(store, adminQueries(store));
  async function totals() {
    const { buckets } = await overviews.of('15m');
    return ['started', 'finished'].map((key) => buckets.reduce((sum, bucket) => sum + bucket[key], 0));
  }

  let open;
  for (let count = 1; count <= 30; count++) {
    if (open) await store.write(open.id, { kind: 'end', entries: [{ type: 'ended', state: 'TASK_STATE_COMPLETED' }] });
    open = (await store.create(newTask())).task;
    expect(await totals()).toEqual([count, count - 1]);
    vi.advanceTimersByTime(2500);
  }
  vi.advanceTimersByTime(15 * 60_000);
  expect(await totals()).toEqual([0, 0]);
});

test.each([
  ['at once, when it is quick to count', 0, 0],
  ['within ten times its cost', 200, 2000],
])('the past follows a prune and a slow commit %s', async (_, cost, delay) => {
  freezeClocks();
  let lateBy = 0;
  const store = await openStore(':memory:', { now: () => Date.now() - lateBy });
  onTestFinished(() => store.close());
  const queries = adminQueries(store);
  const activity = (period) => {
    if (period.to - period.from > 60_000) vi.advanceTimersByTime(cost);
    return queries.activity(period);
  };
  const overviews = new Overviews(store, { ...queries, activity });
  async function started(wait) {
    vi.advanceTimersByTime(wait);
    return (await overviews.of('15m')).buckets.reduce((sum, bucket) => sum + bucket.started, 0);
  }

  const { task } = await store.create(newTask());
  await store.write(task.id, { kind: 'end', entries: [{ type: 'ended', state: 'TASK_STATE_COMPLETED' }] });
  expect(await started(60_000)).toBe(1);
  await store.prune({ before: Date.now(), limit: 10 });
  expect(await started(delay)).toBe(0);
  lateBy = 30_000;
  await store.create(newTask());
  expect(await started(delay)).toBe(1);
});

test('a slow answer is shared and reused for a while, and a quick one or a failure is not', async () => {
  freezeClocks();
  let [computed, takes] = [0, 1];
  const answer = adaptiveCache(async () => {
    await Promise.resolve();
    vi.advanceTimersByTime(takes);
    if (++computed === 1) throw new Error('Down.');
    return computed;
  });
  await expect(answer()).rejects.toThrow('Down.');
  expect([await answer(), await answer()]).toEqual([2, 3]);
  takes = 100;
  expect([...(await Promise.all([answer(), answer()])), await answer()]).toEqual([4, 4, 4]);
  vi.advanceTimersByTime(1000);
  expect(await answer()).toBe(5);
});
