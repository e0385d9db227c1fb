import { toMilliseconds, type Duration } from '../../util/duration.js';
import type { Operations } from './operations.js';
import type { Scope } from './support/scope.js';

/** `task.sleep`: a durable timer. A `timer` entry fixes when it ends, and a `result` entry records that it has. */
export function sleep(scope: Scope, duration: Duration, { key }: { key?: string } = {}): Promise<void> {
  const milliseconds = toMilliseconds(duration, 'The time to sleep');
  return performSleep(scope.operations, scope.nextKey('sleep', key), milliseconds);
}

/** Performs a sleep that has its key already. It ends at `deadline` if that comes first. */
export function performSleep(
  operations: Operations,
  op: string,
  milliseconds: number,
  deadline = Infinity,
): Promise<void> {
  const { host, replayer } = operations;
  const timer = operations.takeStartEntry(op);
  return operations.perform(op, () => {
    const until = timer?.until ?? Math.min(operations.now + milliseconds, deadline);
    if (!timer) replayer.work(() => host.append([{ type: 'timer', op, until }]));
    replayer.wait(until, () => replayer.work(() => host.append([{ type: 'result', op }])));
  });
}
