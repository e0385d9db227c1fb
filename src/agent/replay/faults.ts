/**
 * A fault is a failure that nobody intended, such as a bug or an outage, but whose reason the caller may see. It fails
 * the task as any `TaskFailed` does. Under `onError: 'pause'` it pauses the task, as an unexpected error does.
 *
 * Code that throws faults must get past a failed operation only by failover: another call in the same scope. A resume
 * can then tell exactly which failures still stand, however many branches had one.
 */
import type { StoredError } from '../../store/entries.js';
import { TaskFailed, type FailureDetails } from '../api/outcomes.js';
import { kindOf, scopeOf, type RecordedOperation } from './recorded-operations.js';

/** The mark is a field and not a subclass, so that it survives the log when a step throws the fault. */
export function fault(reason: string, details: FailureDetails & { code: string }): TaskFailed {
  return Object.assign(new TaskFailed(reason, details), { batonFault: details.code });
}

/** The code of a stored error, if that is a fault. */
export function faultCodeOf({ fields }: Pick<StoredError, 'fields'>): string | undefined {
  return typeof fields?.batonFault === 'string' ? fields.batonFault : undefined;
}

/** The failures that still stand. To repeat one whose work another call has taken over would have the work done twice. */
export function failuresWithNoFailover(operations: RecordedOperation[]): RecordedOperation[] {
  const calls = operations.filter(({ key, outcome }) => kindOf(key) === 'call' && outcome !== 'failed');
  const takenOver = new Set(calls.map(scopeOf));
  return operations.filter((operation) => operation.outcome === 'failed' && !takenOver.has(scopeOf(operation)));
}
