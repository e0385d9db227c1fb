import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import { convertOnce } from '../../util/shared-values.js';
import type { EventStream } from '../task-events.js';
import { slices, WRITE_BYTES } from './shared-json.js';

/** A stream sends a comment this often, which is well under the idle timeout of common proxies and clients. */
const KEEP_ALIVE_INTERVAL_MS = 15_000;

/** How a binding wraps an event or an error before it is sent. */
export interface Framing {
  /** The text around an event's JSON. */
  before: string;
  after: string;
  error(error: unknown): object;
}

/** Sends events as Server-Sent Events, no faster than the client reads them. */
export async function sendEvents(reply: FastifyReply, events: EventStream<object>, framing: Framing): Promise<void> {
  const response = openStream(reply);
  // A large event takes several writes, and a comment must not come between them.
  let sending = false;
  const keepAlive = setInterval(() => sending || response.write(': keep-alive\n\n'), KEEP_ALIVE_INTERVAL_MS);
  try {
    for await (const batch of events) {
      sending = true;
      await sendBatch(response, batch, framing);
      sending = false;
    }
  } catch (error) {
    response.write(errorEvent(framing.error(error)));
  } finally {
    clearInterval(keepAlive);
    response.end();
  }
}

/** Sends a stream whose only event is an error. */
export function sendErrorEvent(reply: FastifyReply, error: object): void {
  openStream(reply).end(errorEvent(error));
}

async function sendBatch(response: ServerResponse, batch: object[], { before, after }: Framing): Promise<void> {
  let text = '';
  for (const json of convertOnce(batch, toJson)) {
    text += `data: ${before}`;
    if (typeof json === 'string') {
      text += json;
    } else {
      for (const piece of [text, ...slices(json)]) await write(response, piece);
      text = '';
    }
    text += `${after}\n\n`;
    if (text.length < WRITE_BYTES / 4) continue;
    await write(response, text);
    text = '';
  }
  if (text) await write(response, text);
}

/** A long text is given as a buffer, which a socket can send without a copy of its own. */
function toJson(batch: object[]): (string | Buffer)[] {
  return batch.map((event) => {
    const json = JSON.stringify(event);
    return json.length > WRITE_BYTES / 4 ? Buffer.from(json) : json;
  });
}

/** Resolves once the response has room for more, or has closed. */
export function write(response: ServerResponse, piece: string | Uint8Array): Promise<void> | undefined {
  return response.destroyed || response.write(piece) ? undefined : drained(response);
}

function openStream(reply: FastifyReply): ServerResponse {
  return reply.hijack().raw.writeHead(200, {
    ...(reply.getHeaders() as OutgoingHttpHeaders),
    'content-type': 'text/event-stream',
    'cache-control': 'no-cache, no-transform',
    'x-accel-buffering': 'no',
  });
}

function errorEvent(error: object): string {
  return `event: error\ndata: ${JSON.stringify(error)}\n\n`;
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      response.off('drain', done).off('close', done);
      resolve();
    };
    response.on('drain', done).on('close', done);
  });
}
