import { readParts } from '../protocol/content.js';
import type { Logged, StoredError } from '../store/entries.js';

/** Something that a task did by itself, such as a step or a sleep. It is in the timeline, but not the protocol log. */
export interface Annotation {
  kind: 'step' | 'attempt' | 'sleep' | 'progress' | 'unanswered' | 'recovered' | 'cause';
  text: string;
  /** The stack trace of an error, followed by those of its causes. */
  trace?: string;
}

/** Returns the annotation for an entry, if it has one. The entries of calls go to `CallIndex` instead. */
export function annotationOf({ at, entry }: Logged): Annotation | undefined {
  switch (entry.type) {
    case 'result': {
      const { op, startedAt, error } = entry;
      if (startedAt === undefined) return error && { kind: 'unanswered', text: error.message };
      const text = `${stepName(op)} ${error ? 'failed after' : 'took'} ${formatDuration(at - startedAt)}`;
      return { kind: 'step', text: error ? `${text}: ${error.message}` : text };
    }
    case 'attempt': {
      const { op, attempt, until, error } = entry;
      const text = `${attempt} of ${stepName(op)} failed, next in ${formatDuration(until - at)}: ${error.message}`;
      return { kind: 'attempt', text };
    }
    case 'timer':
      return { kind: 'sleep', text: `until ${new Date(entry.until).toISOString()}` };
    case 'working':
      return entry.message && { kind: 'progress', text: readParts(entry.message.parts).text };
    case 'recovered':
      return { kind: 'recovered', text: 'after its process was lost' };
    case 'cause':
      return { kind: 'cause', text: `${entry.error.name}: ${entry.error.message}`, trace: stackTraceOf(entry.error) };
    case 'paused':
    case 'resumed':
    case 'inherited':
    case 'accepted':
    case 'question':
    case 'answer':
    case 'ended':
    case 'artifact':
    case 'chunk':
    case 'noted':
    case 'held':
    case 'call':
    case 'executing':
      return undefined;
  }
}

/** Makes a step's operation key readable: `items/3/step:fetch#1` becomes `items/3/fetch`. */
export function stepName(op: string): string {
  return op.replace(/step:([^/]*?)(#1)?$/, '$1').replace(/%(25|2F|23)/g, decodeURIComponent);
}

function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.max(milliseconds, 0)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** Formats an error's stack trace, followed by those of its causes. */
export function stackTraceOf({ name, message, stack = `${name}: ${message}`, cause }: StoredError): string {
  return cause ? `${stack}\nCaused by ${stackTraceOf(cause)}` : stack;
}
