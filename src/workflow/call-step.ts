import { blameFor } from './blame.js';
import { checkCallKeys, compileCallSettings } from './call-options.js';
import type { FindWorkers } from './directory-workers.js';
import { route, type Capability } from './routing.js';
import type { StepSource } from './schema.js';
import { resultOf, type Result, type Scope, type Step } from './scope.js';
import { childContext, compileTemplate, type CompileContext } from './template.js';

/** Compiles a step that sends its input to a worker: one of the capability's, or one that `find` returns. */
export function compileCallStep(
  source: StepSource,
  name: string,
  context: CompileContext & { versioned: boolean },
  base: Capability | undefined,
  find: FindWorkers | undefined,
): Step {
  const { timeout, ackTimeout, retry } = source;
  const capability = {
    // `base` is undefined only in a file with a mistake, and such a file never runs.
    ...(base as Capability),
    ...(timeout && { timeout }),
    ...(ackTimeout && { ackTimeout }),
    retry: { ...base?.retry, ...retry },
  };
  const reads = source.input === undefined ? [[context.names.items.at(-1) ?? 'input']] : [];
  const template =
    source.input === undefined
      ? undefined
      : compileTemplate(source.input, { ...childContext(context, 'input'), reads });
  const blame = blameFor(reads, context.names);
  for (const worker of base?.workers ?? [])
    checkCallKeys(source, worker, context, 'Set it on the workers that can use it, and not on the step.');
  const settings = compileCallSettings(source, context);
  // A step with no id is known by its place, which another may take. Only its input tells the two apart.
  const step = { name, blame, settings, mustMatch: context.versioned && source.id === undefined };

  async function callWorkers(input: Result, scope: Scope): Promise<Result> {
    return route(
      step,
      find ? { ...capability, workers: await find(scope, capability.retry) } : capability,
      input,
      scope,
    );
  }
  return async (scope) => {
    if (!template) return callWorkers(scope.defaultInput, scope);
    const value = await template(scope);
    if (value !== undefined) return callWorkers(resultOf(value), scope);
    throw blame(scope, `The input of the step "${name}" has no value: its expression matched nothing.`, {
      code: 'expression_failed',
      step: name,
    });
  };
}
