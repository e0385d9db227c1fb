import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { TaskFailed } from 'baton-a2a';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agentOf, inMemory, latch, serving } from '../support/agents.js';

const quick = (task) => task.step('quick', () => delay(5, 'won'));
const sleepInHelper = async (task) => void (await task.sleep('1h'));
const busy = agentOf({
  name: 'busy',
  run: () => Promise.reject(new TaskFailed('Later.', { retryable: true })),
});

/** Runs an agent without moving the clock. `signals` has one signal for each execution. */
async function started(run) {
  const signals = [];
  const result = await inMemory((task) => (signals.push(task.signal), run(task))).start('go');
  return { result, signals };
}

describe('code that has moved on from a race is not parked by the loser', () => {
  test.each([
    ['a timer', (task) => task.sleep('1h')],
    ['a timer with a callback', (task) => task.sleep('1h').then(() => 'late')],
    ['a timer in a helper', sleepInHelper],
    ['a question', (task) => task.ask('Well?')],
    ['a call that waits to be retried', (task) => task.call(busy, 'go', { retry: { delay: '1h' } })],
    [
      'a step that waits to be retried',
      (task) => task.step('bad', () => JSON.parse(''), { retry: { attempts: 2, delay: '1h' } }),
    ],
    [
      'a step that fails after the race, and then waits to be retried',
      (task) => task.step('bad', () => delay(10).then(() => JSON.parse('')), { retry: { attempts: 2, delay: '1h' } }),
    ],
  ])('%s', async (_, loser) => {
    const { result, signals } = await started(async (task) => {
      const winner = await Promise.race([loser(task), (async () => await quick(task))()]);
      await delay(20);
      await readFile(import.meta.filename);
      void task.progress('Nearly');
      await task.step('next', () => 1);
      await delay(20);
      return winner;
    });
    expect([result.state, result.text, signals.length]).toEqual(['completed', 'won', 1]);
  });

  test('while it awaits a promise from outside the task', async () => {
    const { open, opened } = latch();
    const { result, signals } = await started(async (task) => {
      await Promise.race([quick(task), task.sleep('1h')]);
      return await opened;
    });
    open('opened');
    await expect.poll(async () => (await result.after(0)).text).toBe('opened');
    expect(signals).toHaveLength(1);
  });
});

test('code that does its own I/O beside a long wait holds no concurrency slot', async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  async function run(task) {
    if (task.text === 'other') return 'ran';
    signals.push(task.signal);
    await Promise.race([quick(task), task.sleep('1h')]);
    working.open();
    await delay(600_000, undefined, stop);
  }
  const [working, signals] = [latch(), []];
  const server = await serving(run, { concurrency: 1 });
  await server.start('go');
  await working.opened;
  expect((await server.send('other')).task.status.state).toBe('TASK_STATE_COMPLETED');
  expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
});

describe('code that really waits is parked', () => {
  const afterRace = (then) => async (task) => {
    const timer = task.sleep('1h');
    await Promise.race([quick(task), timer]);
    await delay(5);
    await then(task, timer);
  };

  test.each([
    ['for all of a step and a timer', (task) => Promise.all([quick(task), task.sleep('1h')])],
    ['for the loser itself', afterRace((_, timer) => timer)],
    ['for a new timer', afterRace(sleepInHelper)],
    [
      'once another branch has finished its I/O',
      (task) => Promise.all([quick(task).then(() => delay(5)), task.sleep('1h')]),
    ],
    [
      'beside a timer that it does not await',
      (task) => Promise.all([quick(task).then(() => void setTimeout(() => {}, 50)), task.sleep('1h')]),
    ],
  ])('%s', async (_, run) => {
    const { result, signals } = await started(async (task) => void (await run(task)));
    expect(signals[0].reason?.message).toMatch(/parked/);
    expect((await result.after('2h')).state).toBe('completed');
  });

  test.each([
    ['nothing', () => undefined],
    ['random bytes', () => randomBytes(8)],
    ['a timeout signal', () => AbortSignal.timeout(60_000)],
  ])('after a delay, if it makes %s and awaits a helper that began earlier', async (_, make) => {
    const { result, signals } = await started(async (task) => {
      const helper = sleepInHelper(task);
      await quick(task);
      make();
      await helper;
    });
    await result.after('5s');
    expect(signals[0].reason?.message).toMatch(/parked/);
    expect((await result.after('1h')).state).toBe('completed');
  });
});
