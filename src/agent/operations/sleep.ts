import type { TimerEntry } from '../../store/entries.js';
import { toMilliseconds, type Duration } from '../../util/duration.js';
import type { Operations } from './operations.js';
import type { Scope } from './support/scope.js';

/**
 * `task.sleep`: a durable timer. A `timer` entry fixes when it ends, and a `result` entry records that it has. Code that
 * asks for longer on a replay gets longer, because its sleep may have been matched with one that was since removed.
 */
export function sleep(scope: Scope, duration: Duration, { key }: { key?: string } = {}): Promise<void> {
  // `sleep(target - Date.now())` is negative once the target has passed, as it has on every later replay.
  const milliseconds = toMilliseconds(
    typeof duration === 'number' ? Math.max(duration, 0) : duration,
    'The time to sleep',
  );
  if (key !== undefined && (typeof key !== 'string' || key === '')) throw new TypeError("A sleep's key must be text.");
  const op = scope.nextKey('sleep', key);
  const { operations } = scope;
  const timer = operations.takeStartEntry(op) as Required<TimerEntry> | undefined;
  if (!timer) return startTimer(operations, op, milliseconds, Infinity);
  const until = Math.max(timer.until, timer.startedAt + milliseconds);
  if (until > timer.until && until > operations.now && operations.replayer.isFinished(op))
    operations.gate.holdUntil(until);
  return operations.perform(op, () => finishAt(operations, op, until));
}

/** Performs a sleep that has its key already, and keeps its length on a replay. It ends at `deadline` if that is sooner. */
export function performSleep(
  operations: Operations,
  op: string,
  milliseconds: number,
  deadline = Infinity,
): Promise<void> {
  const timer = operations.takeStartEntry(op) as TimerEntry | undefined;
  if (!timer) return startTimer(operations, op, milliseconds, deadline);
  return operations.perform(op, () => finishAt(operations, op, timer.until));
}

function startTimer(operations: Operations, op: string, milliseconds: number, deadline: number): Promise<void> {
  return operations.perform(op, () => {
    const startedAt = operations.now;
    const until = Math.min(startedAt + milliseconds, deadline);
    operations.replayer.work(() => operations.host.append([{ type: 'timer', op, until, startedAt }]));
    finishAt(operations, op, until);
  });
}

function finishAt({ host, replayer }: Operations, op: string, until: number): void {
  replayer.wait(until, () => replayer.work(() => host.append([{ type: 'result', op }])));
}
