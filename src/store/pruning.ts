/** Where one batch of a prune ends, the same in every driver. */
import type { PruneRequest } from './contract.js';
import type { TaskRow } from './rows.js';

/** A batch ends with the task that passes either, so that long logs do not hold up other writes. */
const BATCH_LOG = { entries: 10_000, bytes: 8 * 2 ** 20 };

export type Candidate = Pick<TaskRow, 'key' | 'created_at' | 'seq' | 'bytes'> & { spent: number | boolean };

/** `tasks` are the next `limit`, in the order of their keys. */
export function pruneBatch<T extends Candidate>(
  tasks: T[],
  { before, limit }: PruneRequest,
  now: number,
): { doomed: T[]; next: number | undefined } {
  const doomed: T[] = [];
  let [entries, bytes] = [0, 0];
  for (const task of tasks.filter(({ spent }) => spent)) {
    doomed.push(task);
    entries += task.seq;
    bytes += task.bytes;
    if (entries > BATCH_LOG.entries || bytes > BATCH_LOG.bytes) return { doomed, next: task.key };
  }
  const last = tasks[limit - 1];
  // A time in the future came from a wrong clock, and says nothing of the tasks after it.
  const done = !last || (last.created_at >= before && last.created_at <= now);
  return { doomed, next: done ? undefined : last.key };
}
