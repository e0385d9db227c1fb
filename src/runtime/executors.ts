import { EXECUTOR, type Agent } from '../agent/api/define.js';
import { ReplayExecution } from '../agent/replay/execution.js';
import { dryRun } from './dry-run.js';
import type { TaskExecutor } from './executor.js';
import { sdkExecutor } from './sdk-executor/executor.js';

/** Runs an agent's `run` function, and makes it durable by deterministic replay. */
const replayExecutor: TaskExecutor = {
  createExecution: (agent, task, host) => new ReplayExecution(agent, task, host),
  dryRun,
};

/** Chooses the executor of an agent's tasks. Nothing else in the runtime tells the kinds of agent apart. */
export function executorOf(agent: Agent): TaskExecutor {
  return EXECUTOR in agent ? sdkExecutor : replayExecutor;
}
