/** The one way to run an operation, whether a command or a request asks for it. */
import { invalidParams, isTaskNotFound } from '../../protocol/errors.js';
import { check } from '../../protocol/fields.js';
import type { AuditOutcome } from '../../store/audit.js';
import { audited } from '../audit.js';
import type { ActionBatch } from './action.js';
import { findTask, type AdminContext, type AdminOperation } from './operation.js';

/** Checks the input, and runs the operation. A request that may change the store is audited. */
export async function runOperation(operation: AdminOperation, context: AdminContext, given: unknown): Promise<unknown> {
  const input = check(operation.input, given, 'input');
  await operation.authorize?.(context, input);
  const run = (): Promise<unknown> => operation.run(context, input);
  if (!mayWrite(operation, input)) return run();

  const { id, yes, cursor } = input as { id?: string; yes?: boolean; cursor?: string };
  // Whoever sends this expects a count, and an erasure or a cancel cannot be undone.
  if (yes === false) {
    throw invalidParams({ field: 'yes', description: "cannot be false with a task's id, because only filters count" });
  }
  const taskId = id === undefined ? undefined : await fullId(context, id);
  const action = {
    at: context.now(),
    operator: context.operator,
    action: operation.name,
    taskId,
    input: { ...input, id: taskId ? undefined : id, yes: undefined, cursor: undefined },
    cursor,
    erases: operation.erases,
  };
  return audited(context.reader, action, run, outcomeOf);
}

/** Whether this request to an operation may change the store. */
export function mayWrite(operation: AdminOperation, input: { id?: unknown; yes?: unknown }): boolean {
  const onlyCounts = 'yes' in operation.input.shape && input.id === undefined && input.yes !== true;
  return operation.access === 'act' && !onlyCounts;
}

/** The whole id of the task that `id` names, if there is one. */
async function fullId(context: AdminContext, id: string): Promise<string | undefined> {
  try {
    return (await findTask(context, id)).id;
  } catch (error) {
    if (isTaskNotFound(error)) return undefined;
    throw error;
  }
}

/** Reads the counts of a batch. Any other action changed one thing, unless it says that it did not. */
function outcomeOf(result: unknown): Partial<AuditOutcome> {
  const { changed = true } = result as { changed?: boolean | number };
  if (typeof changed === 'boolean') return changed ? { changed: 1 } : { unchanged: 1 };
  const { unchanged, refused, next } = result as ActionBatch;
  return { changed, unchanged, refused: refused.length, next };
}
