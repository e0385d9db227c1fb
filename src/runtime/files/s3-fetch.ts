/**
 * The `fetch` that the S3 client uses. Unlike the global one it does not copy each part, it uses the forward proxy, it
 * follows no redirect, and it limits how long the bucket may be silent instead of how long a download may take.
 */
import { sharedAgent } from '../../client/http/request.js';
import { withUserAgent } from '../../client/http/user-agent.js';
import { retry } from '../../util/retry.js';

/** S3 expects its clients to repeat a request now and then, and one lost part should not cost a whole upload. */
const RETRY_WAITS_MS = [100, 400];
const RETRIED = /^(429|5\d\d|ECONNRESET|EPIPE|UND_ERR_SOCKET)$/;

/** It holds only a status and a code, since the body of S3's error may repeat the access key's id and the signature. */
export class BucketRefusal extends Error {
  readonly code: string | undefined;

  constructor(
    readonly status: number,
    body: string,
  ) {
    const code = /<Code>(\w{1,60})<\/Code>/.exec(body)?.[1];
    super(`The bucket answered ${status}${code ? ` ${code}` : ''}.`);
    this.code = code;
  }
}

export function s3Fetch(timeout: number, signal: AbortSignal | undefined): typeof fetch {
  return (url, init = {}) =>
    retry(() => send(new URL(url), init, timeout, signal), {
      signal,
      waitAfter(error, failures) {
        const reason = error instanceof BucketRefusal ? error.status : (error as NodeJS.ErrnoException).code;
        return RETRIED.test(String(reason)) ? RETRY_WAITS_MS[failures - 1] : undefined;
      },
    });
}

async function send(url: URL, init: RequestInit, timeout: number, signal: AbortSignal | undefined): Promise<Response> {
  const sent = init.headers as Record<string, string>;
  const response = await sharedAgent().request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: init.method ?? 'GET',
    headers: withUserAgent(sent),
    body: init.body as string | Uint8Array | undefined,
    headersTimeout: timeout,
    bodyTimeout: timeout,
    signal,
  });
  const { statusCode: status, body } = response;
  if (status >= 300) throw new BucketRefusal(status, await body.text());
  const headers = { etag: String(response.headers.etag ?? '') };
  return new Response(sent.range ? ReadableStream.from(body) : (await body.text()) || null, { status, headers });
}
