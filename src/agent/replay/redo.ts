/**
 * Doing operations again. A log is never rewritten, so a `resumed` entry lists the operations to redo, and a replay
 * ignores what was logged for them before it.
 */
import type { Logged } from '../../store/entries.js';
import { stateAfter } from '../../store/entry-types.js';
import { recordedOperations, rootOf, startedAt, withKeys, type RecordedOperation } from './recorded-operations.js';

export interface ReplayableLog {
  entries: Logged[];
  /** The operations that may have followed from one that is done again, as in a `catch`. The code need not reach them. */
  optional: Set<string>;
  /** How often the callee of each call took a message that is now ignored. The next message needs a new id. */
  generations: Map<string, number>;
}

export function withoutRedone(log: Logged[]): ReplayableLog {
  const replayable: ReplayableLog = { entries: [], optional: new Set(), generations: new Map() };
  for (const logged of log) {
    const { entry } = logged;
    if (entry.type === 'resumed' && entry.redo) forget(replayable, new Set(entry.redo));
    replayable.entries.push(logged);
  }
  return replayable;
}

/** The log as it would be after a resume that does these operations again. */
export function withRedo(log: Logged[], redo: string[]): Logged[] {
  const last = log.at(-1);
  return last ? [...log, { seq: last.seq + 1, at: last.at, entry: { type: 'resumed', redo } }] : log;
}

function forget(replayable: ReplayableLog, redo: Set<string>): void {
  const { entries, optional, generations } = replayable;
  const operations = recordedOperations(entries);
  const outcome = operations.find(({ key, outcome }) => redo.has(key) && outcome !== 'unfinished')?.last;
  const mayFollow = outcome ? following(outcome, entries) : () => false;
  for (const operation of operations) {
    if (redo.has(operation.key)) optional.delete(operation.key);
    else if (mayFollow(operation)) optional.add(operation.key);
  }

  const acknowledged = new Set<string>();
  replayable.entries = [];
  for (const [logged, op] of withKeys(entries)) {
    if (op === undefined || !redo.has(rootOf(op))) replayable.entries.push(logged);
    else if (logged.entry.type === 'call' && logged.entry.event === 'ack') acknowledged.add(rootOf(op));
  }
  for (const key of acknowledged) generations.set(key, (generations.get(key) ?? 0) + 1);
}

/** Tells whether an operation may have begun after an outcome. A step that was logged later may have begun earlier. */
function following(outcome: Logged, log: Logged[]): (operation: RecordedOperation) => boolean {
  // An entry's time is never before that of the last status, which may have come from a clock that is ahead.
  const status = log.findLast(({ seq, entry }) => seq < outcome.seq && stateAfter(entry));
  const time = outcome.at > (status?.at ?? 0) ? outcome.at : -Infinity;
  return (operation) => operation.first.seq > outcome.seq && startedAt(operation) >= time;
}
