/**
 * Reads what an agent answers over HTTP. The body shows whether it is JSON or a stream of events, and whether it has
 * JSON-RPC's envelope, whatever was asked for and whatever its `Content-Type` says.
 */
import { nestsTooDeep } from '../../protocol/json.js';
import { LIMITS } from '../../protocol/limits.js';
import { isObject } from '../../util/json.js';
import { unreadable } from '../decoder/fields.js';
import { invalidReply, tooLarge, type CallFailed } from '../failure.js';
import { httpRequest, networkFailure, readBody, type HttpRequest, type HttpResponse } from '../http/request.js';
import { ASSURED_EVENT_BYTES, MAX_REPLY_BYTES, UnparsedBytes } from '../reply-limits.js';
import { agentFailure, statusFailure } from './classify.js';
import { serverSentEvents } from './sse.js';

/** How long an abandoned stream may take to end by itself. If it does, its connection can be reused. */
const DRAIN_TIMEOUT_MS = 100;
/** How much white space is read in search of a body's first character. */
const MAX_PEEK_BYTES = 1024;
const HEARTBEAT = /^(ping|heartbeat|keep-?alive)$/i;

/** Yields the result of a request, or that of each event. An empty body yields undefined. */
export async function* httpReplies(url: URL, request: HttpRequest): AsyncGenerator<unknown, void> {
  const { signal } = request;
  const response = await httpRequest(url, request);
  if (response.status >= 300) throw await statusFailure(response, signal);
  // Events that answer a request for one reply are folded in memory, so together they have that reply's limit.
  const maxBytes = request.headers.accept === 'text/event-stream' ? Infinity : MAX_REPLY_BYTES;
  const chunks = response.body[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  const unparsed = new UnparsedBytes();
  try {
    const { start, body } = await peek(chunks);
    const labelled = /^text\/event-stream/i.test(String(response.headers['content-type']));
    // A stream begins with a comment or with a field: data, event, id or retry.
    if (labelled ? /^[{[<]/.test(start) : !/^[:deir]/.test(start)) {
      const json = await readJson({ ...response, body: unparsed.count(body) }, signal);
      unparsed.release();
      yield resultOf(json);
    } else if ((yield* eventResults(body, maxBytes, unparsed)) === 0 && !labelled) {
      throw notJson(start);
    }
  } catch (error) {
    throw networkFailure(error, response.url, signal);
  } finally {
    unparsed.release();
    if (!response.body.destroyed) {
      setTimeout(() => response.body.destroy(), DRAIN_TIMEOUT_MS).unref();
      chunks.next().catch(() => undefined);
    }
  }
}

/** The status tells a follower that this is a whole page, which may be a proxy's, and not a fault in an agent's JSON. */
function notJson(text: string): CallFailed {
  return Object.assign(unreadable('it is not JSON', text), { status: 200 });
}

export function tooDeep(): CallFailed {
  return invalidReply(`it nests deeper than the limit of ${LIMITS.replyNesting} levels.`);
}

/** Returns the text that a body begins with, and the whole body. Leaving a loop over that does not close it. */
async function peek(chunks: AsyncIterator<Buffer, undefined>): Promise<{ start: string; body: AsyncIterable<Buffer> }> {
  let head = Buffer.alloc(0);
  let start = '';
  while (/^\uFFFD?$/.test(start) && head.length < MAX_PEEK_BYTES) {
    const { value } = await chunks.next();
    if (!value) break;
    head = Buffer.concat([head, value]);
    start = head.toString('utf8', 0, MAX_PEEK_BYTES).trimStart();
  }
  return { start, body: prepend(head, chunks) };
}

async function* prepend(head: Buffer, chunks: AsyncIterator<Buffer, undefined>): AsyncIterable<Buffer> {
  for (let chunk: Buffer | undefined = head; chunk; chunk = (await chunks.next()).value) yield chunk;
}

async function readJson(
  response: Omit<HttpResponse, 'body'> & { body: AsyncIterable<Buffer> },
  signal: AbortSignal | undefined,
): Promise<unknown> {
  const text = (await readBody(response, MAX_REPLY_BYTES, 'The reply', signal)).toString().trim();
  const json = parse(text);
  if (json === undefined && text) throw notJson(text);
  return json;
}

/** Returns how many events there were. */
async function* eventResults(
  body: AsyncIterable<Buffer>,
  maxBytes: number,
  unparsed: UnparsedBytes,
): AsyncGenerator<unknown, number> {
  let count = 0;
  let size = 0;
  const events = serverSentEvents(unparsed.count(body, ASSURED_EVENT_BYTES));
  for await (const { event = 'message', data, unfinished } of events) {
    unparsed.release();
    count++;
    size += data.length;
    if (size > maxBytes) throw tooLarge('The reply', maxBytes);
    const json = parse(data);
    if (unfinished && json === undefined) break;
    if (event === 'error') throw agentFailure(isObject(json) ? json : { message: json ?? data });
    // Some servers keep a stream alive with events of their own, and some end it as OpenAI does.
    const isFiller = event === 'message' ? /^(\[DONE\])?$/.test(data) : HEARTBEAT.test(event) || !isObject(json);
    if (isFiller) continue;
    if (json === undefined) throw unreadable('an event is not JSON', data);
    yield resultOf(json);
  }
  return count;
}

/** Returns undefined for text that is not JSON. */
function parse(text: string): unknown {
  if (text.length > LIMITS.replyNesting && nestsTooDeep(Buffer.from(text), LIMITS.replyNesting)) throw tooDeep();
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Takes a result out of its envelope, if it has one, and throws if it is an error. */
function resultOf(json: unknown): unknown {
  if (!isObject(json)) return json;
  // A bare task may have fields of its own by these names.
  if (json.status && json.id && !json.jsonrpc) return json;
  if (json.error || (typeof json.code === 'number' && typeof json.message === 'string')) throw agentFailure(json);
  return 'result' in json ? json.result : json;
}
