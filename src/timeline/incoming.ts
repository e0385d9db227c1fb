/** The annotations for what reaches a task from outside while it works, and for its waits for that. */
import { kindOf } from '../agent/replay/recorded-operations.js';
import { readParts } from '../protocol/content.js';
import type { TaskRecord } from '../store/contract.js';
import type { ResultEntry } from '../store/entries.js';
import type { Decision, IncomingEntry, Signal } from '../store/incoming-entries.js';
import { isoTime } from '../util/clock.js';
import { formatDuration, type Annotation } from './annotation.js';
import { payloadOf, type Payload } from './lines.js';

/** The sender of a signal that came to a callback's URL. */
const CALLBACK = 'callback';

/** `caller` is the id of the task's caller. A callback's URL is a credential, so it has no annotation. */
export function incomingAnnotation(entry: IncomingEntry, caller: string): Annotation | undefined {
  switch (entry.type) {
    case 'signal': {
      const { name, by } = entry;
      const payload = signalPayload(entry.signal);
      return { kind: 'signal', from: by ?? CALLBACK, text: name, payload, body: { name, payload, by } };
    }
    case 'follow-up': {
      const { parts, messageId } = entry.message;
      const payload = payloadOf(readParts(parts));
      return { kind: 'follow-up', from: caller, text: '', payload, body: { id: messageId, payload } };
    }
    case 'receiving': {
      const { op: operation, name } = entry;
      const until = timeOf(entry.until);
      return { kind: 'receiving', text: withUntil(name, until), body: { operation, name, until } };
    }
    case 'approval': {
      const { op: operation, scope } = entry;
      const [until, payload] = [timeOf(entry.until), payloadOf(readParts(entry.parts))];
      const text = withUntil(`asked of ${scope}`, until);
      return { kind: 'approval', text, payload, body: { operation, scope, payload, until } };
    }
    case 'callback':
      return undefined;
  }
}

/** Returns the annotation for the result of a `receive` or an approval, and undefined for that of any other operation. */
export function incomingResultAnnotation({ op: operation, value, error, read }: ResultEntry): Annotation | undefined {
  const kind = kindOf(operation);
  if (kind !== 'receive' && kind !== 'approval') return undefined;
  if (error) return { kind: 'unanswered', text: error.message, body: { operation, reason: error.message } };
  if (read?.name) return { kind: 'received', text: read.name, body: { operation, name: read.name } };
  const decision = value as unknown as Decision;
  return { kind: 'decision', from: decision.by, text: describeDecision(decision), body: { operation, ...decision } };
}

/** Says how long a task with `perContext` took to start. */
export function turnAnnotation(waited: number): Annotation {
  const duration_ms = Math.max(waited, 0);
  return { kind: 'queued', text: `in its context for ${formatDuration(duration_ms)}`, body: { duration_ms } };
}

/** Says that a task is still waiting for its turn, which only its row shows. */
export function waitingTurnAnnotation({ turn }: TaskRecord): Annotation | undefined {
  if (turn?.state !== 'waiting') return undefined;
  return { kind: 'queued', text: 'behind other tasks of its context', body: { duration_ms: null } };
}

export function describeDecision({ approved, by, comment }: Decision): string {
  return `${approved ? 'approved' : 'denied'} by ${by}${comment ? `: ${comment}` : ''}`;
}

/** A signal's text only repeats its data. */
export function signalPayload({ text, data, files }: Signal): Payload | undefined {
  return payloadOf({ text: data === undefined ? text : '', data, files }) ?? undefined;
}

function timeOf(until: number | undefined): string | null {
  return until === undefined ? null : isoTime(until);
}

function withUntil(text: string, until: string | null): string {
  return until === null ? text : `${text} until ${until}`;
}
