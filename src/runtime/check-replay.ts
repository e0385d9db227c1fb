/** Tells whether an agent's code fits a stored task, without claiming the task. */
import type { Agent } from '../agent/api/define.js';
import { failedOperations } from '../agent/replay/failed-operations.js';
import { withRedo } from '../agent/replay/redo.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import { resolveReferences } from './conversation.js';
import type { DryRunOptions } from './dry-run.js';
import { executorOf } from './executors.js';
import { readReplayLog } from './replay-log.js';
import { awaitsInheritance, findSource, logToInherit } from './retry/source.js';

/** Reads the log that the task's code must fit when it next runs. It is empty if the task has been deleted. */
export async function loadReplayLog(store: Store, task: TaskRecord): Promise<Logged[]> {
  const own = await readReplayLog(store, task);
  const source = awaitsInheritance(own) ? await findSource(store, own) : undefined;
  if (source) return resolveReferences(store, logToInherit(own, source));
  return resolveReferences(store, task.pause?.cause === 'error' ? withRedo(own, failedOperations(own)) : own);
}

/** Resolves to the reason why the code does not fit, if it does not. It is strict even if the agent has no version. */
export async function checkReplay(
  agent: Agent,
  task: TaskRecord,
  log: Logged[],
  options: DryRunOptions,
): Promise<string | undefined> {
  if (log.length === 0) return undefined;
  return (await executorOf(agent).dryRun?.(agent, task, log, options))?.misfit;
}
