import type { Annotation } from './annotation.js';
import { describeLine } from './describe.js';
import type { Payload, ProtocolLine } from './lines.js';
import { partiesOf, type TimelineEvent } from './timeline.js';
import { truncate } from './truncate.js';

const MAX_LENGTH = { name: 40, detail: 300, pause: 1000, payload: 120 };

/** Formats a timeline as text: a row for each event, with the seconds since the first. */
export function* timelineText(timeline: TimelineEvent[]): Iterable<string> {
  const start = timeline[0]?.at ?? 0;
  const seconds = (at = start): string => `${((at - start) / 1000).toFixed(3)}s`;
  const timeWidth = seconds(timeline.at(-1)?.at).length;
  const partiesWidth = timeline.reduce((widest, event) => Math.max(widest, partiesText(event).length), 0);

  yield `Started ${new Date(start).toISOString()}\n`;
  for (const event of timeline) {
    const description = 'line' in event ? lineText(event.line) : annotationText(event.annotation);
    yield `${seconds(event.at).padStart(timeWidth)}  ${partiesText(event).padEnd(partiesWidth)}  ${description}\n`;
    // Each row of a stack trace starts with a bar, so that an error's text cannot pose as an event.
    const trace = 'annotation' in event ? event.annotation.trace : undefined;
    for (const row of trace?.split(/\r?\n|[\u2028\u2029]/) ?? []) yield `${' '.repeat(timeWidth)}  | ${row}\n`;
  }
}

function partiesText(event: TimelineEvent): string {
  return partiesOf(event)
    .map((name) => truncate(name, MAX_LENGTH.name))
    .join(' → ');
}

function annotationText({ kind, text, payload }: Annotation): string {
  const shown = `${kind} ${truncate(text, kind === 'paused' ? MAX_LENGTH.pause : MAX_LENGTH.detail)}`.trimEnd();
  return payload === undefined ? shown : `${shown}: ${payloadText(payload)}`;
}

function payloadText(payload: Payload): string {
  return truncate(JSON.stringify(payload), MAX_LENGTH.payload);
}

function lineText(line: ProtocolLine): string {
  const { verb, detail, payload = null } = describeLine(line);
  const shown = payload === null ? '' : payloadText(payload);
  const origin = line.type === 'task_ack' ? truncate(originOf(line), MAX_LENGTH.detail) : '';
  return [verb, truncate(detail, MAX_LENGTH.detail), shown, origin].filter((field) => field !== '').join(' ');
}

function originOf({ body }: ProtocolLine): string {
  if ('task_id' in body) return `task ${body.task_id}`;
  const { remote_task_id: id, endpoint, transport } = body.provenance;
  return id === null ? `at ${endpoint}` : `task ${id} at ${endpoint}, ${String(transport)}`;
}
