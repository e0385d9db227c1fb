/** Decides whether a task may store more. Whatever it stores, Baton's client must be able to read. */
import { TaskFailed } from '../agent/api/outcomes.js';
import { LIMITS } from '../protocol/limits.js';
import { isAsking } from '../protocol/states.js';
import type { TaskRecord } from '../store/contract.js';
import type { Entry } from '../store/entries.js';
import { typesFor } from '../store/entry-types.js';

const SHOWN = new Set(typesFor('history', 'artifacts', 'progress'));
const MIB = 2 ** 20;
const ADVICE = "Store large content with a step's `save`, which keeps it out of the log.";

/** Returns why these entries may not follow the entry `seq`, if they may not. */
export function limitFailure(task: TaskRecord, seq: number, entries: Entry[]): TaskFailed | undefined {
  if (seq + entries.length > LIMITS.logEntries || task.bytes > LIMITS.logBytes) {
    const reason = `The task's log passed its limit of ${LIMITS.logEntries} entries or ${LIMITS.logBytes / MIB} MiB.`;
    return new TaskFailed(task.bytes > LIMITS.logBytes ? `${reason} ${ADVICE}` : reason, { code: 'log_limit' });
  }
  const shown = entries.filter(({ type }) => SHOWN.has(type));
  if (shown.length === 0) return undefined;
  if (shown.some((entry) => nestsDeeperThan(entry, LIMITS.inlineNesting))) {
    return unreadable(`nests deeper than the limit of ${LIMITS.inlineNesting} levels`);
  }
  // The log's size stands for what the task shows already, and for the size of a question that stays open.
  let bytes = task.bytes * (isAsking(task.state) && !shown.some(showsTwice) ? 2 : 1);
  for (const entry of shown) bytes += sizeOf(entry) * (showsTwice(entry) ? 2 : 1);
  if (bytes <= LIMITS.inlineBytes) return undefined;
  return unreadable(`would take the task past its limit of ${LIMITS.inlineBytes / MIB} MiB`);
}

/** A question or a final message is in the status and in the history. */
function showsTwice({ type }: Entry): boolean {
  return type === 'question' || type === 'ended';
}

function unreadable(problem: string): TaskFailed {
  const reason = `Inline content was not stored, as no caller could read it: it ${problem}. ${ADVICE}`;
  return new TaskFailed(reason, { code: 'content_too_large' });
}

function sizeOf(entry: Entry): number {
  try {
    return Buffer.byteLength(JSON.stringify(entry));
  } catch (error) {
    // The JSON is longer than a string can be.
    if (error instanceof RangeError) return Infinity;
    throw error;
  }
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((field) => nestsDeeperThan(field, levels - 1));
}
