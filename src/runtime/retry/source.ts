/** Finds the log that a retry inherits from. */
import { failedOperations, failedWhilePaused } from '../../agent/replay/failed-operations.js';
import { recordedOperations } from '../../agent/replay/recorded-operations.js';
import { withoutRedone, withRedo } from '../../agent/replay/redo.js';
import type { Store, TaskRecord } from '../../store/contract.js';
import type { AcceptedEntry, Logged } from '../../store/entries.js';
import type { SignalEntry } from '../../store/incoming-entries.js';
import { readReplayLog } from '../replay-log.js';

export interface Source {
  task: TaskRecord;
  log: Logged[];
  /** The keys of the operations that the operator chose to do again. */
  from: string[];
  /** The signals that were sent to the retries in between, which ended before they inherited anything. */
  laterSignals: SignalEntry[];
}

/** Whether this is the log of a retry that has not yet taken over its source's results. */
export function awaitsInheritance(log: Logged[]): boolean {
  return retryOf(log) !== undefined && !log.some(({ entry }) => entry.type === 'inherited');
}

/** Passes over retries that ended before they inherited anything. Resolves to undefined if the source has been deleted. */
export async function findSource(store: Store, own: Logged[]): Promise<Source | undefined> {
  const from: string[] = [];
  const laterSignals: SignalEntry[] = [];
  for (let retry = retryOf(own); retry;) {
    if (retry.from !== undefined) from.push(retry.from);
    const task = await store.get(retry.of);
    const log = task ? await readReplayLog(store, task) : [];
    if (task && log.length > 0 && !awaitsInheritance(log)) return { task, log, from, laterSignals };
    laterSignals.unshift(...log.map(({ entry }) => entry).filter((entry) => entry.type === 'signal'));
    retry = retryOf(log);
  }
  return undefined;
}

/** The source's log as the retry's code sees it: without what failed, did not finish, or was chosen to be done again. */
export function logToInherit(own: Logged[], { log, from }: Source): Logged[] {
  const unfinished = recordedOperations(withoutRedone(log).entries).filter(({ outcome }) => outcome === 'unfinished');
  const redo = [...failedOperations(log), ...failedWhilePaused(log), ...from, ...unfinished.map(({ key }) => key)];
  return withRedo([...own.slice(0, 1), ...log.slice(1)], redo);
}

function retryOf(log: Logged[]): AcceptedEntry['retry'] {
  return (log[0]?.entry as AcceptedEntry | undefined)?.retry;
}
