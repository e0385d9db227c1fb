import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { parts, type Parts } from '../protocol/content.js';
import { parseJson } from '../protocol/json.js';
import type { Json, Part } from '../protocol/types.js';
import { fileProblem, localPath, readAtMost } from './files.js';
import type { PartFlags, PartSource } from './part-flags.js';
import { UsageError } from './usage-error.js';

const MAX_FILE_MIB = 64;

/**
 * Builds the message from `words`, which make its first part, and the flags of `addPartFlags`. It returns undefined if
 * neither was given.
 */
export async function readMessage(words: string[], { parts: sources = [] }: PartFlags): Promise<Parts | undefined> {
  if (sources.filter(({ kind, value }) => kind === 'data' && value === '-').length > 1) {
    throw new UsageError('"--data -" can be given only once, as there is one stdin.');
  }
  const read: Part[] = words.length > 0 ? [{ text: words.join(' ') }] : [];
  for (const source of sources) {
    const { mediaType } = source;
    read.push({ ...(await readPart(source)), ...(mediaType && { mediaType }) });
  }
  return read.length > 0 ? parts(...read) : undefined;
}

async function readPart({ kind, value }: PartSource): Promise<Part> {
  if (kind === 'text') return { text: value };
  return kind === 'data' ? { data: await readData(value) } : readFilePart(value);
}

/** Reads the value of `--data`. */
export async function readData(value: string): Promise<Json> {
  const inline = /^\s*[{[]/.test(value);
  const bytes = inline ? Buffer.from(value) : await readBytes('--data', value);
  try {
    return parseJson(bytes) as Json;
  } catch (error) {
    const problem = (error as Error).message.replace('The body is', 'It is').replace(/\s+/g, ' ');
    throw new UsageError(`--data${inline ? '' : ` ${value}`}: ${problem}`);
  }
}

async function readFilePart(value: string): Promise<Part> {
  const { default: mime } = await import('mime');
  if (/^(?!file:)[a-z][\w+.-]+:\/\//i.test(value)) {
    if (!URL.canParse(value)) throw new UsageError(`--file ${value} is not a valid URL.`);
    return { url: value, mediaType: mime.getType(new URL(value).pathname) ?? undefined };
  }
  const raw = (await readBytes('--file', value)).toString('base64');
  const filename = basename(localPath(value));
  return { raw, filename, mediaType: mime.getType(filename) ?? 'application/octet-stream' };
}

async function readBytes(flag: '--data' | '--file', name: string): Promise<Buffer> {
  let bytes: Buffer | undefined;
  try {
    const source = flag === '--data' && name === '-' ? process.stdin : createReadStream(localPath(name));
    bytes = await readAtMost(source, MAX_FILE_MIB * 2 ** 20);
  } catch (cause) {
    throw new UsageError(`${flag} ${name} ${fileProblem(cause)}`, { cause });
  }
  if (bytes) return bytes;
  throw new UsageError(`${flag} ${name} is larger than the limit of ${MAX_FILE_MIB} MiB. Give --file its URL.`);
}
