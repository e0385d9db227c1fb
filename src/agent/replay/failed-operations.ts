/** Finds the operations whose failure paused or failed a task. A failure that the code dealt with is not among them. */
import { readParts } from '../../protocol/content.js';
import type { ExchangeResult } from '../../store/call-entries.js';
import type { Logged, StoredError } from '../../store/entries.js';
import { isObject } from '../../util/json.js';
import {
  kindOf,
  recordedOperations,
  rootOf,
  scopeOf,
  startedAt,
  type RecordedOperation,
} from './recorded-operations.js';
import { withoutRedone } from './redo.js';
import { failuresWithNoFailover, faultCodeOf } from './faults.js';
import { originOf } from './stored-errors.js';

type Thrown = Pick<StoredError, 'message' | 'fields' | 'cause'>;

/**
 * Returns the key of the operation whose error the code threw, and those of the later failures that their branches did
 * not go on from. If the code threw an error of its own, the failures that it did not go on from are taken to be the
 * reason. `log` must include `cause`.
 */
export function failedOperations(log: Logged[]): string[] {
  const thrown = lastThrown(log);
  const operations = recordedOperations(withoutRedone(log).entries);
  if (!thrown) return operations.filter((operation) => endedAs(operation, log)).map(({ key }) => key);
  if (faultCodeOf(thrown)) return failuresWithNoFailover(operations).map(({ key }) => key);
  const failures = operations.filter(({ outcome }) => outcome === 'failed');
  const handled = handledFailures(operations);
  const matching = failures.filter((failure) => caused(failure, thrown));
  const originKey = rootOf(originOf(thrown) ?? '');
  const origin = failures.find(({ key }) => key === originKey);
  const suspects = new Set(matching.length > 0 ? matching : failures);
  const from =
    failures.find((each) => each === origin || (suspects.has(each) && !handled.has(each))) ?? matching.at(-1);
  if (!from) return [];
  // To repeat a failure that its branch has made up for would have the work done twice.
  const handledInBranch = handledFailures(operations, scopeOf);
  return failures
    .slice(failures.indexOf(from))
    .filter((each) => each === from || each === origin || !handledInBranch.has(each))
    .map(({ key }) => key);
}

/**
 * The keys of the `progress` and `artifact` operations that may have reported these failures, as from a `catch`. If they
 * were kept, they would be taken for the reports of success that have the same keys.
 */
export function reportsOfFailure(log: Logged[], failed: string[]): string[] {
  const keys = new Set(failed);
  const failedScopes = new Set<string>();
  const reports: string[] = [];
  const laterWork = new Set<string>();
  for (const operation of recordedOperations(withoutRedone(log).entries)) {
    if (keys.has(operation.key)) failedScopes.add(scopeOf(operation));
    else if (![...failedScopes].some((scope) => scope.startsWith(scopeOf(operation)))) continue;
    else if (isReport(operation)) reports.push(operation.key);
    else laterWork.add(nameOf(operation));
  }
  // A stream that is kept may have replaced the artifact of its name, and must not be replaced by it in turn.
  return reports.filter((key) => !laterWork.has(nameOf({ key })));
}

/** An operation's scope and name, without its kind and number. */
function nameOf(operation: { key: string }): string {
  return scopeOf(operation) + (/:([^/]*)#\d+$/.exec(operation.key)?.[1] ?? operation.key);
}

/** The keys of the operations that failed during a pause which never ended, so that the code did not learn of it. */
export function failedWhilePaused(log: Logged[]): string[] {
  const pause = log.findLast(({ entry }) => entry.type === 'paused' || entry.type === 'resumed');
  if (pause?.entry.type !== 'paused') return [];
  return recordedOperations(withoutRedone(log).entries)
    .filter(({ outcome, last }) => outcome === 'failed' && last.seq > pause.seq)
    .map(({ key }) => key);
}

/** A proxy throws nothing. Its task ends as that of its call did, which may be with no message. */
function endedAs({ outcome, last: { entry: result } }: RecordedOperation, log: Logged[]): boolean {
  if (outcome !== 'failed' || result.type !== 'result' || result.error) return false;
  const { task, replica } = result.value as ExchangeResult;
  return replica !== undefined && log.some(({ entry }) => entry.type === 'ended' && entry.state === task?.status.state);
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

/** The failures after which the code began other work, in the same group, that has not failed. A report is no work. */
function handledFailures(
  operations: RecordedOperation[],
  groupOf: (operation: RecordedOperation) => string = () => '',
): Set<RecordedOperation> {
  const handled = new Set<RecordedOperation>();
  const lastStarts = new Map<string, number>();
  for (const operation of operations.toReversed()) {
    const group = groupOf(operation);
    const lastStart = lastStarts.get(group) ?? -Infinity;
    if (operation.outcome === 'failed') {
      if (lastStart >= operation.last.at) handled.add(operation);
    } else if (!isReport(operation)) {
      lastStarts.set(group, Math.max(lastStart, startedAt(operation)));
    }
  }
  return handled;
}

function isReport({ key }: RecordedOperation): boolean {
  return ['progress', 'artifact'].includes(kindOf(key));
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
