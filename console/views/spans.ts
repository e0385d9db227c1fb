import type { LogRow, TaskDetail } from '../../src/admin/api.js';

/** The span of time that a row covers. An instant has no `to`, and a wait that is not over has Infinity. */
export interface Span {
  row: LogRow;
  from: number;
  to?: number;
}

const WAITS = new Set<LogRow['kind']>(['sleep', 'question', 'wait', 'call', 'pause']);

/** Gives each row its span. Each of the `WAITS` is drawn on its first row, and lasts until its last row. */
export function spansOf(rows: LogRow[]): Span[] {
  const waits = new Map<string, Span>();
  return rows.map((row) => {
    const wait = row.op === undefined ? undefined : waits.get(row.op);
    if (wait) {
      wait.to = row.pending ? Infinity : row.at;
      // After a resume, the same key may begin a second wait.
      if (!row.pending) waits.delete(row.op as string);
      return { row, from: row.at };
    }
    if (row.startedAt !== undefined) return { row, from: row.startedAt, to: row.at };
    if (row.op === undefined || !WAITS.has(row.kind)) return { row, from: row.at };
    const span = { row, from: row.at, to: row.until ?? Infinity };
    waits.set(row.op, span);
    return span;
  });
}

/** A running step has no entry yet, so it is drawn after the log, with a negative `seq`. */
export function runningSpans(steps: TaskDetail['runningSteps']): Span[] {
  return steps.map(({ title, startedAt }, index) => ({
    row: { seq: -1 - index, at: startedAt, kind: 'step', title, gist: 'is running' },
    from: startedAt,
    to: Infinity,
  }));
}
