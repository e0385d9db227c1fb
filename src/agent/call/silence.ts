/**
 * Tells when a callee has lost a task. Chunks are not logged as they come, so silence is measured from an entry that has a
 * digest of the task, and only a fresh snapshot with the same digest shows that it has lasted.
 */
import stringify from 'safe-stable-stringify';
import { joinChunks } from '../../client/chunks.js';
import { statusKey } from '../../client/follow/catch-up.js';
import type { Task } from '../../protocol/types.js';
import { digest } from '../../util/ids.js';
import type { ExchangeLog } from './exchange-log.js';

/** Logs that the task has looked like this since it was last heard from, unless the log says so already. */
export function noteSilence(log: ExchangeLog, task: Task): void {
  const [key, since] = [digestOf(task), log.lastHeardAt];
  if (log.silent?.key !== key || log.silent.since !== since)
    log.write({ type: 'call', event: 'silent', op: log.submit.op, key, since });
}

/** Whether a snapshot shows that nothing has happened since the silence was logged. */
export function isUnchanged({ silent }: ExchangeLog, task: Task): boolean {
  return silent?.key === digestOf(task);
}

function digestOf({ status, artifacts = [] }: Task): string {
  return digest(stringify([statusKey(status), artifacts.map(({ parts }) => joinChunks(parts))]));
}
