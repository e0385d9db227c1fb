import { digest } from '../util/ids.js';
import type { TimelineEvent } from './timeline.js';

/** Formats a timeline as JSON lines: the protocol log and, in the same envelope, each annotation that has a body. */
export function* timelineJsonLines(timeline: TimelineEvent[]): Iterable<string> {
  for (const event of timeline) {
    if ('line' in event || event.annotation.body) yield `${JSON.stringify(jsonLineOf(event))}\n`;
  }
}

export function jsonLineOf(
  event: TimelineEvent,
): { message_id: string; sender: string; recipient: string } & Record<string, unknown> {
  if ('line' in event) return event.line;
  const { at, taskId, seq, correlationId, actor, annotation } = event;
  return {
    message_id: digest(JSON.stringify([taskId, seq, annotation.kind])),
    correlation_id: correlationId,
    sender: annotation.from ?? actor,
    recipient: actor,
    type: annotation.kind,
    timestamp: new Date(at).toISOString(),
    body: { ...annotation.body, task_id: taskId },
  };
}
