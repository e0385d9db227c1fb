import { TaskFold } from '../../protocol/fold.js';
import { isAsking } from '../../protocol/states.js';
import type {
  Artifact,
  Message,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatus,
} from '../../protocol/types.js';
import { joinMessages, partsAfter } from '../chunks.js';
import { invalidReply } from '../failure.js';
import { isEmptySuccess, mayBeAnswer, replyOf } from '../reply.js';
import { catchUp } from './catch-up.js';
import { ReplySize } from './reply-size.js';

/** A remote task as its follower knows it. It is the fold of the events that the follower has yielded. */
export class TaskView {
  id = '';
  /** The Message that the agent replied with, if it opened no task. Several on one stream are joined. */
  message: Message | undefined;
  /** True if the last snapshot was older than the view, so the chunks that follow it may have been seen already. */
  aheadOfSnapshot = false;
  /** How many events have changed the view since the first. */
  eventCount = 0;
  readonly size = new ReplySize();
  private fold: TaskFold | undefined;
  /** The ids of the artifacts whose last chunk has come. */
  private readonly finished = new Set<string>();
  /** The id of the agent's message that ended the history when `workingMessage` came. */
  private olderMessageId: string | undefined;

  /** `workingMessage` is the last thing that the agent said while it worked. It is the answer if nothing else is. */
  constructor(
    public workingMessage?: Message,
    private readonly passedOn?: Artifact[],
  ) {}

  get task(): Task | undefined {
    return this.fold?.task;
  }

  get status(): TaskStatus | undefined {
    return this.fold?.status;
  }

  /** Applies an event, and returns the events to yield for it. A later snapshot becomes the updates that lead to it. */
  apply(event: StreamResponse): StreamResponse[] {
    const events = this.fold ? this.applyLater(this.fold, event) : this.applyFirst(event);
    if (this.fold && !('artifactUpdate' in event)) this.keepWorkingMessage(this.fold, event);
    for (const each of events) this.size.add(each);
    return events;
  }

  private applyFirst(event: StreamResponse): StreamResponse[] {
    if ('message' in event) {
      this.message = joinMessages(this.message, event.message);
    } else if ('task' in event) {
      this.id = event.task.id;
      this.fold = new TaskFold(
        this.passedOn ? Object.assign({}, event.task, { artifacts: this.passedOn }) : event.task,
      );
      if (this.message?.role === 'ROLE_AGENT') this.workingMessage = this.message;
      this.message = undefined;
      if (this.passedOn) return [{ task: this.fold.task }, ...this.applySnapshot(this.fold, event.task)];
    } else {
      // Many 0.3 agents open with an update.
      const { taskId: id, contextId } = 'statusUpdate' in event ? event.statusUpdate : event.artifactUpdate;
      if (!id) throw invalidReply('the first event names no task.');
      return [
        ...this.applyFirst({ task: { id, contextId, status: { state: 'TASK_STATE_SUBMITTED' } } }),
        ...this.apply(event),
      ];
    }
    return [event];
  }

  private applyLater(fold: TaskFold, event: StreamResponse): StreamResponse[] {
    if ('task' in event) return this.applySnapshot(fold, event.task);
    const news =
      'artifactUpdate' in event && !this.passedOn
        ? { artifactUpdate: this.withoutRepeat(fold, event.artifactUpdate) }
        : event;
    fold.apply(event);
    this.eventCount++;
    return [news];
  }

  private applySnapshot(fold: TaskFold, snapshot: Task): StreamResponse[] {
    const { events, lags } = catchUp(fold.task, snapshot);
    for (const update of events) fold.apply(update);
    const { status, artifacts } = fold.task;
    // An artifact that we missed may be older than one that we saw, so the snapshot decides their order.
    const order = new Map(snapshot.artifacts?.map(({ artifactId }, index) => [artifactId, index]));
    artifacts?.sort((a, b) => (order.get(a.artifactId) ?? order.size) - (order.get(b.artifactId) ?? order.size));
    fold.apply({ task: { ...snapshot, status, artifacts } });
    this.aheadOfSnapshot = lags;
    this.eventCount += events.length;
    return events;
  }

  /** Some agents close a streamed text by sending all of it again. Such an update is cut down to what it adds. */
  private withoutRepeat(fold: TaskFold, update: TaskArtifactUpdateEvent): TaskArtifactUpdateEvent {
    const { artifact, append, lastChunk } = update;
    const wasOpen = !this.finished.delete(artifact.artifactId);
    if (lastChunk) this.finished.add(artifact.artifactId);
    const seen = wasOpen && lastChunk && !append ? fold.artifact(artifact.artifactId)?.parts : undefined;
    const added = seen?.at(-1)?.text !== undefined && partsAfter(seen, artifact.parts);
    if (!added) return update;
    return { ...update, append: true, artifact: { ...artifact, parts: added.length > 0 ? added : [{ text: '' }] } };
  }

  /** Notes what the agent says while it works. If the task completes with nothing newer, that joins its history. */
  private keepWorkingMessage(fold: TaskFold, event: StreamResponse): void {
    const { state, message } = fold.status;
    const said = 'message' in event ? event.message : state === 'TASK_STATE_WORKING' ? message : undefined;
    if (said?.role === 'ROLE_AGENT' && mayBeAnswer(said)) {
      this.workingMessage = said;
      this.olderMessageId = fold.lastInHistory?.role === 'ROLE_AGENT' ? fold.lastInHistory.messageId : undefined;
    }
    if (isAsking(state)) this.workingMessage = undefined;
    const kept = this.workingMessage;
    if (state !== 'TASK_STATE_COMPLETED' || !kept) return;

    const { task } = fold;
    const found = replyOf({ task }).message?.messageId;
    const isOlder = !task.artifacts && found !== undefined && found === this.olderMessageId && found !== kept.messageId;
    if (isOlder || isEmptySuccess(task)) fold.apply({ message: kept });
  }
}
