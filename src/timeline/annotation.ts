import type { Payload } from './lines.js';
import type { TokenTotal } from './tokens.js';

/** Something that happened to one task, such as a step or a pause, as opposed to a line of the protocol log. */
export interface Annotation {
  kind:
    | 'accepted'
    | 'step'
    | 'kept'
    | 'attempt'
    | 'sleep'
    | 'progress'
    | 'unanswered'
    | 'recovered'
    | 'cause'
    | 'paused'
    | 'resumed'
    | 'retried'
    | 'tagged'
    | 'usage'
    | 'run-usage'
    | 'queued'
    | 'limited'
    | 'signal'
    | 'receiving'
    | 'received'
    | 'approval'
    | 'decision'
    | 'follow-up';
  /** Who sent it to the task, if it came from outside. */
  from?: string;
  text: string;
  /** The result of an operation. A format shows it if it has room. */
  payload?: Payload | undefined;
  /** The stack trace of an error, followed by those of its causes. */
  trace?: string | undefined;
  /** The body of its line in `baton log -o jsonl`. An annotation without one has no line there. */
  body?: Record<string, unknown>;
  /** The sum that a `usage` or a `run-usage` gives. */
  total?: TokenTotal;
}

/** The kinds that explain a gap between a diagram's arrows. Other operations and their results would crowd it. */
const DRAWN = new Set<Annotation['kind']>(['queued', 'limited', 'receiving', 'approval', 'unanswered']);

/** Whether a sequence diagram shows the annotation as something that the task waited for, or was sent. */
export function isWaitOrArrival({ kind, from }: Annotation): boolean {
  return from !== undefined || DRAWN.has(kind);
}

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.max(milliseconds, 0)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}
