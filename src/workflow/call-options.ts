/** The options of `task.call` that both a worker and a step may set. A step's win, and their `metadata` is merged. */
import type { CallOptions } from '../agent/api/task.js';
import type { Json } from '../protocol/types.js';
import { isObject } from '../util/json.js';
import { blameFor } from './blame.js';
import { CALL_KEYS, type CallKey, type CallSource } from './call-schema.js';
import { REQUEST_FIELDS } from './expression-checks.js';
import { escapeFunctionKeys } from './expression.js';
import type { Scope } from './scope.js';
import { childContext, compileSingleExpression, compileTemplate, type CompileContext } from './template.js';

export type CallSettings = Pick<CallOptions, CallKey>;
export type CompiledCallSettings = (scope: Scope) => Promise<CallSettings>;

/** Reports each of these keys, if the worker is an MCP tool. */
export function checkCallKeys(
  source: CallSource,
  { name, isTool }: { name: string; isTool?: boolean },
  { file, path }: CompileContext,
  advice: string,
): void {
  for (const key of CALL_KEYS.filter((each) => isTool && source[each] !== undefined))
    file.report(
      [...path, key],
      `"${key}" does not apply to the worker "${name}": it is an MCP tool, which has no task. ${advice}`,
    );
}

export function compileCallSettings(source: CallSource, outer: CompileContext): CompiledCallSettings {
  const { relay, idleTimeout, onLost } = source;
  if (source.contextId === undefined && source.metadata === undefined)
    return () => Promise.resolve({ relay, idleTimeout, onLost });

  // Only these expressions see the task's request, so that `{% $ %}` does not send it anywhere else.
  const taskIsItem = outer.names.items.includes('task');
  const variables = new Set([...outer.names.variables, 'task']);
  const names = { ...outer.names, variables, taskFields: [...outer.names.taskFields, ...REQUEST_FIELDS] };

  function compile<T>(
    key: 'contextId' | 'metadata',
    compiler: typeof compileTemplate,
    expected: string,
    convert: (value: Json | undefined) => T | undefined,
  ): (scope: Scope) => Promise<T | undefined> {
    if (source[key] === undefined) return () => Promise.resolve(undefined);
    const reads: string[][] = [];
    const template = compiler(source[key], { ...childContext(outer, key), names, reads });
    const blame = blameFor(reads, names);
    return async (scope) => {
      const value = await template(taskIsItem ? scope : withRequest(scope));
      const converted = convert(value);
      if (converted !== undefined) return converted;
      const found = value === undefined ? 'matched nothing' : `gave ${JSON.stringify(value).slice(0, 100)}`;
      throw blame(scope, `"${key}" must be ${expected}, but its expression ${found}.`, { code: 'expression_failed' });
    };
  }

  const contextId = compile('contextId', compileTemplate, 'text', (value) =>
    typeof value === 'number' || (typeof value === 'string' && value !== '') ? String(value) : undefined,
  );
  const metadata = compile('metadata', compileSingleExpression, 'a mapping', (value = {}) =>
    isObject(value) ? value : undefined,
  );
  return async (scope) => ({
    relay,
    idleTimeout,
    onLost,
    contextId: await contextId(scope),
    metadata: await metadata(scope),
  });
}

export function mergeCallSettings(worker: CallSettings | undefined, step: CallSettings): CallSettings {
  return {
    contextId: step.contextId ?? worker?.contextId,
    metadata: (worker?.metadata ?? step.metadata) && { ...worker?.metadata, ...step.metadata },
    relay: step.relay ?? worker?.relay,
    idleTimeout: step.idleTimeout ?? worker?.idleTimeout,
    onLost: step.onLost ?? worker?.onLost,
  };
}

function withRequest(scope: Scope): Scope {
  const { version, contextId, metadata, caller } = scope.task;
  const task = escapeFunctionKeys({ version, contextId, metadata, caller: { id: caller.id } });
  return { ...scope, values: { ...scope.values, task } };
}
