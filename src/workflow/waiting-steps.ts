/** Compiles the steps that wait: for the caller's answer, a signal, a decision or a time. */
import { TaskFailed, TimedOut } from '../agent/api/outcomes.js';
import { blameFor } from './blame.js';
import type { StepSource } from './schema.js';
import { contentOf, resultOf, type Step } from './scope.js';
import { asText, childContext, compileTemplate, type CompileContext } from './template.js';
import { DURATION, duration } from './yaml-fields.js';

export function compileAsk({ ask, id, timeout }: StepSource, name: string, context: CompileContext): Step {
  const question = compileTemplate(ask, childContext(context, 'ask'));
  return failOnTimeout(name, `The question of the step "${name}" got no answer in time.`, async (scope) => {
    const content = contentOf(resultOf(await question(scope)));
    const { text, data, files } = await scope.task.ask(content, { key: id, timeout });
    return { text, data, files };
  });
}

export function compileReceive({ receive = '', timeout }: StepSource, name: string): Step {
  return failOnTimeout(name, `The signal "${receive}" of the step "${name}" did not come in time.`, async (scope) => {
    const { text, data, files, headers } = await scope.task.receive(receive, { timeout });
    scope.execution.workerAnswered = true;
    return { text, data, files, headers };
  });
}

export function compileApproval(source: StepSource, name: string, context: CompileContext): Step {
  const reads: string[][] = [];
  const subject = compileTemplate(source.approval, { ...childContext(context, 'approval'), reads });
  const blame = blameFor(reads, context.names);
  const options = { key: source.id, scope: source.scope, timeout: source.timeout };
  return failOnTimeout(name, `Nobody decided on the approval of the step "${name}" in time.`, async (scope) => {
    const value = await subject(scope);
    if (value === undefined) {
      const reason = `The approval of the step "${name}" has no content: its expression matched nothing.`;
      throw blame(scope, reason, { code: 'expression_failed', step: name });
    }
    const decision = await scope.task.approval(contentOf(resultOf(value)), options);
    scope.execution.workerAnswered = true;
    return resultOf({ ...decision });
  });
}

export function compileSleep({ sleep = '' }: StepSource, name: string, context: CompileContext): Step {
  if (!sleep.includes('{%') && !duration.safeParse(sleep).success)
    context.file.report([...context.path, 'sleep'], `"sleep" ${DURATION}.`);
  const reads: string[][] = [];
  const length = compileTemplate(sleep, { ...childContext(context, 'sleep'), reads });
  const blame = blameFor(reads, context.names);
  return async (scope) => {
    const value = asText(await length(scope)).trim();
    if (!duration.safeParse(value).success) {
      const reason = `The sleep of the step "${name}" ${DURATION}, but is ${JSON.stringify(value.slice(0, 100))}.`;
      throw blame(scope, reason, { code: 'expression_failed', step: name });
    }
    await scope.task.sleep(value);
    return undefined;
  };
}

/** A wait that runs out is no fault of the file's, so it ends the task even under `onError: pause`. */
function failOnTimeout(name: string, reason: string, step: Step): Step {
  return async (scope) => {
    try {
      return await step(scope);
    } catch (error) {
      throw error instanceof TimedOut ? new TaskFailed(reason, { code: 'timeout', step: name }) : error;
    }
  };
}
