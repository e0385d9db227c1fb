/** What happens to a value that an agent's code throws. Reading such a value may itself throw, and nothing here does. */
import type { TaskIds } from '../../protocol/messages.js';
import type { Entry } from '../../store/entries.js';
import type { Logger } from '../../util/logger.js';
import { failureEntry, internalFailure, isDeliberate, type TaskFailed } from '../api/outcomes.js';
import { copyError, reviveError, storeError } from './stored-errors.js';

export const AGENT_THREW = 'The agent threw an error.';

/** Logs a thrown value as `err`. The logger gets a plain copy if the value is too large, or cannot be read. */
export function logThrown(logger: Logger, error: unknown, fields: object, message = AGENT_THREW): void {
  const { stored, whole } = copyError(error);
  if (whole) {
    try {
      return logger.error({ err: error, ...fields }, message);
    } catch {
      // The logger read more of the value than the copy did, such as its `toJSON`.
    }
  }
  logger.error({ err: reviveError(stored), ...fields }, message);
}

/**
 * Makes the entries that end a task whose code threw. An unexpected error is reported, and the caller is shown `shown`
 * or else a neutral failure.
 */
export function entriesForThrown(
  task: TaskIds,
  error: unknown,
  host: { report(error: unknown): void },
  shown?: TaskFailed,
): Entry[] {
  if (isDeliberate(error)) {
    try {
      return [failureEntry(task, error)];
    } catch (cause) {
      const notJson = new TypeError(`The details of "${storeError(error).message}" are not JSON.`, { cause });
      return entriesForThrown(task, notJson, host);
    }
  }
  host.report(error);
  return [{ type: 'cause', error: storeError(error) }, failureEntry(task, shown ?? internalFailure())];
}
