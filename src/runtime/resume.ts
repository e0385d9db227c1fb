import { failedOperations, reportsOfFailure } from '../agent/replay/failed-operations.js';
import type { Refusal, Store, TaskRecord, Written } from '../store/contract.js';
import type { ResumedEntry } from '../store/entries.js';
import type { Writer } from './commit-feed.js';
import { readReplayLog } from './replay-log.js';

/**
 * Ends a task's pause. If an error paused it, the operations that failed get fresh attempts. `by` names the operator.
 * A running node passes its feed as the `writer`.
 */
export async function resumeTask(
  store: Store,
  task: TaskRecord,
  by?: string,
  writer: Writer = store,
): Promise<Written | { refused: Refusal }> {
  if (!task.pause) return { refused: 'not-paused' };
  const log = task.pause.cause === 'error' ? await readReplayLog(store, task) : [];
  const failed = failedOperations(log);
  const redo = [...failed, ...reportsOfFailure(log, failed)];
  const entry: ResumedEntry = { type: 'resumed', redo: redo.length > 0 ? redo : undefined, by };
  return writer.write(task.id, { kind: 'resume', entry, pausedAt: task.pause.at });
}
