/** Bounds what a follower holds of a remote task, since an agent may stream for ever. */
import { LIMITS } from '../../protocol/limits.js';
import { isSettled } from '../../protocol/states.js';
import type { Artifact, StreamResponse } from '../../protocol/types.js';
import { tooLarge } from '../failure.js';
import { PROCESS_BYTES } from '../reply-limits.js';

/** Even a chunk of one character takes about this much memory beyond its JSON. */
const EVENT_OVERHEAD_BYTES = 48;

const awaited = { replies: 0, bytes: 0 };

/** Counts the bytes of a task's artifacts and history. Progress and replaced artifacts are dropped, so they do not add up. */
export class ReplySize {
  private bytes = 0;
  private readonly artifactBytes = new Map<string, number>();
  private shared = false;

  /** Counts this reply towards the process's limit too, until `release` is called. */
  share(): void {
    this.shared = true;
    awaited.replies++;
    awaited.bytes += this.bytes;
  }

  release(): void {
    if (!this.shared) return;
    this.shared = false;
    awaited.replies--;
    awaited.bytes -= this.bytes;
  }

  /** Throws a `CallFailed` if the event takes the reply past a limit. */
  add(event: StreamResponse): void {
    if ('artifactUpdate' in event) {
      this.addArtifact(event.artifactUpdate.artifact, event.artifactUpdate.append);
    } else if ('task' in event) {
      for (const artifact of event.task.artifacts ?? []) this.addArtifact(artifact);
      this.grow(sizeOf(event.task.history ?? []));
    } else if ('message' in event) {
      this.grow(sizeOf(event.message));
    } else if (isSettled(event.statusUpdate.status.state)) {
      this.grow(sizeOf(event.statusUpdate.status));
    }
  }

  private addArtifact(artifact: Artifact, append = false): void {
    const before = this.artifactBytes.get(artifact.artifactId) ?? 0;
    // An appended chunk leaves only its parts and its metadata behind.
    const after = append && before > 0 ? before + sizeOf([artifact.parts, artifact.metadata]) : sizeOf(artifact);
    this.artifactBytes.set(artifact.artifactId, after);
    this.grow(after - before);
  }

  private grow(bytes: number): void {
    this.bytes += bytes;
    if (this.shared) awaited.bytes += bytes;
    const limit = Math.min(LIMITS.taskReplyBytes, PROCESS_BYTES);
    if (this.bytes > limit) throw tooLarge('The reply', limit);
    // Only a reply that holds more than an equal share fails, so that a small one outlasts its endless neighbours.
    if (this.shared && awaited.bytes > PROCESS_BYTES && this.bytes > PROCESS_BYTES / awaited.replies) {
      throw tooLarge('Together with the others that this process is reading, the reply', PROCESS_BYTES);
    }
  }
}

function sizeOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value)) + EVENT_OVERHEAD_BYTES;
}
