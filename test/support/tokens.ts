import { STEP_POLICY } from '../../src/agent/operations/step.js';

/** A step that records tokens, as a call of a model does. */
export function modelStep(task, model, inputTokens, outputTokens) {
  const usageOf = () => ({ model, inputTokens, outputTokens });
  return task.step('model', () => 'Words', { [STEP_POLICY]: { leastWait: () => 0, usageOf } });
}
