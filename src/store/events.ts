/** Turns a log into what callers see: each public entry into an A2A event, and the whole log into a task. */
import { TaskFold } from '../protocol/fold.js';
import type { TaskIds } from '../protocol/messages.js';
import type { Artifact, Message, Metadata, StreamResponse, Task, TaskState, TaskStatus } from '../protocol/types.js';
import { isWithdrawal, WITHDRAWN } from '../protocol/withdrawal.js';
import { isoTime } from '../util/clock.js';
import type { Logged } from './entries.js';

/** The most of a log that a follower or a sender reads at a time. */
export const LOG_PAGE = { entries: 1000, bytes: 1024 * 1024 };

/** The event that a follower gets for an entry. An answer has none: a task's stream holds no bare messages. */
export function toEvent(task: TaskIds, { at, entry }: Logged): StreamResponse | undefined {
  const { id: taskId, contextId } = task;
  const extra = 'metadata' in entry && { metadata: entry.metadata };
  switch (entry.type) {
    case 'accepted':
      return { task: withRetryLinks(submittedTask(task, at, entry.message), { retryOf: entry.retry?.of }) };
    case 'working':
      return { statusUpdate: { taskId, contextId, status: status('TASK_STATE_WORKING', at, entry.message), ...extra } };
    case 'question':
    case 'ended':
      return { statusUpdate: { taskId, contextId, status: status(entry.state, at, entry.message), ...extra } };
    case 'artifact': {
      const { artifact, append = false, lastChunk = !entry.step } = entry;
      return { artifactUpdate: { taskId, contextId, artifact, append, lastChunk, ...extra } };
    }
    case 'chunk': {
      const artifact: Artifact = { artifactId: entry.artifactId, parts: [{ text: entry.text }] };
      return { artifactUpdate: { taskId, contextId, artifact, append: true, lastChunk: entry.last ?? false } };
    }
    case 'answer':
    case 'noted':
    case 'result':
    case 'timer':
    case 'attempt':
    case 'held':
    case 'call':
    case 'executing':
    case 'recovered':
    case 'cause':
    case 'paused':
    case 'resumed':
    case 'inherited':
    case 'tagged':
    case 'printed':
    case 'signal':
    case 'receiving':
    case 'callback':
    case 'limited':
    case 'woken':
    case 'approval':
    case 'follow-up':
      return undefined;
  }
}

export function submittedTask({ id, contextId }: TaskIds, at: number, message: Message): Task {
  return { id, contextId, status: status('TASK_STATE_SUBMITTED', at), history: [message] };
}

/** Shows in a task's metadata which task it retries, and which retries it. */
export function withRetryLinks(task: Task, links: { retryOf?: string | null; retriedAs?: string | null }): Task {
  const { retryOf, retriedAs } = links;
  if (retryOf) task.metadata = { ...task.metadata, retryOf };
  if (retriedAs) task.metadata = { ...task.metadata, retriedAs };
  return task;
}

/** Builds a task from its entries. */
export class LogFold {
  private readonly events: TaskFold;
  private readonly metadata = new Map<string, Metadata[string]>();
  private withdrawn: string[] | undefined;

  constructor(private readonly opening: Task) {
    this.events = new TaskFold(opening);
  }

  add(log: Logged[]): this {
    for (const logged of log) this.addEntry(logged);
    return this;
  }

  get task(): Task {
    const { task } = this.events;
    if (this.metadata.size > 0) task.metadata = { ...task.metadata, ...Object.fromEntries(this.metadata) };
    const gone = this.withdrawn?.filter((id) => !this.events.artifact(id));
    if (gone?.length) task.metadata = { ...task.metadata, [WITHDRAWN]: [...new Set(gone)] };
    return task;
  }

  private addEntry(logged: Logged): this {
    const { entry } = logged;
    switch (entry.type) {
      case 'noted':
        for (const message of entry.history ?? []) this.events.apply({ message });
        for (const [key, value] of Object.entries(entry.metadata ?? {})) this.metadata.set(key, value);
        return this;
      case 'answer':
      case 'follow-up':
        this.events.apply({ message: entry.message });
        return this;
      case 'accepted':
      case 'working':
      case 'question':
      case 'ended':
      case 'artifact':
      case 'chunk': {
        const event = toEvent(this.opening, logged);
        if (event) this.events.apply(event);
        if (entry.type === 'artifact' && isWithdrawal(entry)) (this.withdrawn ??= []).push(entry.artifact.artifactId);
        return this;
      }
      case 'result':
      case 'timer':
      case 'attempt':
      case 'held':
      case 'call':
      case 'executing':
      case 'recovered':
      case 'cause':
      case 'paused':
      case 'resumed':
      case 'inherited':
      case 'tagged':
      case 'printed':
      case 'signal':
      case 'receiving':
      case 'callback':
      case 'limited':
      case 'woken':
      case 'approval':
        return this;
    }
  }
}

function status(state: TaskState, at: number, message?: Message): TaskStatus {
  const timestamp = isoTime(at);
  return message ? { state, message, timestamp } : { state, timestamp };
}
