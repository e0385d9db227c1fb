/**
 * Every action of an operator goes through `audited`. Its record is committed before the action begins, and gets the
 * counts afterwards. So a crash may leave a record without its counts, but never an action without a record.
 */
import { ProtocolError } from '../protocol/errors.js';
import type { Json, Metadata } from '../protocol/types.js';
import type { AuditOutcome, NewAuditRecord } from '../store/audit.js';
import type { Store, TaskRecord } from '../store/contract.js';

/** These fields of an input hold no text of a caller or a task. Any other may, so an erasure removes it. */
const IMPERSONAL = new Set(['agent', 'state', 'version', 'code', 'since', 'until', 'olderThan', 'givenUp', 'schedule']);
/** A value whose JSON is longer is left out, so that a record stays small whatever the input. */
const MAX_VALUE_LENGTH = 4096;
const NOTHING: AuditOutcome = { changed: 0, unchanged: 0, refused: 0, next: null, error: null };

export interface AuditedAction {
  at: number;
  operator: string;
  action: string;
  taskId?: string | undefined;
  input?: Record<string, unknown>;
  /** Continues the record of the bulk action whose last batch gave this cursor. */
  cursor?: string | undefined;
  /** The action erases what its input names, so its own record must not keep that. */
  erases?: boolean | undefined;
}

/** Runs an action, and records it with the outcome that `count` reads from its result. */
export async function audited<Result>(
  { audit }: Store,
  action: AuditedAction,
  run: () => Promise<Result>,
  count: (result: Result) => Partial<AuditOutcome>,
): Promise<Result> {
  const key = await audit.begin(toRecord(action), action.cursor);
  let result: Result;
  try {
    // Earlier records may name a caller whose tasks have all been pruned.
    if (action.erases) await audit.redact([], new Set(Object.values(action.input ?? {}).flat()));
    result = await run();
  } catch (error) {
    // The message is not kept, because it may quote the task. If the store has failed, the record stays pending.
    const reason = error instanceof ProtocolError ? error.reason : 'INTERNAL';
    await audit.finish(key, { ...NOTHING, error: reason }).catch(() => undefined);
    throw error;
  }
  await audit.finish(key, { ...NOTHING, ...count(result) });
  return result;
}

/**
 * Removes from the audit log what its records say of tasks that are about to be erased. It comes first, because
 * afterwards nothing says whose the tasks were.
 */
export function redactAudit({ audit }: Store, tasks: readonly TaskRecord[]): Promise<void> {
  const texts = tasks.flatMap(({ owner, tags }) => [owner, ...Object.entries(tags ?? {}).map((tag) => tag.join('='))]);
  return audit.redact(
    tasks.map(({ id }) => id),
    new Set(texts),
  );
}

function toRecord({ at, operator, action, taskId, input = {}, erases }: AuditedAction): NewAuditRecord {
  const [impersonal, details]: [Metadata, Metadata] = [{}, {}];
  for (const [name, value] of Object.entries(input) as [string, Json | undefined][]) {
    if (value === undefined) continue;
    (IMPERSONAL.has(name) ? impersonal : details)[name] =
      JSON.stringify(value).length > MAX_VALUE_LENGTH ? '(too long)' : value;
  }
  const erased = erases && Object.keys(details).length > 0;
  return { at, operator, action, taskId: taskId ?? null, input: impersonal, details: erased ? null : details };
}
