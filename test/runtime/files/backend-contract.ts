/** Tests a backend against all of src/runtime/files/backend.ts. */
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** Yields the bytes in one buffer that is filled again for each chunk, as a source may. */
export async function* chunksOf(bytes, size = 100_003) {
  const reused = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) yield reused.subarray(0, bytes.copy(reused, 0, at, at + size));
}

/**
 * `subject` gives the `backend`, `begin(id)` to call before a write, and `remains(id)`, which counts what is stored of a
 * file without asking the backend. `pieceBytes` is the size in which the backend writes.
 */
export function backendContract(pieceBytes, subject) {
  const bytes = randomBytes(2 * pieceBytes + 17);
  const read = (id, start, end) => buffer(subject().backend.read(id, start, end));

  async function write(chunks, { id = randomUUID(), signal = new AbortController().signal } = {}) {
    await subject().begin(id);
    await subject().backend.write(id, chunks, signal);
    return id;
  }

  test.for([0, 1, pieceBytes])('a file of %i bytes is read as it was written', async (size) => {
    const id = await write(chunksOf(bytes.subarray(0, size)));
    expect(sha256(await read(id, 0, size))).toBe(sha256(bytes.subarray(0, size)));
  });

  test('any range of a file of several pieces can be read', async () => {
    const id = await write(chunksOf(bytes));
    const ranges = [
      [0, bytes.length],
      [0, 1],
      [5, 5],
      [pieceBytes - 1, pieceBytes + 1],
      [pieceBytes, pieceBytes + 9],
      [bytes.length - 1, bytes.length],
    ];
    for (const [start, end] of ranges)
      expect(sha256(await read(id, start, end)), `${start}-${end}`).toBe(sha256(bytes.subarray(start, end)));
  });

  test('a read of bytes that are missing fails', async () => {
    const id = await write(chunksOf(Buffer.from('short')));
    await expect(read(id, 0, 6)).rejects.toThrow();
    await expect(read('unknown', 0, 1)).rejects.toThrow();
  });

  test('a delete removes that file alone, and can be repeated', async () => {
    const { backend, remains } = subject();
    const id = await write(chunksOf(Buffer.from('one')));
    const other = await write(chunksOf(Buffer.from('two')), { id: `${id}-2` });
    await backend.delete(id);
    await backend.delete(id);
    await expect(read(id, 0, 3)).rejects.toThrow();
    expect(await remains(id)).toBe(0);
    expect(String(await read(other, 0, 3))).toBe('two');
  });

  test.for(['fails', 'is aborted'])(
    'a write that %s throws the reason, and a delete removes its pieces',
    async (how) => {
      const { backend, remains } = subject();
      const [id, stopper, reason] = [randomUUID(), new AbortController(), new Error('Stopped.')];
      async function* source() {
        yield bytes.subarray(0, pieceBytes + 1);
        if (how === 'fails') throw reason;
        stopper.abort(reason);
        yield bytes;
      }
      await expect(write(source(), { id, signal: stopper.signal })).rejects.toBe(reason);
      expect(await remains(id)).toBe(1);
      await backend.delete(id);
      expect(await remains(id)).toBe(0);
    },
  );
}
