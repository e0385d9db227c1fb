import { isTerminal } from '../protocol/states.js';
import type { TaskRecord } from '../store/contract.js';
import type { RunDiagram } from './api.js';

/** The states that most need an operator's attention come first. */
const PRECEDENCE: RunDiagram['state'][] = [
  'paused',
  'TASK_STATE_AUTH_REQUIRED',
  'TASK_STATE_INPUT_REQUIRED',
  'TASK_STATE_WORKING',
  'TASK_STATE_SUBMITTED',
  'TASK_STATE_FAILED',
  'TASK_STATE_REJECTED',
  'TASK_STATE_CANCELED',
];

/**
 * Sums up a run's tasks as one state. `roots` has the ids of those that were opened from outside the run. The outcome of
 * any other task does not count, because its caller may have dealt with it. Nor does that of a task that was retried.
 */
export function runState(tasks: TaskRecord[], roots: Set<string>): RunDiagram['state'] {
  const retried = new Set(tasks.map(({ retryOf }) => retryOf));
  const states = tasks
    .filter(({ id, state }) => !isTerminal(state) || (roots.has(id) && !retried.has(id)))
    .map(({ pause, state }) => (pause ? 'paused' : state));
  return PRECEDENCE.find((state) => states.includes(state)) ?? 'TASK_STATE_COMPLETED';
}
