/**
 * Reads and writes a task's row. Most of its columns belong to features that most tasks do not use, so a write names
 * only those that it changes. SQLite then skips the indexes of the others, and binds fewer values.
 */
import type { TaskRecord } from '../contract.js';
import { CHANGING_FIELDS, changingValues, fixedValues, TASK_COLUMNS, TASK_FIELDS, type TaskRow } from '../rows.js';
import type { Sql } from './statements.js';

type Value = string | number | null;

const COLUMNS = ['key', ...TASK_FIELDS];
const SELECT_VALUES = `SELECT json_array(${TASK_COLUMNS}) AS "values" FROM tasks WHERE id = ?`;
/** The driver would make each row a hash table, which is several times slower to fill than a copy of this. */
const EMPTY_ROW = JSON.parse(JSON.stringify(Object.fromEntries(COLUMNS.map((name) => [name, null])))) as Record<
  string,
  Value
>;

/** The text of each statement, by a number that has a bit for each column that it names. */
const inserts = new Map<number, string>();
const updates = new Map<number, string>();

export function findTask(sql: Sql, id: string): TaskRow | undefined {
  const found = sql<{ values: string }>(SELECT_VALUES).get(id);
  if (!found) return undefined;
  const row = { ...EMPTY_ROW };
  (JSON.parse(found.values) as Value[]).forEach((value, index) => {
    if (value !== null) row[COLUMNS[index] as string] = value;
  });
  return row as unknown as TaskRow;
}

/** Returns the new row's key. */
export function insertRow(sql: Sql, task: TaskRecord, messageKey: string): number {
  const all = fixedValues(task).concat(changingValues(task));
  const [text, values] = narrowed(
    inserts,
    TASK_FIELDS,
    all,
    () => null,
    (names) => `INSERT INTO tasks (${names.join()}, message_key) VALUES (${names.map(() => '?').join()}, unhex(?))`,
  );
  return Number(sql(text).run(values, messageKey).lastInsertRowid);
}

export function updateRow(sql: Sql, row: TaskRow, task: TaskRecord): void {
  const [text, values] = narrowed(
    updates,
    CHANGING_FIELDS,
    changingValues(task),
    (name) => row[name as keyof TaskRow],
    (names) => `UPDATE tasks SET ${names.map((name) => `${name} = ?`).join()} WHERE key = ?`,
  );
  if (values.length > 0) sql(text).run(values, row.key);
}

/** The statement for the columns whose values differ from the stored ones, and those values. */
function narrowed(
  texts: Map<number, string>,
  names: string[],
  values: Value[],
  stored: (name: string) => Value,
  write: (names: string[]) => string,
): [string, Value[]] {
  let bits = 0;
  const changed = values.filter((value, index) => {
    const differs = value !== stored(names[index] as string);
    bits = bits * 2 + Number(differs);
    return differs;
  });
  if (!texts.has(bits)) texts.set(bits, write(names.filter((name, index) => values[index] !== stored(name))));
  return [texts.get(bits) as string, changed];
}
