/**
 * Runs the steps that contain other steps: sequences, `parallel`, `forEach` and `loop`. Each branch has its own
 * `task.scope`, so a replay matches recorded operations to it whatever order the branches finish in.
 */
import { warn } from '../agent/replay/handle.js';
import type { Json } from '../protocol/types.js';
import type { Blame } from './blame.js';
import { readsExistingList } from './empty-list.js';
import { escapeFunctionKeys } from './expression.js';
import { WORKFLOW_LIMITS } from './schema.js';
import { resultOf, valueOf, type Result, type Scope, type Step } from './scope.js';
import type { Template } from './template.js';

/** Runs steps in order. The result is `output`, or else the result of the last step that ran. */
export function inOrder(steps: Step[], output: Template | undefined): Step {
  return async (scope) => {
    let last: Result | undefined;
    for (const step of steps) last = (await step(scope)) ?? last;
    return output ? resultOf(await output(scope)) : last;
  };
}

export function inParallel(branches: { name: string; step: Step }[]): Step {
  return async (scope) => {
    const results = await Promise.all(branches.map(({ step }) => step(scope)));
    const data = branches.flatMap(({ name }, index) =>
      results[index] ? [[name, valueOf(results[index])] as const] : [],
    );
    return combineResults(Object.fromEntries(data), results);
  };
}

export interface ForEach {
  name: string;
  list: Template;
  blame: Blame;
  variable: string;
  concurrency: number;
  body: Step;
}

export function forEach({ name, list, blame, variable, concurrency, body }: ForEach): Step {
  return async (scope) => {
    const value = await list(scope);
    if (value === undefined) warnUnlessEmpty(name, list, scope);
    // JSONata returns a single match without an array around it, and no match as undefined.
    const items = [value ?? []].flat();
    if (items.length > WORKFLOW_LIMITS.items) {
      const reason = `The step "${name}" has ${items.length} items, which is past the limit of ${WORKFLOW_LIMITS.items}.`;
      throw blame(scope, reason, { code: 'too_many_items', step: name });
    }
    if (!scope.quiet) void scope.task.progress(`${name}: ${items.length} ${items.length === 1 ? 'item' : 'items'}`);

    const results: (Result | undefined)[] = [];
    const queue = items.entries();
    async function work(): Promise<void> {
      for (const [index, item] of queue) {
        const values = {
          ...scope.values,
          steps: { ...scope.values.steps },
          [variable]: escapeFunctionKeys(item),
          index,
        };
        results[index] = await body({
          ...handlesFor(scope, index),
          values,
          defaultInput: resultOf(item),
          quiet: true,
          execution: scope.execution,
        });
      }
    }
    await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, work));
    return combineResults(results.map(valueOf), results);
  };
}

function warnUnlessEmpty(step: string, { expression }: Template, { task, values, execution }: Scope): void {
  const { warned } = execution;
  if (!expression || warned.has(expression) || readsExistingList(expression.paths, values)) return;
  warned.add(expression);
  const message = `The forEach step "${step}" runs no items, because {% ${expression.source.trim()} %} finds nothing.`;
  warn(task, { step }, `${message} Check its field names.`);
}

export function loop(max: number, body: Step, until: ((scope: Scope) => Promise<boolean>) | undefined): Step {
  return async (scope) => {
    for (let round = 1; ; round++) {
      const inner = { ...scope, ...handlesFor(scope, round), values: { ...scope.values, round } };
      const result = await body(inner);
      if (round === max || (await until?.(inner))) return { ...(result ?? resultOf(undefined)), rounds: round };
    }
  };
}

/** Each item and round has a scope of its own, and so has its own signals and callback URLs. */
function handlesFor(scope: Scope, key: number): Pick<Scope, 'task' | 'handles'> {
  const task = scope.task.scope(key);
  return { task, handles: [...scope.handles, task] };
}

function combineResults(data: Json, results: (Result | undefined)[]): Result {
  const text = results.flatMap((result) => result?.text || []).join('\n');
  return { text, data, files: results.flatMap((result) => result?.files ?? []) };
}
