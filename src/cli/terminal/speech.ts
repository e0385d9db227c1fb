import { isDeepStrictEqual } from 'node:util';
import { replyOf } from '../../client/reply.js';
import { appendParts, isPlainText } from '../../protocol/fold.js';
import { isSettled } from '../../protocol/states.js';
import type { Artifact, Part, StreamResponse, Task } from '../../protocol/types.js';
import { partsText } from './text.js';

/** Events as a conversation: what the agent says and makes, as it comes, without labels or ids. */
export class Speech {
  private openArtifact: string | undefined;
  private midLine = false;

  /** `before` is the task as it was last shown: the stream of an answer opens with all that again. */
  constructor(private readonly before?: Task) {}

  next(event: StreamResponse): string {
    if ('message' in event) return this.say(event.message.parts) + this.end();
    if ('artifactUpdate' in event) {
      const { artifact, append } = event.artifactUpdate;
      return this.say(artifact.parts, artifact.artifactId, append);
    }
    const { status } = 'task' in event ? event.task : event.statusUpdate;
    const artifacts = 'task' in event ? (event.task.artifacts ?? []) : [];
    const made = artifacts
      .filter((artifact) => !this.wasShown(artifact))
      .map(({ parts, artifactId }) => this.say(parts, artifactId))
      .join('');
    if (!isSettled(status.state) || ('task' in event && isDeepStrictEqual(status, this.before?.status))) return made;
    const message = 'task' in event && artifacts.length === 0 ? replyOf(event).message : status.message;
    return made + this.say(message?.parts ?? []) + this.end();
  }

  end(): string {
    const closing = this.midLine ? '\n' : '';
    this.midLine = false;
    return closing;
  }

  private wasShown({ artifactId, parts }: Artifact): boolean {
    const shown = this.before?.artifacts?.find((artifact) => artifact.artifactId === artifactId);
    return shown !== undefined && isDeepStrictEqual(appendParts([], shown.parts), appendParts([], parts));
  }

  private say(parts: Part[], artifactId?: string, append = false): string {
    let said = append && artifactId === this.openArtifact ? '' : this.end();
    this.openArtifact = artifactId;
    for (const part of parts) {
      const isPiece = artifactId !== undefined && isPlainText(part);
      if (!isPiece) said += this.end();
      const text = part.text ?? partsText([part]);
      if (text !== '') this.midLine = !text.endsWith('\n');
      said += text;
    }
    return said;
  }
}
