import { expect, test, vi } from 'vitest';
import { MAX_REPLY_BYTES, UnparsedBytes } from '../../src/client/reply-limits.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { collect } from '../support/rpc.js';

const MIB = 2 ** 20;

vi.mock('node:v8', async (original) => ({
  ...(await original()),
  getHeapStatistics: () => ({ heap_size_limit: 2048 * 2 ** 20 }),
}));

test('a heap of 2 GiB reads the largest task, at the end of a full page', () => {
  expect(MAX_REPLY_BYTES).toBeGreaterThan(LIMITS.inlineBytes + LIMITS.bodyBytes);
});

test('large replies that arrive together share a quarter of the heap, and a small one is not refused', async () => {
  const chunk = Buffer.alloc(MIB, 'a');
  const read = (reply, megabytes) => collect(reply.count(Array(megabytes).fill(chunk)));
  const [first, second, small] = [new UnparsedBytes(), new UnparsedBytes(), new UnparsedBytes()];
  for (const reply of [first, second, small]) await collect(reply.count([Buffer.from('"')]));
  await read(first, 400);
  await expect(read(second, 200)).rejects.toMatchObject({ reason: 'TOO_LARGE' });
  expect(await read(small, 64)).toHaveLength(64);
  first.release();
  expect(await read(second, 200)).toHaveLength(200);
});
