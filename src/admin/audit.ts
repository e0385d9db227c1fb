/**
 * Every action of an operator goes through `audited`. Its record is committed before the action begins, and gets the
 * counts afterwards. So a crash may leave a record without its counts, but never an action without a record.
 */
import { ProtocolError } from '../protocol/errors.js';
import type { Json, Metadata } from '../protocol/types.js';
import type { AuditOutcome, NewAuditRecord } from '../store/audit.js';
import type { Store } from '../store/contract.js';

/** These fields of an input hold no text of a caller or a task. Any other may, so an erasure removes it. */
const IMPERSONAL = new Set(['agent', 'state', 'version', 'code', 'since', 'until', 'olderThan', 'givenUp']);
/** A value whose JSON is longer is cut, so that a record stays small whatever the input. */
const MAX_VALUE_LENGTH = 4096;
const NOTHING: AuditOutcome = { changed: 0, unchanged: 0, refused: 0, next: null, error: null };

export interface AuditedAction {
  at: number;
  operator: string;
  action: string;
  taskId?: string | undefined;
  input?: object;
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

function toRecord({ at, operator, action, taskId, input = {}, erases }: AuditedAction): NewAuditRecord {
  const [impersonal, details]: [Metadata, Metadata] = [{}, {}];
  for (const [name, value] of Object.entries(input) as [string, Json | undefined][]) {
    if (value === undefined) continue;
    const json = JSON.stringify(value);
    (IMPERSONAL.has(name) ? impersonal : details)[name] =
      json.length > MAX_VALUE_LENGTH ? `${json.slice(0, MAX_VALUE_LENGTH)}…` : value;
  }
  const erased = erases && Object.keys(details).length > 0;
  return { at, operator, action, taskId: taskId ?? null, input: impersonal, details: erased ? null : details };
}
