/** Runs a throttle against models of agents, in simulated time. */
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Throttle } from '../../../src/agent/call/back-pressure/throttle.js';
import { Throttles } from '../../../src/agent/call/back-pressure/throttles.js';
import { CallFailed } from '../../../src/client/failure.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const clock = { now: () => Date.now(), setBack: () => 0 };
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Makes 500 calls at once, each with the 5 attempts and the backoff that `task.call` has by default. */
async function simulate({ admits, work, retryAfter = undefined, blocking = false }) {
  const throttle = new Throttle(clock);
  const seen = { open: 0, peak: 0, done: 0, refusals: 0, end: 0 };
  const refusal = new CallFailed('transient', 'RATE_LIMITED', 'Full.', { retryAfter });
  async function attempt(id) {
    const place = throttle.enter(id);
    if (await place.turn) return false;
    await sleep(1);
    if (!admits(seen)) {
      seen.refusals++;
      await sleep(1);
      throttle.refused(place, refusal);
      return false;
    }
    seen.peak = Math.max(seen.peak, ++seen.open);
    if (!blocking) void sleep(1).then(() => throttle.accepted(place));
    await sleep(work);
    seen.open--;
    await sleep(1);
    throttle.accepted(place);
    throttle.leave(place);
    seen.done++;
    return true;
  }
  async function call(id) {
    for (let spent = 0, free = 0, last = Infinity; !(await attempt(id));) {
      const failures = throttle.acceptedAt > last ? ++free : ++spent;
      if (spent === 5) break;
      last = Date.now();
      await sleep(Math.max(retryAfter ?? 0, Math.min(500 * 2 ** (failures - 1), 60_000)));
    }
    seen.end = Date.now();
  }
  for (let id = 0; id < 500; id++) void call(String(id));
  await vi.runAllTimersAsync();
  return seen;
}

const atOnce = (most) => (seen) => seen.open < most;
function bucket(perSecond, size) {
  let [tokens, at] = [size, 0];
  return () => {
    [tokens, at] = [Math.min(size, tokens + ((Date.now() - at) * perSecond) / 1000), Date.now()];
    return tokens >= 1 && tokens-- > 0;
  };
}
function quota(count, per) {
  const used = [];
  return () => (used[Math.floor(Date.now() / per)] = (used[Math.floor(Date.now() / per)] ?? 0) + 1) <= count;
}

test.each([
  ['5 at a time', 5000, { admits: atOnce(5), work: 50 }],
  ['5 at a time, with Retry-After', 5000, { admits: atOnce(5), work: 50, retryAfter: 1000 }],
  ['5 at a time, unacknowledged', 5000, { admits: atOnce(5), work: 50, blocking: true }],
  ['5 at a time, for a minute each', 6_000_000, { admits: atOnce(5), work: 60_000 }],
  ['one at a time', 25_000, { admits: atOnce(1), work: 50 }],
  ['50 at a time', 10_000, { admits: atOnce(50), work: 1000, blocking: true }],
  ['50 a second', 10_000, { admits: bucket(50, 5), work: 2 }],
  ['50 a second, with Retry-After', 10_000, { admits: bucket(50, 50), work: 2, retryAfter: 1000 }],
  ['50 a second, slowly', 10_000, { admits: bucket(50, 5), work: 300 }],
  ['2 a second', 250_000, { admits: bucket(2, 1), work: 2 }],
  ['20 a second, for a minute each', 85_000, { admits: bucket(20, 20), work: 60_000 }],
  ['50 in each second', 10_000, { admits: quota(50, 1000), work: 100 }],
  ['100 in each minute', 240_000, { admits: quota(100, 60_000), work: 100, retryAfter: 60_000 }],
])('an agent that takes %s gets every call, in under twice the ideal time', async (_, ideal, agent) => {
  const { done, refusals, end } = await simulate(agent);
  expect(done).toBe(500);
  expect(refusals).toBeLessThan(500);
  expect(end).toBeLessThan(2 * ideal);
});

test.each([100, 600_000])('full speed comes back when an agent recovers (calls of %i ms)', async (work) => {
  const { done, peak } = await simulate({ admits: ({ open }) => open < 1 || Date.now() > 1000, work, blocking: true });
  expect(done).toBe(500);
  expect(peak).toBeGreaterThan(100);
});

test.each([
  ['nothing', 20_000, atOnce(0)],
  ['one call that hangs', 600_000, atOnce(1)],
])('the calls to an agent that takes %s fail over', async (_, within, admits) => {
  const ends = [];
  const seen = simulate({ admits: (state) => (ends.push(Date.now()), admits(state)), work: 86_400_000 });
  expect((await seen).refusals).toBeLessThan(200);
  expect(ends.at(-1)).toBeLessThan(within);
});

test('a call whose task is parked keeps its place until it comes back, or for three minutes', () => {
  const throttle = new Throttle(clock);
  const [parked, refused] = [throttle.enter('parked'), throttle.enter('refused')];
  throttle.accepted(parked);
  throttle.refused(refused, new CallFailed('transient', 'RATE_LIMITED', 'Full.', { retryAfter: 600_000 }));
  throttle.leave(parked, true);
  const next = throttle.enter('next');
  expect(next.state).toBe('held');
  const resumed = throttle.resume('parked');
  throttle.leave(resumed);
  expect(next.state).toBe('sent');

  throttle.accepted(next);
  throttle.leave(next, true);
  vi.advanceTimersByTime(180_000);
  expect(throttle.enter('last').state).toBe('sent');
});

test('a node forgets the agents that it has not called for longest, but none that is in use', () => {
  const throttles = new Throttles(clock);
  const [idle, used] = [throttles.of({ url: 'idle' }), throttles.of({ url: 'used' })];
  used.enter('call');
  for (let index = 0; index < 1000; index++) throttles.of({ url: String(index) });
  expect(throttles.of({ url: 'used' })).toBe(used);
  expect(throttles.of({ url: 'idle' })).not.toBe(idle);
});
