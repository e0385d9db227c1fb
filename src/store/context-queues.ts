/**
 * The tasks of an agent with `perContext` take turns within an owner's context. Each one's row has its place:
 *
 *   new ──▶ waiting ──given the turn──▶ holding ──ends, or is parked on a question──▶ out
 *              ▲                                                                       │
 *              └───────────────────────── comes due again ─────────────────────────────┘
 *
 * A write changes only one task. So a task that joins or leaves the queue is marked as `pending` in the same write, and
 * `runtime/context-queues.ts` then passes the turn on and clears the mark. A crash in between leaves the mark for
 * another node. A unique index allows each context one holder, whatever two nodes do at once.
 */
import { isAsking, isTerminal } from '../protocol/states.js';
import type { Change } from './contract.js';
import type { AcceptedEntry } from './entries.js';
import type { ContextTurn, TaskRecord } from './task-record.js';

export function firstTurn({ perContext, retry }: AcceptedEntry): ContextTurn | null {
  if (!perContext) return null;
  // A retry has an old message, which must not cancel the work on newer ones.
  return { state: 'waiting', requeuedAt: 0, pending: perContext === 'interrupt' && !retry ? 'interrupt' : 'advance' };
}

/** The turn of a task that has been parked until `dueAt`. */
export function turnWhenParked({ turn, state }: TaskRecord, dueAt: number | null, now: number): ContextTurn | null {
  const steppingAside = turn?.state === 'holding' && isAsking(state) && (dueAt ?? Infinity) > now;
  return steppingAside ? { ...turn, state: 'out', pending: turn.pending ?? 'advance' } : turn;
}

/** Updates the row after a change. */
export function applyTurn(task: TaskRecord, now: number): void {
  const { turn } = task;
  if (!turn) return;
  const pending = turn.pending ?? 'advance';
  if (isTerminal(task.state)) task.turn = { ...turn, state: 'out', pending };
  else if (turn.state === 'out' && (task.dueAt ?? Infinity) <= now)
    task.turn = { state: 'waiting', requeuedAt: now, pending };
  if (task.turn?.state === 'waiting') task.dueAt = null;
}

/** Gives a task the turn, or clears its mark. Returns undefined if the task is no longer as the writer saw it. */
export function changeTurn(
  task: TaskRecord,
  { seen }: Extract<Change, { kind: 'turn' }>,
  now: number,
): TaskRecord | undefined {
  const { turn } = task;
  if (!seen) {
    if (turn?.state !== 'waiting') return undefined;
    const pending = turn.pending === 'interrupt' ? turn.pending : null;
    return { ...task, turn: { ...turn, state: 'holding', pending }, dueAt: task.pause ? null : now };
  }
  if (task.epoch !== seen.epoch || turn?.state !== seen.state || turn.pending !== seen.pending) return undefined;
  if (turn.pending === 'interrupt') return { ...task, turn: { ...turn, pending: 'advance' } };
  return { ...task, turn: isTerminal(task.state) ? null : { ...turn, pending: null } };
}
