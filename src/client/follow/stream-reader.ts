import type { StreamResponse, Task, TaskStatus } from '../../protocol/types.js';
import { CallFailed } from '../failure.js';
import { isEmptySuccess, resultParts } from '../reply.js';
import type { TimeLimit } from '../time-limit.js';
import type { Peer } from '../transports/transport.js';
import { catchUp } from './catch-up.js';
import { DoubledChunks } from './doubled-chunks.js';
import { isAgentError, isUnreadable } from './failures.js';
import { readMessages } from './messages.js';
import type { EventStream, OpeningOptions } from './opening.js';
import { ownEvent } from './own-events.js';
import type { Snapshots } from './snapshots.js';
import type { TaskView } from './task-view.js';
import { startWatchdog } from './watchdog.js';

/** What the reader needs of the `RemoteTaskFollower` that it reads for. */
interface Follower {
  readonly view: TaskView;
  answered: string | undefined;
  isSettled(): boolean;
  endsAt(status: TaskStatus): boolean;
}

/** Reads each of a follower's streams into its view. */
export class StreamReader {
  private readonly view: TaskView;
  private readonly doubled = new DoubledChunks();
  /** Why an event could not be read, if one could not. It may have held the answer. */
  private unread: CallFailed | undefined;

  constructor(
    private readonly follower: Follower,
    private readonly peer: Peer,
    private readonly snapshots: Snapshots,
    private readonly options: OpeningOptions,
    /** After this many milliseconds of silence, a stream is checked against its task. */
    private readonly maxSilence: number,
  ) {
    this.view = follower.view;
  }

  /** Corrects a snapshot by what the streams have shown. It throws if the snapshot hides an answer that was unreadable. */
  checked(task: Task): Task {
    if (this.unread && isEmptySuccess(task)) throw this.unread;
    return this.doubled.removeFrom(task);
  }

  /**
   * Reads a stream until the task settles or the stream stops, and returns why it failed, if following can go on.
   * `first` is given for the stream that the message was sent on, and is the event that has been read from it.
   */
  async *read(
    stream: EventStream,
    signal: AbortSignal,
    first?: StreamResponse,
  ): AsyncGenerator<StreamResponse, CallFailed | undefined> {
    try {
      const opening = first && (yield* readMessages(stream, first, this.view, signal));
      if (first && !opening) return undefined;
      const { failure, begun } = yield* this.readTaskEvents(stream, signal, opening);
      if (!failure || !begun) return failure;
      if (isUnreadable(failure)) this.unread = failure;
      if (!isAgentError(failure)) return failure;
      const task = await this.snapshots.readAfterError(
        this.view.id,
        failure,
        (status) => this.follower.endsAt(status),
        signal,
      );
      if (task) yield* this.view.apply({ task });
      return failure;
    } finally {
      stream.limit.release();
      await stream.events.return?.();
    }
  }

  /** Returns the stream's failure, if it had one, and whether any event came before it. */
  private async *readTaskEvents(
    { events, limit }: EventStream,
    signal: AbortSignal,
    first: StreamResponse | undefined,
  ): AsyncGenerator<StreamResponse, { failure?: CallFailed; begun: boolean }> {
    const { view } = this;
    if (first) yield* view.apply(await this.withAnswer(first, signal));
    const ids = { id: view.id, contextId: view.task?.contextId ?? '' };
    const watchdog = startWatchdog(this.maxSilence, () => void this.abortIfStalled(limit));
    // A subscription's chunks can be placed only after a snapshot that is as new as our view.
    let [begun, inSync] = [first !== undefined, first !== undefined];
    let hasSnapshot = false;
    const hasNoGaps = first !== undefined && 'task' in first;
    try {
      while (!this.follower.isSettled()) {
        const next = await events.next().catch((error: unknown) => {
          if (signal.aborted || !(error instanceof CallFailed)) throw error;
          return error;
        });
        if (next instanceof CallFailed) return { failure: next, begun };
        if (next.done) {
          // The agent has finished with our message, so a question that shows from now on is a new one.
          if (first) this.follower.answered = undefined;
          break;
        }
        let event = ownEvent(next.value, ids);
        if (!event) continue;
        begun = true;
        if ('artifactUpdate' in event && !inSync) {
          if (hasSnapshot || !this.peer.legacy) continue;
          view.size.add(event);
          this.doubled.note(event.artifactUpdate);
          watchdog.refresh();
          continue;
        }
        if ('statusUpdate' in event && !hasNoGaps && this.follower.endsAt(event.statusUpdate.status)) {
          // A chunk may have fallen between the snapshot and the stream, or there was no snapshot.
          const task = await this.snapshots.tryRead(view.id, signal);
          if (task && this.follower.endsAt(task.status)) event = { task: this.doubled.removeFrom(task) };
          else if (!inSync) break;
        }
        const updates = view.apply(await this.withAnswer(event, signal));
        if ('task' in event) [inSync, hasSnapshot] = [!view.aheadOfSnapshot, true];
        watchdog.refresh();
        yield* updates;
      }
      return { begun };
    } finally {
      watchdog.stop();
    }
  }

  /**
   * If an event completes the task with no artifact, returns in its place a snapshot that has a better answer. Some agents
   * only store their artifact. Others leave the answer in the history, which an update lacks and `historyLength` cuts.
   */
  async withAnswer(event: StreamResponse, signal: AbortSignal): Promise<StreamResponse> {
    const { view, options } = this;
    const cut = typeof options.start !== 'string' && options.start.configuration?.historyLength !== undefined;
    const ending = 'statusUpdate' in event ? event.statusUpdate : 'task' in event && cut ? event.task : undefined;
    if (ending?.status.state !== 'TASK_STATE_COMPLETED') return event;
    const id = 'id' in ending ? ending.id : ending.taskId;
    const seen = Object.assign({ id, ...view.task }, { history: [] }, ending, { id });
    if (!id || resultParts(seen).length > 0) return event;
    const isEmpty = isEmptySuccess(seen);
    const task = await (isEmpty && !view.workingMessage
      ? this.snapshots.readCompleted(id, options, signal)
      : this.snapshots.tryRead(id, signal));
    if (task?.status.state !== 'TASK_STATE_COMPLETED') return event;
    return (isEmpty ? !isEmptySuccess(task) : resultParts(task).length > 0) ? { task } : event;
  }

  /** A silent stream has stalled only if the task has changed meanwhile. */
  private async abortIfStalled(limit: TimeLimit): Promise<void> {
    const before = this.view.eventCount;
    const snapshot = await this.snapshots.tryRead(this.view.id, limit.signal);
    const { task, eventCount } = this.view;
    if (!snapshot || !task || eventCount !== before || catchUp(task, snapshot).events.length === 0) return;
    limit.abort(new CallFailed('transient', 'UNREACHABLE', `The stream from ${this.peer.endpoint} has stalled.`));
  }
}
