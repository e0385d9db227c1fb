import type { SendMessageRequest, StreamResponse } from '../protocol/types.js';
import { CallFailed } from './failure.js';
import { retrying, TimeLimit, type Persistence } from './time-limit.js';
import type { Peer } from './transport.js';

/** A stream opens with the task, and so repeats the message. Past this size that could pass the limit of an event. */
const LARGEST_STREAMED_MESSAGE = 1024 * 1024;

/** An open stream. Aborting `limit` cuts it. */
export interface Connection {
  events: AsyncIterator<StreamResponse>;
  limit: TimeLimit;
}

export interface OpeningOptions extends Persistence {
  /** A message to send, or the id of a task. */
  start: SendMessageRequest | string;
  ackTimeout?: number | undefined;
}

export function connection(signal: AbortSignal, open: (own: AbortSignal) => AsyncIterable<StreamResponse>): Connection {
  const limit = new TimeLimit(signal);
  return { events: open(limit.signal)[Symbol.asyncIterator](), limit };
}

/** The agent's first word about a task, and the stream that it came on, if any. */
export function firstWord(
  peer: Peer,
  options: OpeningOptions,
  streamed: boolean,
  signal: AbortSignal,
): Promise<{ first: StreamResponse; rest?: Connection }> {
  const { start, ackTimeout } = options;
  return retrying(options, signal, async () => {
    if (typeof start === 'string') return { first: { task: await peer.get({ id: start }, signal) } };
    if (streamed && JSON.stringify(start.message).length < LARGEST_STREAMED_MESSAGE) {
      const opened = await openStream(peer, start, ackTimeout, signal);
      if (opened) return opened;
    }
    // Asked to return at once, some agents give the question back that has just been answered.
    const configuration = { ...start.configuration, returnImmediately: start.message.taskId === undefined };
    const limit = awaitingAck(new TimeLimit(signal), ackTimeout);
    return { first: await limit.during((own) => peer.send({ ...start, configuration }, own)) };
  });
}

export function awaitingAck(limit: TimeLimit, ackTimeout: number | undefined): TimeLimit {
  return limit.after(ackTimeout, 'NO_ACKNOWLEDGEMENT', 'The agent did not acknowledge the message');
}

/** Undefined if the agent does not stream, whatever its card says. */
async function openStream(
  peer: Peer,
  request: SendMessageRequest,
  ackTimeout: number | undefined,
  signal: AbortSignal,
): Promise<{ first: StreamResponse; rest: Connection } | undefined> {
  const rest = connection(signal, (own) => peer.stream(request, own));
  awaitingAck(rest.limit, ackTimeout);
  try {
    const next = await rest.events.next();
    if (next.done) throw new CallFailed('transient', 'UNREACHABLE', `${peer.endpoint} ended the stream with no event.`);
    rest.limit.stopTimer();
    return { first: next.value, rest };
  } catch (error) {
    rest.limit.release();
    if (error instanceof CallFailed && /^(UNSUPPORTED_OPERATION|METHOD_NOT_FOUND)$/.test(error.reason))
      return undefined;
    throw error;
  }
}
