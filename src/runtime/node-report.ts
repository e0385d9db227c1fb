/** Sums up a node's tasks for its heartbeat. The report's size is bounded, however many tasks and steps there are. */
import { isAsking } from '../protocol/states.js';
import type { TaskRecord } from '../store/contract.js';
import type { NodeReport, ReportedStep, RunningStep } from '../store/node-report.js';

const MAX = { steps: 1000, stepsPerTask: 10, keyLength: 200 };

/** What a task in memory is doing. */
export interface TaskReport {
  task: TaskRecord;
  seq: number;
  doing: 'running' | 'sleeping' | 'queued';
  /** In the order in which they began. */
  steps: RunningStep[];
}

export function nodeReport(tasks: TaskReport[]): NodeReport {
  const counts = { running: 0, sleeping: 0, queued: 0 };
  const reported: ReportedStep[] = [];
  for (const { task, seq, doing, steps } of tasks) {
    // A task's record may not yet show the answer for which it wants a slot.
    if (!task.pause && (doing === 'queued' || !isAsking(task.state))) counts[doing]++;
    for (const { op, attempt, startedAt } of steps.slice(0, MAX.stepsPerTask))
      reported.push({ taskId: task.id, epoch: task.epoch, seq, op: op.slice(0, MAX.keyLength), attempt, startedAt });
  }
  reported.sort((a, b) => a.startedAt - b.startedAt);
  return { sleeping: counts.sleeping, queued: counts.queued, steps: reported.slice(0, MAX.steps) };
}
