/** A large result of `conversation()` is stored as references to the earlier tasks. A prune keeps those tasks. */
import type { Json } from '../protocol/types.js';
import { isObject } from '../util/json.js';
import type { Entry, ResultEntry } from './entries.js';

/** Stands for the last `turns` turns of the task `id`, as it was after the entry `seq`. To read them loads `bytes`. */
export type TaskReference = Record<'id', string> & Record<'seq' | 'turns' | 'bytes', number>;

const CONVERSATION_KEY = /(^|\/)conversation#\d+$/;

/** A step's result begins with `op`, so only an entry of `referringEntry` begins like this. */
const START = '{"type":"result","value":{"earlierTasks":';

/** The SQL condition for a row of the log that holds references. */
export const HOLDS_REFERENCES = `CASE WHEN type = 'result' THEN substr(body, 1, ${START.length}) = '${START}' ELSE false END`;

export function referringEntry(op: string, earlierTasks: TaskReference[]): ResultEntry {
  return { type: 'result', value: { earlierTasks }, op };
}

export function referencesOf({ op, value }: ResultEntry): TaskReference[] | undefined {
  if (!isObject(value) || !CONVERSATION_KEY.test(op)) return undefined;
  return (value as Record<string, Json>).earlierTasks as TaskReference[] | undefined;
}

/** Returns a result of `conversation()` without the turns of these tasks, or undefined if the entry has none of them. */
export function withoutTurnsOf(entry: ResultEntry, ids: ReadonlySet<string>): ResultEntry | undefined {
  const references = referencesOf(entry);
  if (references) {
    const kept = references.filter(({ id }) => !ids.has(id));
    return kept.length < references.length ? { ...entry, value: { earlierTasks: kept } } : undefined;
  }
  if (!Array.isArray(entry.value) || !CONVERSATION_KEY.test(entry.op)) return undefined;
  const kept = (entry.value as { taskId: string }[]).filter(({ taskId }) => !ids.has(taskId));
  return kept.length < entry.value.length ? { ...entry, value: kept } : undefined;
}

/** What a replay loads for an entry, besides the entry itself. */
export function referredBytes(entry: Entry): number {
  const references = entry.type === 'result' ? referencesOf(entry) : undefined;
  return references?.reduce((sum, { bytes }) => sum + bytes, 0) ?? 0;
}

/** The ids of the tasks that these rows of the log refer to. */
export function referredIds(rows: { body: string }[]): Set<string> {
  return new Set(rows.flatMap(({ body }) => referencesOf(JSON.parse(body) as ResultEntry) ?? []).map(({ id }) => id));
}
