/** Finds the operations whose failure paused or failed a task. A failure that the code dealt with is not among them. */
import { readParts } from '../../protocol/content.js';
import type { ExchangeResult } from '../../store/call-entries.js';
import type { Logged, StoredError } from '../../store/entries.js';
import { isObject } from '../../util/json.js';
import { kindOf, recordedOperations, startedAt, type RecordedOperation } from './recorded-operations.js';
import { withoutRedone } from './redo.js';
import { failuresWithNoFailover, faultCodeOf } from './faults.js';

type Thrown = Pick<StoredError, 'message' | 'fields' | 'cause'>;

/**
 * Returns the key of the operation whose error the code threw, and those of all that failed after it. If the code threw
 * an error of its own, the failures that it did not go on from are taken to be the reason. `log` must include `cause`.
 */
export function failedOperations(log: Logged[]): string[] {
  const thrown = lastThrown(log);
  if (!thrown) return [];
  const operations = recordedOperations(withoutRedone(log).entries);
  if (faultCodeOf(thrown)) return failuresWithNoFailover(operations).map(({ key }) => key);
  const failures = operations.filter(({ outcome }) => outcome === 'failed');
  const handled = handledFailures(operations);
  const matching = failures.filter((failure) => caused(failure, thrown));
  const first = (matching.length > 0 ? matching : failures).find((each) => !handled.has(each)) ?? matching.at(-1);
  return first ? failures.slice(failures.indexOf(first)).map(({ key }) => key) : [];
}

function lastThrown(log: Logged[]): Thrown | undefined {
  let thrown: Thrown | undefined;
  for (const { entry } of log) {
    if (entry.type === 'resumed') thrown = undefined;
    else if (entry.type === 'cause' || (entry.type === 'paused' && entry.cause === 'error')) thrown = entry.error;
    else if (entry.type === 'ended' && entry.message && entry.state !== 'TASK_STATE_COMPLETED')
      thrown ??= { message: readParts(entry.message.parts).text };
  }
  return thrown;
}

/** The failures after which the code began other work that has not failed. Reporting the failure is no such work. */
function handledFailures(operations: RecordedOperation[]): Set<RecordedOperation> {
  const handled = new Set<RecordedOperation>();
  let lastStart = -Infinity;
  for (const operation of operations.toReversed()) {
    if (operation.outcome === 'failed') {
      if (lastStart >= operation.last.at) handled.add(operation);
    } else if (!['progress', 'artifact'].includes(kindOf(operation.key))) {
      lastStart = Math.max(lastStart, startedAt(operation));
    }
  }
  return handled;
}

/** Whether an error is an operation's own, quotes it, or has it among its causes. */
function caused(failure: RecordedOperation, thrown: Thrown | undefined): boolean {
  const { entry } = failure.last;
  if (!thrown || entry.type !== 'result') return false;
  const { task } = thrown.fields ?? {};
  const same = entry.error
    ? thrown.message === entry.error.message ||
      (entry.error.message !== '' && thrown.message.includes(entry.error.message))
    : isObject(task) && task.id === (entry.value as ExchangeResult).task?.id;
  return same || caused(failure, thrown.cause);
}
