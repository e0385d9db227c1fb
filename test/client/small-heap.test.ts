import { expect, onTestFinished, test, vi } from 'vitest';
import { ASSURED_EVENT_BYTES, UnparsedBytes } from '../../src/client/reply-limits.js';
import { collect } from '../support/rpc.js';

const MIB = 2 ** 20;

vi.mock('node:v8', async (original) => ({
  ...(await original()),
  getHeapStatistics: () => ({ heap_size_limit: 256 * 2 ** 20 }),
}));

function readEvent(start, filling, megabytes) {
  const event = new UnparsedBytes();
  onTestFinished(() => event.release());
  const chunks = [Buffer.from(start), ...Array(megabytes).fill(Buffer.alloc(MIB, filling))];
  return collect(event.count(chunks, ASSURED_EVENT_BYTES));
}

test.for([
  ['small objects', 'data: [', '{},', 8],
  ['small objects after a comment with a quote', ': "\ndata: [', '{},', 8],
  ['two-byte text', 'data: "€', 'a', 50],
])('an event of %s is refused before it could fill the heap', async ([, ...event]) => {
  await expect(readEvent(...event)).rejects.toThrow('Once parsed, the reply');
});

test('JSON inside a string counts as text', async () => {
  expect(await readEvent('data: "', '\\"{},[],', 12)).toHaveLength(13);
});

test('events that arrive together share a quarter of the heap, and a small one is not refused', async () => {
  await readEvent('data: [', '{},', 4);
  await expect(readEvent('data: "', 'a', 20)).rejects.toThrow('Together with the others');
  expect(await readEvent('data: "', 'a', 4)).toHaveLength(5);
});
