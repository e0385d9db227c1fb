import { AsyncLocalStorage } from 'node:async_hooks';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { SilentRelays } from '../../../src/agent/call/silent-relays.js';
import { systemClock } from '../../../src/util/clock.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function withRoomForTwo() {
  const relays = new SilentRelays(systemClock, 2);
  const parked = [];
  const watch = (name, silentFor = 0) => relays.watch(silentFor, (wait) => parked.push([name, wait]));
  return { relays, parked, watch };
}

test('the relays that have been silent longest are parked, and their polls are spread out', () => {
  const { parked, watch } = withRoomForTwo();
  for (const name of 'abcd') watch(name);
  vi.advanceTimersByTime(999);
  expect(parked).toEqual([]);
  vi.advanceTimersByTime(60_000);
  expect(parked).toEqual([
    ['a', 6000],
    ['b', 6005],
  ]);
});

test('a relay that hears something or ends takes no room', () => {
  const { parked, watch } = withRoomForTwo();
  const [stopFirst, , stopThird] = [watch('a'), watch('b'), watch('c')];
  stopThird();
  vi.advanceTimersByTime(1000);
  stopFirst();
  watch('d');
  vi.advanceTimersByTime(60_000);
  expect(parked).toEqual([]);
});

test('a poll that finds no news listens again only if there is room', () => {
  const { parked, watch } = withRoomForTwo();
  const stop = watch('a', 7000);
  watch('b', 7000);
  watch('c', 7000);
  stop();
  watch('d', 7000);
  expect(parked).toEqual([['c', 6000]]);
});

test('a relay is parked in its own async context', () => {
  const { relays, watch } = withRoomForTwo();
  const context = new AsyncLocalStorage();
  const seen = [];
  context.run('own', () => relays.watch(7000, () => seen.push(context.getStore())));
  watch('b');
  watch('c');
  context.run('other', () => vi.advanceTimersByTime(1000));
  expect(seen).toEqual(['own']);
});
