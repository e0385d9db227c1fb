/** Groups a log by the operations that the agent's code called. A call is one, whatever it is made of. */
import { isAsking } from '../../protocol/states.js';
import type { ExchangeResult } from '../../store/call-entries.js';
import type { Entry, Logged } from '../../store/entries.js';
import { finishedOperation } from '../../store/entry-types.js';

export interface RecordedOperation {
  key: string;
  first: Logged;
  last: Logged;
  outcome: 'succeeded' | 'failed' | 'unfinished';
}

/** The key of the operation that the code called, given the key of a part of it. Names have their `#` escaped. */
export function rootOf(op: string): string {
  const end = op.indexOf('/', op.indexOf('#'));
  return end < 0 ? op : op.slice(0, end);
}

/** The method that a root key is of, such as `step`. */
export function kindOf(key: string): string {
  return /^[a-z]*/.exec(key.slice(key.lastIndexOf('/') + 1))?.[0] ?? '';
}

/** The path of the scope that a root key is in, with its closing slash. The task's own scope is the empty string. */
export function scopeOf({ key }: { key: string }): string {
  return key.slice(0, key.lastIndexOf('/') + 1);
}

/** Pairs each entry with the key of its operation, if it has one. An answer belongs to the last question. */
export function* withKeys(log: Logged[]): Iterable<[Logged, string | undefined]> {
  let question: string | undefined;
  for (const logged of log) {
    const { entry } = logged;
    if (entry.type === 'question') question = entry.op;
    yield [logged, entry.type === 'answer' ? question : 'op' in entry ? entry.op : undefined];
  }
}

/** Lists a log's operations, in the order of their last entries. */
export function recordedOperations(log: Logged[]): RecordedOperation[] {
  const operations = new Map<string, RecordedOperation>();
  for (const [last, op] of withKeys(log)) {
    if (op === undefined) continue;
    const key = rootOf(op);
    const first = operations.get(key)?.first ?? last;
    operations.delete(key);
    operations.set(key, { key, first, last, outcome: outcomeAfter(last.entry, op, key) });
  }
  return [...operations.values()];
}

/** A step logs nothing until its first attempt has ended, and then says when that began. */
export function startedAt({ first }: RecordedOperation): number {
  return ('startedAt' in first.entry ? first.entry.startedAt : undefined) ?? first.at;
}

function outcomeAfter(entry: Entry, op: string, key: string): RecordedOperation['outcome'] {
  if (entry.type !== 'answer' && finishedOperation(entry) === undefined) return 'unfinished';
  if (entry.type === 'result' && entry.error) return 'failed';
  if (kindOf(key) !== 'call') return 'succeeded';
  const isExchange = op === key || /\/(attempt|answer)#\d+$/.test(op);
  if (!isExchange || entry.type !== 'result') return 'unfinished';
  const state = (entry.value as ExchangeResult).task?.status.state ?? 'TASK_STATE_COMPLETED';
  return state === 'TASK_STATE_COMPLETED' ? 'succeeded' : isAsking(state) ? 'unfinished' : 'failed';
}
