import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import { Response } from 'undici';
import { isTextual } from '../../admin/describe-part.js';
import { ProtocolError } from '../../protocol/errors.js';
import { parseJson } from '../../protocol/json.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Json, Part } from '../../protocol/types.js';
import type { Signal } from '../../store/incoming-entries.js';
import { HttpError } from '../errors.js';
import { essence } from '../media-types.js';

/** A signal stays in the task's log, which operators read, so it keeps no credentials. */
const CREDENTIALS = ['authorization', 'proxy-authorization', 'cookie', 'x-api-key'];
const HOP_BY_HOP = ['connection', 'expect', 'keep-alive', 'te', 'trailer', 'transfer-encoding', 'upgrade'];
const DROPPED_HEADERS = new Set([...CREDENTIALS, ...HOP_BY_HOP]);

type Contents = Pick<Signal, 'data' | 'files'>;
type Field = [name: string, value: string];

/** Makes a signal of a callback's request. It refuses a body that is not what its `Content-Type` says. */
export async function readSignal(headers: IncomingHttpHeaders, body: Buffer): Promise<Signal> {
  if (!/^(identity)?$/i.test(headers['content-encoding'] ?? '')) {
    throw new HttpError(415, 'CONTENT_TYPE_NOT_SUPPORTED', 'Send the body uncompressed, with no Content-Encoding.');
  }
  const text = isUtf8(body) ? body.toString() : '';
  const contents = body.length === 0 ? { files: [] } : await readContents(headers['content-type'], body, text);
  const kept = Object.entries(headers).filter(([name]) => !DROPPED_HEADERS.has(name));
  return { text, ...contents, headers: Object.fromEntries(kept.map(([name, value]) => [name, String(value)])) };
}

async function readContents(contentType: string | undefined, body: Buffer, text: string): Promise<Contents> {
  const type = essence(contentType ?? 'text/plain');
  if (/^application\/(.+\+)?json$/.test(type)) return { data: parseJson(body) as Json, files: [] };
  if (type === 'multipart/form-data') return readMultipart(contentType as string, body);
  const asFile = (): Part[] => [{ raw: body.toString('base64'), mediaType: contentType ?? 'application/octet-stream' }];
  if (text === '') return { files: asFile() };
  if (type === 'application/x-www-form-urlencoded')
    return { data: formData([...new URLSearchParams(text)]), files: [] };
  return { files: isTextual(type) ? [] : asFile() };
}

async function readMultipart(contentType: string, body: Buffer): Promise<Contents> {
  // The parts are counted first, because many thousands take seconds to parse.
  checkFieldCount(body.toString('latin1').match(/content-disposition\s*:/gi)?.length ?? 0);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- It holds the whole body, which is small and in memory already.
  const form = await new Response(body, { headers: { 'content-type': contentType } }).formData().catch(() => {
    throw new ProtocolError('PARSE_ERROR', 'The body is not a multipart form with the boundary in its Content-Type.');
  });
  const fields: Field[] = [];
  const files: Part[] = [];
  for (const [field, value] of form) {
    if (typeof value === 'string') fields.push([field, value]);
    else {
      const raw = Buffer.from(await value.arrayBuffer()).toString('base64');
      files.push({ raw, filename: value.name, mediaType: value.type, metadata: { field } });
    }
  }
  return { data: formData(fields), files };
}

/** A field that is given more than once becomes a list. */
function formData(fields: Field[]): Json {
  checkFieldCount(fields.length);
  const byName = new Map<string, string | string[]>();
  for (const [name, value] of fields) {
    const earlier = byName.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else byName.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return Object.fromEntries(byName);
}

function checkFieldCount(count: number): void {
  if (count <= LIMITS.formFields) return;
  throw new ProtocolError('INVALID_REQUEST', `The form has more than the limit of ${LIMITS.formFields} fields.`);
}
