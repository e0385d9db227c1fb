/** Short summaries for the rows of lists. The API's `gist` fields hold them. */
import type { Part } from '../protocol/types.js';
import type { Annotation } from '../timeline/annotation.js';
import { describeLine } from '../timeline/describe.js';
import type { LineContent, Payload } from '../timeline/lines.js';
import { truncate } from '../timeline/truncate.js';

const MAX_LENGTH = 200;

/** Summarizes a string as its start, and any other value as the start of its JSON. */
export function summarize(value: unknown): string {
  if (value === undefined) return '';
  return truncate(typeof value === 'string' ? value : JSON.stringify(value), MAX_LENGTH);
}

/** Summarizes the first parts of a message or artifact. A file shows as its name or media type. */
export function summarizeParts(parts: Part[] = []): string {
  const textOf = ({ text, data, filename, mediaType }: Part): string =>
    text ?? (data === undefined ? `[${filename ?? mediaType ?? 'file'}]` : JSON.stringify(data));
  return summarize(
    parts
      .slice(0, 10)
      .map((part) => textOf(part).slice(0, MAX_LENGTH + 1))
      .join(' '),
  );
}

/** Summarizes a line of the protocol log, and marks it if it reports a failure. */
export function summarizeLine(content: LineContent): { verb: string; gist: string; failed?: true } {
  const { verb, detail, payload } = describeLine(content);
  const summary = { verb, gist: gistOf(detail, payload) };
  return isFailure(content) ? { ...summary, failed: true } : summary;
}

export function summarizeAnnotation({ kind, text, payload }: Annotation): {
  verb: string;
  gist: string;
  failed?: true;
} {
  return { verb: kind, gist: gistOf(text, payload), failed: kind === 'unanswered' || undefined };
}

export function gistOf(detail: string, payload: Payload | undefined): string {
  return summarize([detail, summarize(payload ?? undefined)].filter(Boolean).join(' · '));
}

function isFailure({ type, body }: LineContent): boolean {
  if (type === 'task_ack') return !body.accepted;
  if (type === 'task_result') return !body.ok;
  return type === 'task_reject' || type === 'timeout' || (type === 'retry' && body.gave_up === true);
}
