/** A browser may need no credentials, or send them unasked, so these checks keep out the pages of other origins. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { HttpError } from '../errors.js';
import { nonLocalRequestError } from '../http/local.js';

const SOURCES = [
  ...['script', 'style', 'connect', 'frame'].map((kind) => `${kind}-src 'self'`),
  // The page shows the files that agents send it by `data:` URLs, which have no origin and fetch nothing.
  ...['img', 'media'].map((kind) => `${kind}-src 'self' data:`),
].join('; ');

const HEADERS = {
  'content-security-policy': `default-src 'none'; ${SOURCES}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`,
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/** Sets the security headers on every response, and on a local server refuses another machine or origin. */
export function guardAll(request: FastifyRequest, reply: FastifyReply, local: boolean): HttpError | undefined {
  reply.headers(HEADERS);
  // The origins that CORS allows to call the server's agents are refused here too.
  if (!local || !nonLocalRequestError(request.raw)) return undefined;
  const message = 'The console answers only its own page, on this machine. Open it at localhost or 127.0.0.1.';
  return new HttpError(403, 'INVALID_REQUEST', message);
}

/**
 * Refuses a cross-site request to the API, although another site may link to the page. An `img` or a `script` element
 * sends no `Origin` header, so the check uses `Sec-Fetch-Site`. Browsers do not send that to a public host over plain
 * HTTP, so `Origin` is checked in its absence.
 */
export function guardApi(
  { method, headers }: FastifyRequest,
  { publicUrl }: { publicUrl?: string },
): HttpError | undefined {
  const { 'sec-fetch-site': site, origin, host = '' } = headers;
  const ownOrigins = [`http://${host}`, `https://${host}`, publicUrl && new URL(publicUrl).origin];
  const isOwn =
    site === undefined ? origin === undefined || ownOrigins.includes(origin) : ['same-origin', 'none'].includes(site);
  if (!isOwn) {
    return new HttpError(403, 'INVALID_REQUEST', 'The admin API takes no request from a page of another origin.');
  }
  if (method === 'POST' && !/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    return new HttpError(415, 'INVALID_REQUEST', 'Send JSON, with Content-Type: application/json.');
  }
  return undefined;
}
