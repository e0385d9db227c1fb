import type { LogRow, TaskDetail } from '../../src/admin/api.js';

/** The span of time that a row covers. An instant has no `to`, and a wait that is not over has Infinity. */
export interface Span {
  row: LogRow;
  from: number;
  to?: number;
}

const WAITS = new Set<LogRow['kind']>(['sleep', 'question', 'wait', 'call', 'pause']);

/** Gives each row its span. Each of the `WAITS` is drawn on its first row, and lasts until its last row. */
export function spansOf(rows: LogRow[], running: TaskDetail['runningSteps'] = []): Span[] {
  const limitWaits = new Map<string | undefined, Span>();
  function begin(op: string | undefined, at: number): void {
    const wait = limitWaits.get(op);
    if (wait) wait.to = Math.max(at, wait.from);
    limitWaits.delete(op);
  }
  const waits = new Map<string, Span>();
  const spans = rows.map((row): Span => {
    if (row.before !== undefined) {
      const span = { row, from: row.at, to: Infinity };
      limitWaits.set(row.before, span);
      return span;
    }
    begin(row.op, row.startedAt ?? row.at);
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
  for (const { op, startedAt } of running) begin(op, startedAt);
  return spans;
}

/** How many chunks stay at each end of a long run of them. */
const SHOWN_CHUNKS = 3;
const LONG_RUN = 20;

/** Puts one row in place of the middle of each long run of chunks, which would otherwise bury all the other rows. */
export function foldChunks(spans: Span[]): Span[] {
  const runs: Span[][] = [];
  for (const span of spans) {
    const run = runs.at(-1);
    if (span.row.kind === 'chunk' && run?.[0]?.row.kind === 'chunk') run.push(span);
    else runs.push([span]);
  }
  return runs.flatMap((run) => {
    const middle = run.slice(SHOWN_CHUNKS, -SHOWN_CHUNKS);
    const [first] = middle;
    if (!first || run.length < LONG_RUN) return run;
    const row = { ...first.row, title: `${middle.length.toLocaleString('en')} more chunks`, gist: '' };
    return [
      ...run.slice(0, SHOWN_CHUNKS),
      { row, from: first.from, to: middle.at(-1)?.from },
      ...run.slice(-SHOWN_CHUNKS),
    ];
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
