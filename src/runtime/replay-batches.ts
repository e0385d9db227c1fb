import type { TaskRecord } from '../store/contract.js';

/** How much is replayed at once in dry runs. A larger task is a batch of its own. */
export const BATCH = { tasks: 100, bytes: 4 * 1024 * 1024 };

export function* batchesOf(tasks: TaskRecord[]): Iterable<TaskRecord[]> {
  let [batch, bytes]: [TaskRecord[], number] = [[], 0];
  for (const task of tasks) {
    if (batch.length > 0 && (batch.length === BATCH.tasks || bytes + task.bytes > BATCH.bytes)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(task);
    bytes += task.bytes;
  }
  if (batch.length > 0) yield batch;
}
