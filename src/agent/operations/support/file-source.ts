/** Gives one shape to everything that `save` takes. */
import type { Readable } from 'node:stream';

/** Hashing a larger chunk at once would hold up other tasks. */
const MAX_CHUNK_BYTES = 2 ** 20;

export interface OpenSource {
  chunks: AsyncIterable<unknown> | unknown[];
  size?: number;
  /** Releases the source, even if it was never read or a read is waiting. */
  close?: () => void;
}

/** Call it before any `await`: a Node stream that fails with no listener ends the process. */
export function openSource(source: unknown): OpenSource {
  if (source instanceof ArrayBuffer) return openSource(new Uint8Array(source));
  if (source instanceof Uint8Array) return { chunks: [source], size: source.length };
  if (source instanceof Blob) return { ...openSource(source.stream()), size: source.size };
  if (source instanceof ReadableStream) {
    const reader = source.getReader();
    return fromIterator({ next: () => reader.read() as Promise<IteratorResult<unknown>> }, () => reader.cancel());
  }
  if (!(Symbol.asyncIterator in Object(source)))
    throw new TypeError('save takes bytes, a Blob or a stream. For a file on disk, give it fs.createReadStream(path).');
  if (isNodeStream(source)) {
    if (source.readableEnded) throw new TypeError('The stream has been read already. Open it inside the step.');
    source.on('error', ignore);
    return { chunks: source, close: () => void source.destroy() };
  }
  const iterator = (source as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  return fromIterator(iterator, async () => iterator.return?.());
}

export async function* bytesOf({ chunks }: OpenSource, signal: AbortSignal): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) {
    signal.throwIfAborted();
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    if (!(bytes instanceof Uint8Array))
      throw new TypeError(`A stream that is saved must give bytes or text, not ${typeof chunk}.`);
    for (let start = 0; start < bytes.length; start += MAX_CHUNK_BYTES)
      yield bytes.subarray(start, start + MAX_CHUNK_BYTES);
  }
  // A source that an abort has closed may look as if it had ended.
  signal.throwIfAborted();
}

function fromIterator(iterator: AsyncIterator<unknown>, close: () => Promise<unknown>): OpenSource {
  return { chunks: { [Symbol.asyncIterator]: () => iterator }, close: () => void close().catch(ignore) };
}

/** Many libraries' streams come from the package readable-stream, and are no instances of Node's class. */
function isNodeStream(source: unknown): source is Readable {
  const { on, destroy } = source as Partial<Readable>;
  return typeof on === 'function' && typeof destroy === 'function';
}

function ignore(): void {
  // The read that fails reports the error.
}
