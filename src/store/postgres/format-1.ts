/** PostgreSQL's part in reading and migrating a store of format 1. */
import type { ClientBase } from 'pg';
import { MAX_CODE_LENGTH } from '../changes.js';
import { changedTables, codeColumn, STATES_WITH_CODE, withChangedTables } from '../format-1.js';
import type { Sql } from './sql.js';

/** A batch ends with the entry that takes it past either limit. */
const MAX_BATCH = { tasks: 2000, bytes: 4 * 2 ** 20 };

const NEXT_STATUSES = `
  SELECT key, body FROM (
    SELECT key, body, sum(octet_length(body)) OVER (ORDER BY key) - octet_length(body) AS before
    FROM (SELECT key, status_seq FROM baton.tasks WHERE state > 3 AND state = $1 AND key > $2 ORDER BY key LIMIT ${MAX_BATCH.tasks}) task,
    LATERAL (SELECT coalesce((SELECT body FROM baton.log WHERE log.task = key AND seq = status_seq), '') AS body OFFSET 0) status
  ) batch WHERE before < ${MAX_BATCH.bytes} ORDER BY key`;
const SET_CODES = `
  UPDATE baton.tasks SET code = found.code FROM unnest($1::bigint[], $2::text[]) AS found(key, code)
  WHERE tasks.key = found.key AND tasks.key = ANY($1) AND found.code IS NOT NULL`;

/** The entries are parsed here and not in SQL, where one that PostgreSQL cannot parse would fail the migration. */
export async function backfillCodes(client: ClientBase): Promise<void> {
  for (const state of STATES_WITH_CODE) {
    for (let after = -1; ;) {
      const { rows } = await client.query<{ key: number; body: string }>(NEXT_STATUSES, [state, after]);
      const last = rows.at(-1);
      if (!last) break;
      await client.query(SET_CODES, [rows.map(({ key }) => key), rows.map(({ body }) => codeColumn(body))]);
      after = last.key;
    }
  }
}

/**
 * `codeColumn` in SQL, for a filter to use. PostgreSQL refuses some escapes, such as that of NUL, so each is escaped once
 * more. A string then comes out as `toColumn` would write it.
 */
const CODE = String.raw`(
  SELECT CASE WHEN json_typeof(part #> '{data,code}') = 'string'
    AND length(regexp_replace(part #>> '{data,code}', '\\(u....|.)', '_', 'g')) <= ${MAX_CODE_LENGTH} THEN nullif(part #>> '{data,code}', '') END
  FROM baton.log, json_array_elements(regexp_replace(body, '(\\["\\])|\\', '\\\\\1', 'g')::json #> '{message,parts}') AS part
  WHERE task = tasks.key AND log.seq = status_seq AND part -> 'data' IS NOT NULL LIMIT 1)`;
const CHANGED = changedTables(CODE);
const TABLE = new RegExp(String.raw`\bbaton\.(${Object.keys(CHANGED).join('|')})\b`, 'g');

/** Runs queries that are written for today's format. A server may migrate the store while it is being read. */
export function onFormat1(sql: Sql): Sql {
  let migrated = false;
  return async <Row>(text: string, values?: unknown[]) => {
    if (migrated) return sql<Row>(text, values);
    try {
      return await sql<Row>(withChangedTables(text.replace(TABLE, '$1'), 'baton', CHANGED), values);
    } catch (error) {
      migrated = (await sql('SELECT FROM baton.format WHERE version > 1')).length > 0;
      if (!migrated) throw error;
      return sql<Row>(text, values);
    }
  };
}
