/** HTTP for the client: shared connection pools, redirects that leak no credentials, and bodies of bounded size. */
import type { IncomingHttpHeaders } from 'node:http';
import { Agent, type Dispatcher } from 'undici';
import { SetupError } from '../../util/setup-error.js';
import { parseUrl } from '../../util/urls.js';
import { CallFailed, shownUrl, tooLarge } from '../failure.js';
import { decodeContent, isUndecodable, type ResponseBody } from './content-encoding.js';
import { poolFor } from './proxy.js';
import { withUserAgent } from './user-agent.js';

/** TLS settings, for a private certificate authority or mutual TLS. */
export interface TlsOptions {
  /** The certificate authorities to trust in place of the default ones, as PEM text. */
  ca?: string;
  /** The client's certificate for mutual TLS, as PEM text. */
  cert?: string;
  /** The private key of `cert`, as PEM text. */
  key?: string;
  /** Set this to false to accept any certificate, which is not safe outside tests. Default true. */
  rejectUnauthorized?: boolean;
}

export interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  /** Credentials that go in the URL. */
  query?: Record<string, string> | undefined;
  body?: string | undefined;
  signal?: AbortSignal | undefined;
  tls?: TlsOptions | undefined;
  /** Refuses a redirect to another origin. */
  sameOrigin?: boolean;
  /** The dispatcher to use in place of the shared pools, also for every redirect. */
  through?: Dispatcher | undefined;
}

export interface HttpResponse {
  /** The URL that answered, after any redirects. */
  url: URL;
  status: number;
  headers: IncomingHttpHeaders;
  /** The body, with any `Content-Encoding` decoded. */
  body: ResponseBody;
}

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
/** Only these headers follow a redirect to another origin. Any other may be a credential. */
const CROSS_ORIGIN_HEADER = /^(accept|content-type|user-agent|(x-)?a2a-(version|extensions))$/i;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** An undici `Agent` keeps one pool for each origin. */
const agents = new Map<string, Agent>();

export function sharedAgent(tls: TlsOptions = {}): Agent {
  const key = JSON.stringify(tls);
  const agent =
    agents.get(key) ??
    new Agent({
      factory: (origin) => poolFor(new URL(origin), { connect: { ...tls } }),
    });
  agents.set(key, agent);
  return agent;
}

/** Sends a request and follows redirects. Once a redirect leaves the origin, credentials are no longer sent. */
export async function httpRequest(
  url: URL,
  { method, headers, query = {}, body, signal, tls, sameOrigin, through }: HttpRequest,
): Promise<HttpResponse> {
  const agent = through ?? sharedAgent(tls);
  headers = withUserAgent(headers);
  for (let redirects = 0, trusted = true; ; redirects++) {
    // A redirect often repeats the request's query, so credentials are removed from it for another origin.
    for (const [name, value] of Object.entries(query)) {
      if (trusted) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    const { origin, pathname, search } = url;
    // The dispatcher's timeouts are off, because a stream may be silent for hours.
    const response = await agent
      .request({ origin, path: pathname + search, method, headers, body, signal, headersTimeout: 0, bodyTimeout: 0 })
      .catch((error: unknown) => Promise.reject(networkFailure(error, url, signal)));
    const { location } = response.headers;
    if (!REDIRECT_STATUSES.includes(response.statusCode) || typeof location !== 'string') {
      const content = decodeContent(response.statusCode, response);
      return { url, status: response.statusCode, headers: content.headers, body: content.body };
    }

    void response.body.dump();
    const next = httpUrl(location, url);
    if (!next || redirects === MAX_REDIRECTS) {
      throw new CallFailed('semantic', 'HTTP_ERROR', `${shownUrl(url)} redirects in a circle, or to no web address.`);
    }
    if (next.origin !== origin) {
      if (sameOrigin) throw new CallFailed('semantic', 'HTTP_ERROR', `${shownUrl(url)} redirects to another origin.`);
      trusted = false;
      headers = Object.fromEntries(Object.entries(headers).filter(([name]) => CROSS_ORIGIN_HEADER.test(name)));
    }
    url = next;
  }
}

export function httpUrl(text: string, base?: URL): URL | undefined {
  const url = parseUrl(text, base);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Reads a body of at most `limit` bytes, counted after decoding. `what` names the body in the error. */
export async function readBody(
  response: Omit<HttpResponse, 'body'> & { body: AsyncIterable<unknown> },
  limit: number,
  what: string,
  signal?: AbortSignal,
): Promise<Buffer<ArrayBuffer>> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of response.body as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (Math.max(size, Number(response.headers['content-length'] ?? 0)) > limit) throw tooLarge(what, limit);
      chunks.push(chunk);
    }
  } catch (error) {
    throw networkFailure(error, response.url, signal);
  }
  return Buffer.concat(chunks);
}

export function networkFailure(error: unknown, url: URL, signal?: AbortSignal): Error {
  if (signal?.aborted) return signal.reason as Error;
  if (error instanceof CallFailed) return error;
  const { code = '', message } = error as NodeJS.ErrnoException;
  if (code === 'UND_ERR_INVALID_ARG') return new SetupError(`The request cannot be sent: ${message}.`);
  if (isUndecodable(error)) {
    const problem = `${shownUrl(url)} sent a body whose Content-Encoding cannot be decoded: ${message}.`;
    return new CallFailed('semantic', 'HTTP_ERROR', problem);
  }
  return new CallFailed('transient', 'UNREACHABLE', `Cannot reach ${shownUrl(url)}: ${message || code}.`);
}

/** Returns `Retry-After` in milliseconds, and at most an hour. The header may hold seconds or a date. */
export function retryAfterOf({ 'retry-after': header = '' }: IncomingHttpHeaders): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.min(Math.max(wait, 0), MAX_RETRY_AFTER_MS);
}
