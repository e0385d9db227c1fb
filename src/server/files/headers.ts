import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { create as contentDisposition } from 'content-disposition';
import filenamify from 'filenamify';
import fresh from 'fresh';
import parseRange from 'range-parser';
import { fileNameOf } from '../../admin/describe-part.js';
import type { StoredFile } from '../../store/files.js';
import { HttpError } from '../errors.js';
import { essence } from '../media-types.js';

/** A browser saves the file. If one showed it all the same, it would have no origin, and could run and load nothing. */
const HEADERS = {
  'content-security-policy': "sandbox; default-src 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'x-robots-tag': 'noindex',
  // A cache must ask each time, so that a file that has been erased is gone.
  'cache-control': 'private, no-cache, no-transform',
  'x-accel-buffering': 'no',
  'accept-ranges': 'bytes',
};

/** Pages trust scripts and styles from their own origin, so these are served as plain text. */
const ACTIVE = /(java|ecma|j|live)script|^text\/css$/;

/** A response, whose body is the file's bytes from `start` up to, but not including, `end`. */
export interface FileResponse {
  status: number;
  headers: OutgoingHttpHeaders;
  start: number;
  end: number;
}

export function responseFor({ method, headers: asked }: IncomingMessage, file: StoredFile): FileResponse {
  const { size, filename, mediaType } = file;
  const etag = `"${file.hash}"`;
  // `fetch` adds Cache-Control: no-cache to a conditional request, and `fresh` would then call the copy stale.
  if (fresh({ 'if-none-match': asked['if-none-match'] }, { etag }))
    return { status: 304, headers: { ...HEADERS, etag }, start: 0, end: 0 };
  const range = method === 'GET' ? rangeOf(asked, size, etag) : undefined;
  const [start, end] = range ? [range.start, range.end + 1] : [0, size];
  const headers = {
    ...HEADERS,
    etag,
    'content-type': servedType(mediaType),
    'content-length': end - start,
    'content-disposition': contentDisposition(safeName(fileNameOf({ filename, mediaType }, 'file'))),
    ...(range && { 'content-range': `bytes ${range.start}-${range.end}/${size}` }),
  };
  return { status: range ? 206 : 200, headers, start, end: method === 'GET' ? end : start };
}

/** Returns a name that has no path, control character or reserved name in it. */
export function safeName(name: string): string {
  return filenamify(name.slice(-255).replace(/\p{Cs}/gu, '_'), { replacement: '_' });
}

/** A Range that is malformed, in another unit or in several pieces is ignored, as RFC 9110 allows. */
function rangeOf(asked: IncomingHttpHeaders, size: number, etag: string): parseRange.Range | undefined {
  const { range = '', 'if-range': ifRange = etag } = asked;
  if (!/^bytes=/i.test(range) || ifRange !== etag) return undefined;
  // A suffix that is longer than the file means all of it, but the parser calls it unsatisfiable.
  if (Number(/=-(\d+)$/.exec(range)?.[1]) > size) return undefined;
  const ranges = parseRange(size, range, { combine: true });
  if (ranges !== -1) return ranges !== -2 && ranges.length === 1 ? ranges[0] : undefined;
  throw new HttpError(416, 'INVALID_REQUEST', `The range is outside the file, which has ${size} bytes.`, {
    headers: { 'content-range': `bytes */${size}` },
  });
}

function servedType(mediaType: string): string {
  const type = essence(mediaType);
  if (ACTIVE.test(type)) return 'text/plain';
  // Browsers read what follows a comma as another type, which replaces the first.
  return mediaType.includes(',') ? type : mediaType.replace(/\s+;/, ';');
}
