/**
 * Reads a store of format 1 without migrating it. Each query is given common table expressions that have the names of
 * today's tables and the rows that the migration would leave, so no query needs a second version.
 * A table or a column that is added to migration 2 needs a line here, and a test fails until it has one.
 */
import { failureCode } from './changes.js';
import type { Entry } from './entries.js';
import { STATE_CODES, toColumn } from './rows.js';

/** The states whose closing message may have a code. */
export const STATES_WITH_CODE = [STATE_CODES.TASK_STATE_FAILED, STATE_CODES.TASK_STATE_REJECTED];

/** The tables that migration 2 adds, with each column's type. They read as empty. */
const ADDED_TABLES: Record<string, Record<string, 'bigint' | 'text' | 'bytea'>> = {
  audit: {
    key: 'bigint',
    at: 'bigint',
    operator: 'text',
    action: 'text',
    task_id: 'text',
    input: 'text',
    details: 'text',
    changed: 'bigint',
    unchanged: 'bigint',
    refused: 'bigint',
    next: 'text',
    error: 'text',
    pending: 'bigint',
  },
  limits: { name: 'text', size: 'text', version: 'bigint' },
  limit_keys: { key: 'text', state: 'text', permits: 'bigint', offered: 'bigint', due_at: 'bigint' },
  limit_waiters: {
    seq: 'bigint',
    key: 'text',
    queue: 'text',
    task: 'text',
    id: 'text',
    since: 'bigint',
    request: 'text',
  },
  schedules: { agent: 'text', revision: 'text', state: 'text' },
  files: { id: 'text', task: 'text', epoch: 'bigint', seq: 'bigint', location: 'text', state: 'text', details: 'text' },
  file_pieces: { file: 'text', start: 'bigint', bytes: 'bytea' },
  cards: { key: 'text', agent: 'text', card: 'text' },
  secrets: { name: 'text', value: 'text' },
  formats: { format: 'bigint', oldest_compatible: 'bigint' },
  tags: { task: 'bigint', name: 'text', value: 'text' },
  sessions: { id: 'text', caller: 'text', binding: 'text', expires_at: 'bigint' },
};

/** The columns that migration 2 adds or renames, by table. `code` is the driver's SQL for the code in a task's last status. */
function addedColumns(code: string): Record<string, string> {
  return {
    tasks: `losses AS crash_count, CAST(0 AS bigint) AS agent_version, CAST(NULL AS text) AS retry_of,
      CAST(NULL AS text) AS paused, CAST(NULL AS bigint) AS paused_at, CAST(NULL AS bigint) AS paused_version,
      CASE WHEN state IN (${STATES_WITH_CODE.join()}) THEN ${code} END AS code, CAST(NULL AS text) AS retried_as,
      CAST(NULL AS text) AS error_name, CAST(NULL AS text) AS failed_operation, CAST(NULL AS text) AS tags,
      CAST(NULL AS text) AS unread, CAST(NULL AS text) AS approvals, CAST(NULL AS text) AS turn,
      CAST(NULL AS bigint) AS requeued_at, CAST(NULL AS text) AS turn_pending, CAST(NULL AS smallint) AS queued`,
    cursors: 'lane AS receiver, CAST(NULL AS bigint) AS retried_at',
    nodes: 'CAST(NULL AS text) AS agents, CAST(NULL AS text) AS report',
  };
}

/** By table, the query that gives its rows in format 2. `source` is the SQL that names the table of format 1. */
export type TableQueries = Record<string, (source: string) => string>;

/** The queries for the tables that migration 2 adds or changes. */
export function changedTables(code: string): TableQueries {
  const queries: TableQueries = {};
  for (const [table, columns] of Object.entries(addedColumns(code))) {
    queries[table] = (source) => `SELECT *, ${columns} FROM ${source}`;
  }
  for (const [table, types] of Object.entries(ADDED_TABLES)) {
    const columns = Object.entries(types).map(([name, type]) => `CAST(NULL AS ${type}) AS "${name}"`);
    queries[table] = () => `SELECT ${columns.join()} WHERE FALSE`;
  }
  return queries;
}

/** Puts the changed tables of `schema` in front of a query. Any other statement is left as it is. */
export function withChangedTables(query: string, schema: string, changed: TableQueries): string {
  const tables = Object.entries(changed)
    .map(([table, select]) => `${table} AS NOT MATERIALIZED (${select(`${schema}.${table}`)})`)
    .join();
  return query.replace(/^\s*(?:(WITH(?: RECURSIVE)?)\b|(?=SELECT\b))/, (_, own?: string) =>
    own ? `${own} ${tables},` : `WITH ${tables} `,
  );
}

/** The column `code` of a task whose last status has this JSON. An entry that cannot be read has no code. */
export function codeColumn(body: string): string | null {
  try {
    const entry = JSON.parse(body) as Entry;
    const code = entry.type === 'ended' ? failureCode(entry) : null;
    return code && toColumn(code);
  } catch {
    return null;
  }
}
