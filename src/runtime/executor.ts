import type { Agent } from '../agent/api/define.js';
import type { DryRunResult } from '../agent/replay/execution.js';
import type { Execution, Host } from '../agent/replay/host.js';
import type { Store, TaskRecord } from '../store/contract.js';
import type { Logged } from '../store/entries.js';
import type { DryRunOptions } from './dry-run.js';
import type { Follower, Sent } from './follower.js';

/** What an execution gets from the runtime. */
export interface ExecutionHost extends Host {
  /** Reads the store, retrying through an outage. It never settles if the claim is lost meanwhile. */
  read<T>(query: (store: Store) => Promise<T>): Promise<T>;
  /** Like `read`, but waits until there is memory for `estimate` bytes, and counts the result's `bytes` as the task's. */
  readLarge<T extends { bytes: number }>(estimate: number, query: (store: Store) => Promise<T>): Promise<T>;
}

/** Something that executes tasks. Baton's own agents and the official SDK's executors each have one. */
export interface TaskExecutor {
  /** Prepares to run a claimed task. Nothing runs until `start` is called. */
  createExecution(agent: Agent, task: TaskRecord, host: ExecutionHost): Execution;
  /** Replays a log with no effect. An executor that cannot replay has none, and fits any log. */
  dryRun?(agent: Agent, task: TaskRecord, log: Logged[], options: DryRunOptions): Promise<DryRunResult>;
  /** Decides what the sender of a new task's message gets. Without it, the sender gets the task at once. */
  respond?(follower: Follower): Promise<Sent>;
  /** Is told of a cancel that no execution saw, because the task was parked on a question. */
  canceledWhileParked?(agent: Agent, taskId: string): Promise<void>;
}
