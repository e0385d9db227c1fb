/** What an agent's code needs from whatever runs it. */
import type { Clock } from '../protocol/clock.js';
import type { Entry } from '../store/entries.js';
import type { Turn } from './task.js';

/** Once the run has stopped, none of these promises settles. */
export interface Host {
  readonly clock: Clock;
  /** The process is shutting down, so no step should begin. */
  readonly stopping: boolean;
  /**
   * Commits entries in the order of the calls, hands them to `Execution.absorb`, and then resolves. `stillWanted` is
   * asked with all that is in the log absorbed: if it says no, the entries are dropped.
   */
  append(entries: Entry[], stillWanted?: () => boolean): Promise<void>;
  /** The run has nothing to do until this time (it may be Infinity), or until an answer. The host may drop it. */
  rest(until: number): void;
  /** Resolves when a resting run may work again. */
  wake(): Promise<void>;
  conversation(limit: number): Promise<Turn[]>;
  /** Tells the operator of an error that the caller must not see. */
  report(error: unknown): void;
}

/** Leaves a function where it stands. Each is a fresh promise, so that what waits on it can be collected. */
export function never(): Promise<never> {
  return new Promise(() => undefined);
}

/** Calls back when promise callbacks have run as far as they can, without a trip round the event loop. */
export function afterMicrotasks(callback: () => void): void {
  void Promise.resolve().then(() => process.nextTick(callback));
}
