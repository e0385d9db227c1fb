/** Decides how long a suspended task stays in memory before it is parked. */
import { isAsking } from '../protocol/states.js';
import type { TaskRecord } from '../store/contract.js';

/** The longest wait that a task spends in memory. It grows with the log, or replaying after each wait would be quadratic. */
const IN_MEMORY_WAIT_MS = { least: 5000, perEntry: 10 };

export interface Suspension {
  task: TaskRecord;
  /** The length of its log. */
  entries: number;
  /** How long its code has nothing to do, unless something comes from outside. */
  wait: number;
  /** Whether it has been sent a signal before, so that more may follow. */
  signalled: boolean;
}

/** Returns the milliseconds until the task is parked: 0 for at once, and Infinity for a wait that ends in memory. */
export function timeUntilParking({ task, entries, wait, signalled }: Suspension): number {
  const asking = isAsking(task.state);
  // Parking is what lets the next task of its context go.
  if (asking && task.turn && wait > 0) return 0;
  const longest = Math.max(IN_MEMORY_WAIT_MS.least, entries * IN_MEMORY_WAIT_MS.perEntry);
  if (wait <= longest) return Infinity;
  // An answer or a signal may be quick, so the task stays for a while, unless it has been through a crash already.
  return (asking || signalled) && task.crashCount === 0 ? longest : 0;
}
