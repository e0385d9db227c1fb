import { isSettled } from './states.js';
import type { Artifact, Message, Part, StreamResponse, Task, TaskArtifactUpdateEvent, TaskStatus } from './types.js';
import { isWithdrawal } from './withdrawal.js';

/** Builds a task from its events, at a constant cost for each. It never mutates the events. */
export class TaskFold {
  private base!: Task;
  private history!: Message[];
  private readonly artifacts = new Map<string, Artifact>();

  constructor(task: Task) {
    this.apply({ task });
  }

  apply(event: StreamResponse): void {
    if ('artifactUpdate' in event) {
      this.applyArtifact(event.artifactUpdate);
    } else if ('statusUpdate' in event) {
      const { status } = event.statusUpdate;
      this.base = { ...this.base, status };
      // Questions and final messages join the history. Progress messages do not, since the next one replaces them.
      if (status.message && isSettled(status.state)) this.history.push(status.message);
    } else if ('message' in event) {
      this.history.push(event.message);
    } else {
      const { artifacts = [], history = [], ...base } = event.task;
      this.base = base;
      this.history = [...history];
      this.artifacts.clear();
      for (const artifact of artifacts) this.put(artifact);
    }
  }

  get status(): TaskStatus {
    return this.base.status;
  }

  get lastInHistory(): Message | undefined {
    return this.history.at(-1);
  }

  /** Returns an artifact as it is so far. Later events change it in place. */
  artifact(id: string): Artifact | undefined {
    return this.artifacts.get(id);
  }

  get task(): Task {
    const task = Object.assign({}, this.base);
    if (this.artifacts.size > 0) task.artifacts = Array.from(this.artifacts.values(), copy);
    if (this.history.length > 0) task.history = [...this.history];
    return task;
  }

  private applyArtifact(update: TaskArtifactUpdateEvent): void {
    const { artifact, append } = update;
    if (isWithdrawal(update)) return void this.artifacts.delete(artifact.artifactId);
    const whole = append ? this.artifacts.get(artifact.artifactId) : undefined;
    if (!whole) return this.put(artifact);
    appendParts(whole.parts, artifact.parts);
    if (artifact.metadata) whole.metadata = { ...whole.metadata, ...artifact.metadata };
  }

  private put(artifact: Artifact): void {
    this.artifacts.set(artifact.artifactId, copy(artifact));
  }
}

/** Keeps the last `historyLength` messages. Zero leaves the field out (specification 3.2.4). */
export function limitHistory(task: Task, historyLength: number | undefined): Task {
  if (historyLength === undefined) return task;
  const { history, ...rest } = task;
  return history && historyLength > 0 ? { ...rest, history: history.slice(-historyLength) } : rest;
}

/** Appends `added` to `whole` in place, and merges neighbouring plain text parts. */
export function appendParts(whole: Part[], added: Part[]): Part[] {
  for (const part of added) {
    const last = whole.at(-1);
    if (last && isPlainText(last) && isPlainText(part)) whole[whole.length - 1] = { text: last.text + part.text };
    else whole.push(part);
  }
  return whole;
}

function copy(artifact: Artifact): Artifact {
  return { ...artifact, parts: [...artifact.parts] };
}

function isPlainText(part: Part): part is { text: string } {
  return part.text !== undefined && !part.metadata && !part.mediaType && !part.filename;
}
