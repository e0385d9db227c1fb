/**
 * Decides whether a value that a step cannot use is its caller's invalid input, which ends the task, or a fault of the
 * file or of a worker, which may pause it. A workflow has no schema of its own, so its input is first checked in a step.
 */
import { TaskFailed, type FailureDetails } from '../agent/api/outcomes.js';
import { fault } from '../agent/replay/faults.js';
import type { Names, Scope } from './scope.js';

/** Makes the error for a value that a step cannot use. */
export type Blame = (scope: Scope, reason: string, details: FailureDetails & { code: string }) => TaskFailed;

/** `reads` has the path of each value from which the one in question is made. */
export function blameFor(reads: string[][], names: Names): Blame {
  const onlyFromCaller = readsOnlyCaller(reads, names);
  return ({ execution }, reason, details) => {
    // An input that an older file accepted may have been valid then.
    const invalidInput = reads.length > 0 && !execution.upgraded && (onlyFromCaller || !execution.workerAnswered);
    return invalidInput ? new TaskFailed(reason, details) : fault(reason, details);
  };
}

export function readsOnlyCaller(reads: string[][], { fromCaller }: Names): boolean {
  return reads.every(([root = '', id]) => fromCaller.has(root === 'steps' ? `steps.${String(id)}` : root));
}
