/**
 * The one way to follow a remote task to its end. The client and `task.call` both use it, over any peer.
 *
 *   send or re-attach ──▶ read the stream ──cut, ended or stalled──▶ wait ──▶ get ──▶ subscribe …
 *
 * Until the agent has named the task (opening.ts), failures are retried only as often as the policy says. After that
 * the message is never sent again, and only the agent's own error, the timeout or the signal stops the follower.
 */
import { isAsking, isTerminal } from '../../protocol/states.js';
import type { StreamResponse, TaskStatus } from '../../protocol/types.js';
import { pause } from '../../util/abort.js';
import { backoff } from '../../util/backoff.js';
import { CallFailed } from '../failure.js';
import { waitAfter } from '../retry.js';
import { TimeLimit } from '../time-limit.js';
import type { Peer } from '../transports/transport.js';
import { statusKey } from './catch-up.js';
import { eventStream, open, type OpeningOptions } from './opening.js';
import { Snapshots } from './snapshots.js';
import { StreamReader } from './stream-reader.js';
import { TaskView } from './task-view.js';

const POLL_INTERVAL_MS = { min: 100, max: 5000 };
/** A stream is first checked against its task when it has been silent for this many of the longest poll intervals. */
const SILENT_POLL_INTERVALS = 3;

export interface FollowerOptions extends OpeningOptions {
  /** False opens no stream. `'later'` sends the message without one, and then follows the task as usual. */
  streaming: boolean | 'later';
  signal?: AbortSignal | undefined;
  timeout?: number | undefined;
  /** The longest wait between polls. */
  pollInterval?: number | undefined;
  /** True goes on following while the task asks a question. */
  throughQuestions?: boolean | undefined;
}

export class RemoteTaskFollower {
  readonly view: TaskView;
  /** The `statusKey` of a question that has been answered, which an agent may go on showing while it works. */
  answered: string | undefined;
  private readonly snapshots: Snapshots;
  private readonly reader: StreamReader;
  private readonly polling: { delay: number; maxDelay: number };

  constructor(
    private readonly peer: Peer,
    private readonly options: FollowerOptions,
  ) {
    this.view = new TaskView(options.workingMessage, options.passedOn);
    this.snapshots = new Snapshots(peer, this.reportRetry.bind(this));
    this.polling = { delay: POLL_INTERVAL_MS.min, maxDelay: options.pollInterval ?? POLL_INTERVAL_MS.max };
    this.reader = new StreamReader(this, peer, this.snapshots, options, this.polling.maxDelay * SILENT_POLL_INTERVALS);
  }

  /** Whether following is over: the task has ended or asks a new question, or the agent replied with a Message. */
  isSettled(): boolean {
    const { status, message } = this.view;
    return status ? this.endsAt(status) : message !== undefined;
  }

  /** Yields each of the task's events once, however many connections that takes. */
  async *events(): AsyncGenerator<StreamResponse, void> {
    const { signal, timeout } = this.options;
    // An abort signal is costly to make, so the caller's own serves if there is no timeout.
    const limit =
      signal && timeout === undefined
        ? { signal, release: () => undefined }
        : new TimeLimit(signal).after(timeout, 'TIMEOUT', 'The task did not finish');
    // A caller that wants only the result always reads to the end, so its share is sure to be released.
    if (this.options.resultOnly) this.view.size.share();
    try {
      yield* this.follow(limit.signal);
    } catch (error) {
      if (!(error instanceof CallFailed) || !this.view.task) throw error;
      const { id, contextId, status } = this.view.task;
      // The error may be kept or stored, so it must not hold what was too large.
      throw Object.assign(error, { task: error.reason === 'TOO_LARGE' ? { id, contextId, status } : this.view.task });
    } finally {
      this.view.size.release();
      limit.release();
    }
  }

  /** Whether following is over once the task has this status. */
  endsAt(status: TaskStatus): boolean {
    if (!isAsking(status.state)) return isTerminal(status.state);
    return !this.options.throughQuestions && statusKey(status) !== this.answered;
  }

  private async *follow(signal: AbortSignal): AsyncGenerator<StreamResponse, void> {
    const { streaming, start, resultOnly } = this.options;
    const streamed = this.peer.streaming && streaming === true;
    const { first, stream, answered } = await open(this.peer, this.options, streamed, signal);
    this.answered = answered;
    let failure: CallFailed | undefined;
    if (stream) failure = yield* this.reader.read(stream, signal, first);
    else yield* this.view.apply(typeof start === 'string' ? first : await this.reader.withAnswer(first, signal));

    // A subscription can garble the task on a 0.3 server (doubled-chunks.ts), so it is made only for the chunks' sake.
    let subscribes = this.peer.streaming && streaming !== false && !(resultOnly && this.peer.legacy);
    // After a stream has stopped, the task is read before the next subscription.
    for (let idleRounds = 0, viewIsFresh = !stream; !this.isSettled(); viewIsFresh = true) {
      const before = this.view.eventCount;
      if (viewIsFresh && subscribes) {
        const subscription = eventStream(signal, (own) => this.peer.subscribe(this.view.id, own));
        failure = yield* this.reader.read(subscription, signal);
        if (this.isSettled()) return;
      }
      idleRounds = this.view.eventCount === before ? idleRounds + 1 : 1;
      // A refusal mostly means that the task has just finished. If it has not, the agent cannot stream it to us.
      if (failure?.kind === 'semantic') subscribes = false;
      else await pause(failure ? this.reportRetry(failure, idleRounds) : backoff(this.polling, idleRounds), signal);
      failure = undefined;

      const task = this.reader.checked(await this.snapshots.read(this.view.id, signal));
      const missed = this.view.apply({ task });
      if (missed.length > 0) idleRounds = 0;
      yield* missed;
    }
  }

  /** Tells `onRetry` of a failure, and returns how many milliseconds to wait. */
  private reportRetry(error: CallFailed, failures: number): number {
    const wait = waitAfter(error, this.polling, failures);
    this.options.onRetry?.(error, wait);
    return wait;
  }
}
