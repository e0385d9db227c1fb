import { file, type PartOptions, type Parts } from '../../../protocol/content.js';
import type { FileSource } from '../../api/task.js';
import type { FileToSave, Host } from '../../replay/host.js';
import type { Attempt } from './attempt.js';
import { bytesOf, openSource } from './file-source.js';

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
  const opened = openSource(source);
  const close = (): void => opened.close?.();
  const { signal } = attempt;
  signal.addEventListener('abort', close);
  try {
    const description = await describe(source, options);
    const files = attempt.openFiles();
    let id = '';
    const onBegin = (given: string): void => void files.set((id = given), false);
    const chunks = bytesOf(opened, signal);
    const url = await host.saveFile({ ...description, chunks, size: opened.size, signal, onBegin });
    files.set(id, true);
    return file({ url, ...description, metadata: options.metadata });
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}

async function describe(source: FileSource, options: PartOptions): Promise<Pick<FileToSave, 'mediaType' | 'filename'>> {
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
  return { mediaType, filename };
}
