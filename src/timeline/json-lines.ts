import { digest } from '../util/ids.js';
import type { TimelineEvent } from './timeline.js';

/** Formats a timeline as JSON lines: the protocol log and, in the same envelope, each annotation that has a body. */
export function* timelineJsonLines(timeline: TimelineEvent[]): Iterable<string> {
  for (const event of timeline) {
    const line = 'line' in event ? event.line : annotationLine(event);
    if (line) yield `${JSON.stringify(line)}\n`;
  }
}

function annotationLine(event: Extract<TimelineEvent, { annotation: unknown }>): object | undefined {
  const { at, taskId, seq, correlationId, actor, annotation } = event;
  if (!annotation.body) return undefined;
  return {
    message_id: digest(JSON.stringify([taskId, seq, annotation.kind])),
    correlation_id: correlationId,
    sender: actor,
    recipient: actor,
    type: annotation.kind,
    timestamp: new Date(at).toISOString(),
    body: { ...annotation.body, task_id: taskId },
  };
}
