/** SQLite's part in reading and migrating a store of format 1. */
import type { Database } from 'better-sqlite3';
import { changedTables, codeColumn, STATES_WITH_CODE, withChangedTables } from '../format-1.js';
import { LOG_SPAN } from './log-span.js';
import { statementCache, type Sql } from './statements.js';

const CODE = `(SELECT code_column(body) FROM log WHERE position = tasks.key * ${LOG_SPAN} + status_seq)`;
const CHANGED = changedTables(CODE);
const HINTED_TABLE = new RegExp(
  String.raw`\b(${Object.keys(CHANGED).join('|')}) (?:INDEXED BY (\w+)|NOT INDEXED)`,
  'g',
);

export function backfillCodes(db: Database): void {
  db.function('code_column', codeColumn);
  db.exec(
    `UPDATE tasks INDEXED BY tasks_unusual SET code = ${CODE} WHERE state > 3 AND state IN (${STATES_WITH_CODE.join()})`,
  );
}

/** Prepares statements that are written for today's format. A server may migrate the store while it is being read. */
export function statementsFor(db: Database): Sql {
  const sql = statementCache(db);
  const isFormat1 = (): boolean => sql<{ user_version: number }>('PRAGMA user_version').get()?.user_version === 1;
  if (!isFormat1()) return sql;

  db.function('code_column', codeColumn);
  const indexes = new Set(db.prepare("SELECT name FROM sqlite_schema WHERE type = 'index'").pluck().all());
  // Only a real table takes an index hint, so the hint moves into a subquery, which SQLite flattens.
  const keepHint = (hinted: string, table: string, index?: string): string => {
    const select = CHANGED[table];
    return !select || (index && !indexes.has(index)) ? table : `(${select(`main.${hinted}`)}) AS ${table}`;
  };
  return (source) =>
    sql(isFormat1() ? withChangedTables(source.replace(HINTED_TABLE, keepHint), 'main', CHANGED) : source);
}
