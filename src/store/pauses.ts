/**
 * How a pause shows in a task's row and to its caller. A paused task is never due. Its status is `working`, with a neutral
 * message, except that an open question stays open: its answer is taken, and waits in the log.
 */
import { progressMessage } from '../protocol/messages.js';
import { isAsking } from '../protocol/states.js';
import type { Entry, Logged } from './entries.js';
import { stateAfter } from './entry-types.js';
import type { TaskRecord } from './task-record.js';

export const PAUSED_STATUS = 'This task is on hold, and will continue later.';

/** Updates the row for one entry. A task that is paused twice keeps the first cause. */
export function applyPause(task: TaskRecord, entry: Entry, at: number): void {
  if (entry.type === 'paused' && !task.pause) {
    task.pause = { cause: entry.cause, at, version: entry.version ?? 0 };
    task.code = entry.code ?? null;
  } else if (entry.type === 'resumed' || entry.type === 'ended') {
    task.pause = null;
    task.code = null;
  }
}

/** Adds to a write the status that the caller must see after it, if the write touches a pause. */
export function withPausedStatus(task: TaskRecord, entries: Entry[]): Entry[] {
  const turn = entries.findLast(isPauseOrResume);
  if (!turn && !task.pause) return entries;
  const state = entries.map(stateAfter).findLast(Boolean);
  const shown = state ?? task.state;
  if (isAsking(shown) || entries.at(-1)?.type === 'ended' || !(turn ?? state)) return entries;
  if (turn?.type === 'resumed') return [...entries, { type: 'working' }];
  return [...entries, { type: 'working', message: progressMessage(task, [{ text: PAUSED_STATUS }]) }];
}

/** Whether these entries leave a task paused. */
export function endsPaused(log: Logged[]): boolean {
  return log.findLast(({ entry }) => isPauseOrResume(entry))?.entry.type === 'paused';
}

function isPauseOrResume({ type }: Entry): boolean {
  return type === 'paused' || type === 'resumed';
}
