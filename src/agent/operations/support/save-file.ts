import { file, type PartOptions, type Parts } from '../../../protocol/content.js';
import type { FileSource } from '../../api/task.js';
import type { Host } from '../../replay/host.js';
import type { Attempt } from './attempt.js';

/** A type and a subtype, and any parameters that a header can hold. */
const MEDIA_TYPE = /^[\w!#$&^.+-]{1,100}\/[\w!#$&^.+-]{1,100}(\s*;[ -~]{0,200})?$/;
const MAX_FILENAME_LENGTH = 255;

/** A step's `save`. The attempt notes each file, so that its outcome can keep or discard it. */
export async function saveFile(
  host: Host,
  attempt: Attempt,
  source: FileSource,
  options: PartOptions = {},
): Promise<Parts> {
  const filename = options.filename ?? (source instanceof File ? source.name : undefined);
  if (filename !== undefined && (typeof filename !== 'string' || filename.length > MAX_FILENAME_LENGTH))
    throw new TypeError(`A filename must be text of up to ${MAX_FILENAME_LENGTH} characters.`);
  const { default: mime } = await import('mime');
  const mediaType =
    options.mediaType ||
    (source instanceof Blob && source.type) ||
    mime.getType(filename ?? '') ||
    'application/octet-stream';
  if (!MEDIA_TYPE.test(mediaType)) throw new TypeError("mediaType must be a media type, such as 'text/csv'.");

  const files = attempt.openFiles();
  let id = '';
  const onBegin = (given: string): void => void files.set((id = given), false);
  const { signal } = attempt;
  const url = await host.saveFile({ ...bytesOf(source), mediaType, filename, signal, onBegin });
  files.set(id, true);
  return file({ url, mediaType, filename, metadata: options.metadata });
}

function bytesOf(source: unknown): { chunks: AsyncIterable<Uint8Array>; size?: number } {
  if (source instanceof ArrayBuffer) return bytesOf(new Uint8Array(source));
  if (source instanceof Uint8Array) return { chunks: asBytes([source]), size: source.length };
  if (source instanceof Blob) return { chunks: asBytes(source.stream()), size: source.size };
  if (Symbol.asyncIterator in Object(source)) return { chunks: asBytes(source as AsyncIterable<unknown>) };
  throw new TypeError('save takes bytes, a Blob or a stream. For a file on disk, give it fs.createReadStream(path).');
}

async function* asBytes(chunks: AsyncIterable<unknown> | unknown[]): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) {
    if (typeof chunk === 'string') yield Buffer.from(chunk);
    else if (chunk instanceof Uint8Array) yield chunk;
    else throw new TypeError(`A stream that is saved must give bytes or text, not ${typeof chunk}.`);
  }
}
