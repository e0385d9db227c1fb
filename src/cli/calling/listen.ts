import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import QuickLRU from 'quick-lru';
import { Decoder } from '../../client/decoder/decoder.js';
import { parseJson } from '../../protocol/json.js';
import { MAX_REPLY_BYTES } from '../../client/reply-limits.js';
import type { StreamResponse } from '../../protocol/types.js';
import { hostInUrl, listen } from '../../server/http/listener.js';
import { isLoopback } from '../../server/http/local.js';
import { digest } from '../../util/ids.js';
import { readAtMost } from '../files.js';
import { drained, note, print } from '../terminal/screen.js';
import { field } from '../terminal/text.js';
import { UsageError } from '../usage-error.js';
import { CliError } from './cli-error.js';
import type { OutputFlags, PushFlags } from './flags.js';
import { eventFormat } from './output.js';
import { authenticationOf } from './webhooks.js';

/** How many event ids are kept to drop duplicates. A duplicate arrives soon after the first delivery. */
const MAX_REMEMBERED_EVENTS = 100_000;

interface ListenFlags extends OutputFlags, PushFlags {
  host: string;
  port: number;
}

class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** `baton listen` */
export async function listenForWebhooks(flags: ListenFlags): Promise<void> {
  const { host, port } = flags;
  if (!(authenticationOf(flags) ?? flags.pushToken) && !isLoopback(hostInUrl(host))) {
    throw new UsageError(`Others can reach ${host}, so give --push-token or --push-auth.`);
  }
  const listener = await listen(host, port).catch((error: unknown) => {
    throw new CliError('INTERNAL', (error as Error).message);
  });
  const seen = new QuickLRU<string, true>({ maxSize: MAX_REMEMBERED_EVENTS });

  async function receive(request: IncomingMessage): Promise<void> {
    checkRequest(request, flags);
    const event = await readEvent(request);
    const id = request.headers['webhook-id'];
    if (id && seen.has(digest(String(id)))) return;
    if (id) seen.set(digest(String(id)), true);
    // Events of many tasks are interleaved here, so each is formatted on its own and names its task.
    const format = eventFormat(flags);
    const task = flags.output === 'text' && 'artifactUpdate' in event ? field('Task', event.artifactUpdate.taskId) : '';
    print(task + format.next(event) + format.end());
    await drained();
  }

  listener.answerWith((request, response) => {
    receive(request).then(
      () => response.writeHead(204).end(),
      (error: unknown) => {
        const { message } = error as Error;
        note(`warning: Refused a request. ${message}`);
        const headers = { 'content-type': 'text/plain; charset=utf-8', allow: 'POST', connection: 'close' };
        response.writeHead(error instanceof HttpError ? error.status : 400, headers).end(`${message}\n`);
      },
    );
  });
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  note(`Listening for webhooks at ${listener.url}`);
  await stopped;
  await listener.close();
}

function checkRequest({ method, headers }: IncomingMessage, flags: PushFlags): void {
  if (method !== 'POST') throw new HttpError(405, 'Events come by POST.');
  if (headers.origin !== undefined) throw new HttpError(403, 'Web pages may not post here.');
  if (!matches(headers['x-a2a-notification-token'], flags.pushToken)) {
    throw new HttpError(401, 'X-A2A-Notification-Token is missing or wrong.');
  }
  // An authentication scheme is case-insensitive.
  const canonical = (value?: string): string | undefined =>
    value?.replace(/^\S+ +/, (scheme) => `${scheme.trim().toLowerCase()} `);
  if (!matches(canonical(headers.authorization), canonical(flags.pushAuth))) {
    throw new HttpError(401, 'Authorization is missing or wrong.');
  }
}

function matches(given: string | string[] | undefined, secret: string | undefined): boolean {
  return secret === undefined || timingSafeEqual(Buffer.from(digest(String(given ?? ''))), Buffer.from(digest(secret)));
}

/** Reads a webhook's body, which is an event in A2A 1.0 and the whole task in 0.3. */
async function readEvent(request: IncomingMessage): Promise<StreamResponse> {
  const limit = MAX_REPLY_BYTES;
  const announced = Number(request.headers['content-length'] ?? 0);
  const bytes = announced > limit ? undefined : await readAtMost(request.iterator({ destroyOnReturn: false }), limit);
  if (!bytes) throw new HttpError(413, `The body is larger than the limit of ${limit / 2 ** 20} MiB.`);
  const body = parseJson(bytes);
  try {
    return new Decoder().event(body);
  } catch {
    throw new HttpError(400, 'The body is neither an A2A event nor a task.');
  }
}
