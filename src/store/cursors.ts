/**
 * A cursor is something that a task owes the outside world: its events to a webhook or to Kafka, or a cancel to an agent that it
 * called. The write that makes the debt also marks the cursor due, so none is forgotten.
 *
 *   dormant ──an event, or for a cancel the task's end──▶ due ──▶ claimed ──▶ dormant, due again, given up or gone
 */
import { invalidParams } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { isTerminal } from '../protocol/states.js';
import type { TaskRecord } from './contract.js';
import { isEvent, type Logged } from './entries.js';

export type CursorKind = 'webhook' | 'kafka' | 'cancel';

export interface CursorKey {
  kind: CursorKind;
  id: string;
}

export interface NewCursor extends CursorKey {
  /** Cursors that share a receiver, and so its troubles. */
  lane: string;
  /** Where to deliver, as JSON. It may hold credentials, which is why it is not in the log. */
  target: object;
  /** False leaves it dormant while its task goes on. */
  due: boolean;
}

export type CursorChange = { put: NewCursor } | { drop: CursorKey };

export interface Cursor extends Omit<NewCursor, 'due'> {
  /** The task's last entry when the cursor was made. */
  start: number;
  /** The last entry that was delivered, or 0. */
  seq: number;
  dueAt: number | null;
  node: string | null;
  /** Differs for every claim, which fences the holder before. */
  claim: string | null;
  /** Since the last delivery that succeeded. */
  failures: number;
  failingSince: number | null;
  lastError: string | null;
  givenUp: boolean;
}

export interface TaskCursor {
  task: TaskRecord;
  cursor: Cursor;
}

export interface Lane {
  kind: CursorKind;
  lane: string;
}

/** What the holder of a claim reports: how far it got, and what comes next. */
export type Progress = { seq: number } & (
  | { next: 'rest' | 'drop' | 'hand-over' }
  /** With no `dueAt` the cursor is given up. */
  | { next: 'retry'; error: string; dueAt: number | null }
);

export interface CursorStore {
  /** In the order of their ids' bytes. */
  of(taskId: string, kind: CursorKind): Promise<Cursor[]>;
  /** Each lane that has cursors due, now or later, with the earliest time. A `correlationId` keeps to one run. */
  lanes(kinds: readonly CursorKind[], correlationId?: string): Promise<(Lane & { dueAt: number })[]>;
  /** Claims due cursors, longest due first. */
  claim(node: string, wanted: readonly (Lane & { limit: number })[], correlationId?: string): Promise<TaskCursor[]>;
  /** False once the cursor has been removed, changed or taken over. */
  holds(claimed: TaskCursor): Promise<boolean>;
  /** Ends the claim. If that was lost, it changes nothing. */
  report(claimed: TaskCursor, progress: Progress): Promise<void>;
  /** Those that are failing or were given up, the longest failing first. */
  failing(limit: number): Promise<TaskCursor[]>;
  /** Makes those due now, unless they are claimed, with a fresh allowance of time. Resolves to how many. */
  retry(taskId?: string): Promise<number>;
}

const UNCLAIMED = { node: null, claim: null };
const HEALTHY = { failures: 0, failingSince: null, lastError: null, givenUp: false };

/** The kinds of dormant cursor that a write makes due. */
export function kindsWoken(entries: Logged[]): CursorKind[] {
  if (entries.at(-1)?.entry.type === 'ended') return ['webhook', 'kafka', 'cancel'];
  return entries.some(({ entry }) => isEvent(entry)) ? ['webhook', 'kafka'] : [];
}

/** Throws if a task with this many webhooks may have no more. A driver asks inside the write, which then fails whole. */
export function checkWebhookRoom(others: number): void {
  if (others < LIMITS.pushConfigsPerTask) return;
  throw invalidParams({
    field: 'taskId',
    description: `has reached the limit of ${LIMITS.pushConfigsPerTask} push configs: delete one first`,
  });
}

/** A cursor that is put again keeps its place in the log. */
export function applyPut(before: Cursor | undefined, put: NewCursor, task: TaskRecord, now: number): Cursor {
  const { due, kind, id, lane, target } = put;
  const fixed = { kind, id, lane, target };
  const dueAt = due || isTerminal(task.state) ? now : null;
  if (!before) return { start: task.seq, seq: 0, dueAt, ...fixed, ...UNCLAIMED, ...HEALTHY };
  const underWay = before.node !== null || before.dueAt !== null;
  if (underWay && JSON.stringify(before.target) === JSON.stringify(put.target)) return before;
  return { ...before, ...fixed, ...UNCLAIMED, ...HEALTHY, dueAt };
}

/** Undefined if the cursor is to go. */
export function applyProgress({ task, cursor }: TaskCursor, progress: Progress, now: number): Cursor | undefined {
  const moved = progress.seq > cursor.seq ? { ...cursor, ...HEALTHY, seq: progress.seq } : cursor;
  switch (progress.next) {
    case 'drop':
      return undefined;
    case 'hand-over':
      return { ...moved, ...UNCLAIMED, dueAt: now };
    case 'rest':
      // An event that came during the claim found the cursor awake, and so did not wake it.
      return { ...moved, ...UNCLAIMED, dueAt: moved.seq < task.seq ? now : null };
    case 'retry':
      return {
        ...moved,
        ...UNCLAIMED,
        dueAt: progress.dueAt,
        failures: moved.failures + 1,
        failingSince: moved.failingSince ?? now,
        lastError: progress.error,
        givenUp: progress.dueAt === null,
      };
  }
}
