import { Response } from 'undici';
import { LIMITS } from '../protocol/limits.js';
import { httpFailure } from './classify.js';
import { httpRequest, networkFailure, readBody, type HttpResponse, type TlsOptions } from './http.js';

const ERROR_BYTES = 1024 * 1024;
/** How long a stream that we have left may take to end by itself, which saves its connection. */
const DRAIN_WAIT = 100;

export interface FetchOptions {
  tls?: TlsOptions | undefined;
  /** Added to each URL. */
  query?: Record<string, string>;
}

/** A `fetch` for the SDK's transports. It throws the failures that they would strip of status and `Retry-After`. */
export function classifyingFetch({ tls, query = {} }: FetchOptions): typeof fetch {
  const send = async (input: string, init: RequestInit): Promise<Response> => {
    const url = new URL(input);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    const {
      method = 'GET',
      headers,
      body,
    } = init as { method?: string; headers: Record<string, string>; body?: string };
    const signal = init.signal ?? undefined;
    const response = await httpRequest(url, { method, headers, body, signal, tls });

    const { status } = response;
    if (status >= 300) throw await statusFailure(response, signal);
    const type = String(response.headers['content-type'] ?? '');
    const content = type.startsWith('text/event-stream')
      ? eventBytes(response, signal)
      : await readBody(response, LIMITS.replyBytes, 'The reply', signal);
    return new Response(status === 204 || status === 205 ? null : content, {
      status,
      headers: { 'content-type': type },
    });
  };
  return send as unknown as typeof fetch;
}

/** Reads a response that is not a success. */
export async function statusFailure(response: HttpResponse, signal: AbortSignal | undefined): Promise<Error> {
  const body = await readBody(response, ERROR_BYTES, 'The reply', signal).catch(() => Buffer.alloc(0));
  return signal?.aborted ? (signal.reason as Error) : httpFailure(response, body);
}

function eventBytes({ body, url }: HttpResponse, signal: AbortSignal | undefined): ReadableStream<Uint8Array> {
  const chunks = body[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  let left = false;
  return new ReadableStream({
    async pull(controller) {
      const { value } = await chunks
        .next()
        .catch((error: unknown) => Promise.reject(networkFailure(error, url, signal)));
      if (left) return;
      if (value) controller.enqueue(value);
      else controller.close();
    },
    cancel() {
      left = true;
      setTimeout(() => body.destroy(), DRAIN_WAIT).unref();
      chunks.next().catch(() => undefined);
    },
  });
}
