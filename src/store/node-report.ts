/**
 * What a node is doing with the tasks that it has claimed. No log or row says so, because a quick task must not pay a
 * write for it. So each heartbeat stores a report in the node's own row. Only operators read it.
 */

export interface NodeReport {
  /** How many of its tasks wait in memory for a timer or a call. Those that are asking or paused are left out. */
  sleeping: number;
  /** How many of its tasks wait in memory for a concurrency slot. */
  queued: number;
  /** The steps that have run the longest, oldest first. */
  steps: ReportedStep[];
}

/** An attempt at a step that has begun and not ended. */
export interface RunningStep {
  op: string;
  attempt: number;
  startedAt: number;
}

export interface ReportedStep extends RunningStep {
  taskId: string;
  /** The epoch of the task's claim, and the length of its log. By these a reader can tell that the step has since ended. */
  epoch: number;
  seq: number;
}
