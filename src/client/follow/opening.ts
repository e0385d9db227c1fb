/**
 * How following begins: by sending a message, or by re-attaching to a task. A follower re-attaches when it is given a
 * task's id, and when its message is an answer that the task needs no more.
 */
import type { Artifact, Message, SendMessageRequest, StreamResponse } from '../../protocol/types.js';
import { CallFailed, invalidReply } from '../failure.js';
import { retryTransient, type RetrySettings } from '../retry.js';
import { TimeLimit } from '../time-limit.js';
import type { Peer } from '../transports/transport.js';
import { checkAnswer, isFollowUp, staleQuestion } from './answers.js';
import { ownEvent } from './own-events.js';

/** With these HTTP statuses and no A2A error, a server refuses a stream before it has acted on the message. */
const STREAM_REFUSALS = [405, 501];

/** Where a follower starts, and what its caller remembers from earlier attempts. */
export interface StartingPoint {
  /** A message to send, or the id of a task to re-attach to. */
  start: SendMessageRequest | string;
  /** When re-attaching, this is the `answered` of the follower that sent the message. */
  answered?: string | undefined;
  /** When re-attaching, this is the last thing that the agent was heard to say while it worked. */
  workingMessage?: Message | undefined;
  /** The artifacts that a caller who passes each event on has had already. It then gets all others as updates. */
  passedOn?: Artifact[] | undefined;
  /** The `statusKey` of the question that the message answers, if the caller knows it. */
  question?: string | undefined;
  /** True if an earlier follower, perhaps in another process, may have sent the message. */
  mayHaveSent?: boolean;
  /** Is called just before the message is sent, and may throw to hold it back. */
  beforeSend?: () => void;
}

export interface OpeningOptions extends StartingPoint, RetrySettings {
  /** How many milliseconds the agent has to acknowledge the message. */
  ackTimeout?: number | undefined;
  /** True if the caller wants the result and not each chunk. */
  resultOnly?: boolean;
}

/** An open stream of events. Aborting `limit` closes it. */
export interface EventStream {
  events: AsyncIterator<StreamResponse>;
  limit: TimeLimit;
}

export interface Opening {
  /** The agent's first event, which names the task or is a Message. */
  first: StreamResponse;
  /** The stream that the first event came on, if any. */
  stream?: EventStream;
  /** The `statusKey` of a question that the task may still show, though our message has answered it. */
  answered?: string | undefined;
}

/** Gets the agent's first event, and retries transient failures as often as the policy allows. */
export function open(peer: Peer, options: OpeningOptions, streamed: boolean, signal: AbortSignal): Promise<Opening> {
  const { start, answered, question } = options;
  if (typeof start === 'string') {
    return retryTransient(options, signal, async () => ({
      first: { task: await peer.get({ id: start }, signal) },
      answered,
    }));
  }

  const reattachIfAnswered = async (): Promise<Opening | undefined> => {
    const found = await checkAnswer(peer, start.message, question, signal);
    return found && { first: { task: found.task }, answered: found.answered };
  };
  let { mayHaveSent } = options;
  let streams = streamed;
  return retryTransient(options, signal, async () => {
    const reattached = mayHaveSent && (await reattachIfAnswered());
    if (reattached) return reattached;
    options.beforeSend?.();
    mayHaveSent = true;
    try {
      return await send(peer, start, streams, options, signal);
    } catch (error) {
      // An agent refuses an answer if the task has moved on without it. Only the question's key can show that.
      const refused = error instanceof CallFailed && error.kind === 'semantic';
      const movedOn = refused && question !== undefined && (await reattachIfAnswered());
      if (movedOn) return movedOn;
      // Some agents' streams are broken though their plain replies work, and the result needs no stream.
      if (options.resultOnly && isBrokenStream(error)) streams = false;
      throw error;
    }
  });
}

/** Opens a stream under a signal of its own, so that it can be closed while the follower goes on. */
export function eventStream(
  signal: AbortSignal,
  request: (own: AbortSignal) => AsyncIterable<StreamResponse>,
): EventStream {
  const limit = new TimeLimit(signal);
  return { events: request(limit.signal)[Symbol.asyncIterator](), limit };
}

/** Makes `limit` abort with `NO_ACKNOWLEDGEMENT` after `ackTimeout` milliseconds. */
export function withAckTimeout(limit: TimeLimit, ackTimeout: number | undefined): TimeLimit {
  return limit.after(ackTimeout, 'NO_ACKNOWLEDGEMENT', 'The agent did not acknowledge the message');
}

async function send(
  peer: Peer,
  request: SendMessageRequest,
  streamed: boolean,
  options: OpeningOptions,
  signal: AbortSignal,
): Promise<Opening> {
  if (streamed) {
    const opening = await sendOnStream(peer, request, options, signal);
    if (opening) return opening;
  }
  // An answer waits for its result. Asked to return at once, some agents return the question that it has just answered.
  const configuration = { ...request.configuration, returnImmediately: request.message.taskId === undefined };
  const limit = withAckTimeout(new TimeLimit(signal), options.ackTimeout);
  return { first: await limit.during((own) => peer.send({ ...request, configuration }, own)) };
}

/** Returns undefined if the agent turns out not to stream, whatever its card says. */
async function sendOnStream(
  peer: Peer,
  request: SendMessageRequest,
  { ackTimeout }: OpeningOptions,
  signal: AbortSignal,
): Promise<Opening | undefined> {
  const stream = eventStream(signal, (own) => peer.stream(request, own));
  withAckTimeout(stream.limit, ackTimeout);
  try {
    const first = await firstEvent(peer, stream, request.message);
    stream.limit.stopTimer();
    const answers = request.message.taskId && !isFollowUp(request.message);
    return { first, stream, answered: answers && 'task' in first ? staleQuestion(first.task) : undefined };
  } catch (error) {
    stream.limit.release();
    if (error instanceof CallFailed && refusesStream(error)) return undefined;
    throw error;
  }
}

function refusesStream({ reason, code, status = 0 }: CallFailed): boolean {
  if (reason === 'UNSUPPORTED_OPERATION' || reason === 'METHOD_NOT_FOUND') return true;
  return code === undefined && STREAM_REFUSALS.includes(status);
}

/** Whether the agent was reached, and its stream failed or ended before the first event. */
function isBrokenStream(error: unknown): boolean {
  return error instanceof CallFailed && (error.status === 200 || error.status === 500);
}

/** On the stream of an answer, the task is known already, so an update need not name it and must name no other. */
async function firstEvent(peer: Peer, { events }: EventStream, message: Message): Promise<StreamResponse> {
  const { taskId: id, contextId = '' } = message;
  for (let skipped = false; ; skipped = true) {
    const next = await events.next();
    if (next.done && skipped) throw invalidReply('its stream has only events of other tasks.');
    if (next.done) {
      const problem = `${peer.endpoint} ended the stream with no event.`;
      throw new CallFailed('transient', 'UNREACHABLE', problem, { status: 200 });
    }
    // An agent may also reply to an answer with a new task, or with a Message.
    if (!id || 'task' in next.value || 'message' in next.value) return next.value;
    const own = ownEvent(next.value, { id, contextId });
    if (own) return own;
  }
}
