import { retryPolicy } from '../../util/backoff.js';
import { optionalDuration } from '../../util/duration.js';
import { limitKeys } from '../api/limit.js';
import type { StepOptions } from '../api/task.js';
import type { Operations } from './operations.js';
import type { Scope } from './support/scope.js';
import type { Step, StepPolicy } from './support/step-runner.js';

/** This option is for Baton's own steps. */
export const STEP_POLICY = Symbol('step policy');
export interface PolicyStepOptions extends StepOptions {
  [STEP_POLICY]?: StepPolicy;
}

/**
 * `task.step`: runs a function and records its result. `StepRunner` makes the attempts.
 * `source` is the author's own function, if `body` wraps it.
 */
export function step<T>(
  scope: Scope,
  name: string,
  body: Step['body'],
  options: PolicyStepOptions = {},
  source = body,
): Promise<T> {
  checkStep(name, body);
  const retry = options.retry && retryPolicy(options.retry);
  const timeout = optionalDuration(options.timeout, 'timeout');
  const limits = limitKeys(options.limit);
  const op = scope.nextKey('step', name);
  scope.operations.host.inspectStep?.({ taskId: scope.operations.task.id, op, name, source });
  return performStep(scope.operations, {
    op,
    artifactId: scope.artifactId(name),
    name,
    body,
    retry,
    timeout,
    limits,
    policy: options[STEP_POLICY],
  });
}

/** Performs a step that has its key already. */
export function performStep<T>(operations: Operations, step: Step): Promise<T> {
  return operations.perform(step.op, () => operations.steps.start(step));
}

export function checkStep(name: unknown, body: unknown): void {
  if (typeof name !== 'string' || name === '' || typeof body !== 'function') {
    throw new TypeError("A step needs a name and a function, as in task.step('search', () => search()).");
  }
}
