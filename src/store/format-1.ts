/**
 * Reads a store of format 1 without migrating it. Each query is given common table expressions that have the names of
 * today's tables and the rows that the migration would leave, so no query needs a second version.
 */
import { failureCode } from './changes.js';
import type { Entry } from './entries.js';
import { STATE_CODES, toColumn } from './rows.js';

/** The states whose closing message may have a code. */
export const STATES_WITH_CODE = [STATE_CODES.TASK_STATE_FAILED, STATE_CODES.TASK_STATE_REJECTED];

/**
 * The columns that migration 2 adds or renames, by table. `code` is the driver's SQL for the code in a task's last status.
 * A change to that migration needs the same change here.
 */
export function addedColumns(code: string): Record<string, string> {
  return {
    tasks: `losses AS crash_count, CAST(0 AS bigint) AS agent_version, CAST(NULL AS text) AS retry_of,
      CAST(NULL AS text) AS paused, CAST(NULL AS bigint) AS paused_at, CAST(NULL AS bigint) AS paused_version,
      CASE WHEN state IN (${STATES_WITH_CODE.join()}) THEN ${code} END AS code, CAST(NULL AS text) AS retried_as`,
    cursors: 'lane AS receiver',
    nodes: "CAST('{}' AS text) AS agents",
  };
}

/** Puts the tables of `schema`, with their added columns, in front of a query. Any other statement is left as it is. */
export function withAddedColumns(query: string, schema: string, added: Record<string, string>): string {
  const tables = Object.entries(added)
    .map(([table, columns]) => `${table} AS NOT MATERIALIZED (SELECT *, ${columns} FROM ${schema}.${table})`)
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
