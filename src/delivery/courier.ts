import type { TaskCursor } from '../store/cursors.js';

/** A claimed cursor, in the hands of its courier. */
export interface Errand {
  /** As of the claim, or of the last `save`. */
  readonly claimed: TaskCursor;
  /** The last entry that has been delivered. The courier moves it on. */
  seq: number;
  /** Aborts when the process stops. */
  readonly signal: AbortSignal;
  /** Stores `seq`. False if the cursor has been removed, changed or taken over: deliver no more. */
  save(): Promise<boolean>;
}

/** Delivers one kind of cursor. An error that it throws is a failed attempt, whose message the operator will see. */
export interface Courier {
  /** How many cursors of one lane it may have in hand. */
  readonly width: number;
  /** `rest` waits for the task's next event, and `drop` removes the cursor. */
  deliver(errand: Errand): Promise<'rest' | 'drop'>;
  close?(): Promise<void>;
}
