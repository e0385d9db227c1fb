/** The reads that every request makes. Those of one turn of the event loop share a statement. */
import type { LogRange, TaskHead, TaskRecord } from '../contract.js';
import type { Logged } from '../entries.js';
import { parseEntry, typesOtherThan } from '../entry-types.js';
import {
  bodyWithEmptyArtifact,
  outlineColumns,
  toOutlineEntry,
  type OutlineEntry,
  type OutlineRange,
  type OutlineRow,
} from '../outline.js';
import { TASK_COLUMNS, toColumn, toRecord, type TaskRow } from '../rows.js';
import type { Sql } from './sql.js';

const MAX_SEQ = 2 ** 31 - 1;

export async function findTasks(sql: Sql, ids: readonly string[]): Promise<(TaskRecord | undefined)[]> {
  const rows = await sql<TaskRow>(`SELECT ${TASK_COLUMNS} FROM baton.tasks WHERE id = ANY($1)`, [ids.map(toColumn)]);
  const byId = new Map(rows.map((row) => [row.id, toRecord(row)]));
  return ids.map((id) => byId.get(id));
}

export async function findMessages(sql: Sql, keys: readonly string[]): Promise<(string | undefined)[]> {
  const rows = await sql<{ id: string | null }>(
    `SELECT (SELECT id FROM baton.messages m JOIN baton.tasks t ON t.key = task WHERE m.key = wanted.key)
     FROM unnest($1::uuid[]) WITH ORDINALITY AS wanted(key, place) ORDER BY place`,
    [keys],
  );
  return rows.map(({ id }) => id ?? undefined);
}

export function taskHeads(sql: Sql, ids: readonly string[]): Promise<TaskHead[]> {
  return sql<TaskHead>('SELECT id, seq, bytes, epoch FROM baton.tasks WHERE id = ANY($1)', [ids.map(toColumn)]);
}

export async function outlineLog(sql: Sql, id: string, range: OutlineRange): Promise<OutlineEntry[]> {
  // The inner query is limited first, so that no entry beyond the page is decompressed.
  const rows = await sql<OutlineRow>(
    `SELECT seq, ${outlineColumns('strpos')} FROM (
       SELECT seq, type, body FROM baton.log
       WHERE task = (SELECT key FROM baton.tasks WHERE id = $1) AND seq > $2 AND seq <= $3 AND type = ANY($4)
       ORDER BY seq DESC LIMIT $5
     ) page ORDER BY seq DESC`,
    [toColumn(id), range.after, Math.min(range.through, MAX_SEQ), range.types, range.limit],
  );
  return rows.map(toOutlineEntry);
}

/** Reads several logs. One that cannot be parsed yields an error as its own result, so the other reads still succeed. */
export async function readLogs(
  sql: Sql,
  ranges: readonly (LogRange & { id: string })[],
): Promise<(Logged[] | Error)[]> {
  const wanted = ranges.map(({ id, after = 0, through = MAX_SEQ, types, limit, emptyArtifacts }, place) => {
    const skipped = types ? typesOtherThan(types) : [];
    return {
      place,
      id: toColumn(id),
      after,
      through: Math.min(through, MAX_SEQ),
      skipped,
      emptied: emptyArtifacts,
      ...limit,
    };
  });
  const rows = await sql<{ place: number; seq: number; at: number; body: string }>(
    `SELECT place, seq, at, CASE WHEN emptied THEN ${bodyWithEmptyArtifact('strpos')} ELSE body END AS body
     FROM json_to_recordset($1)
       AS wanted(place integer, id text, after integer, through integer, skipped text[], emptied boolean,
         entries bigint, bytes bigint),
     LATERAL (
       SELECT seq, at, type, body, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS before FROM baton.log
       WHERE task = (SELECT key FROM baton.tasks WHERE id = wanted.id) AND seq > after AND seq <= through
         AND type <> ALL(skipped)
       ORDER BY seq LIMIT entries
     ) entry WHERE bytes IS NULL OR before < bytes`,
    [JSON.stringify(wanted)],
  );
  const logs = ranges.map(({ id }) => ({ id, rows: [] as typeof rows }));
  for (const row of rows) logs[row.place]?.rows.push(row);
  return logs.map(({ id, rows }) => {
    try {
      return rows
        .sort((a, b) => a.seq - b.seq)
        .map(({ seq, at, body }) => ({ seq, at, entry: parseEntry(id, seq, body) }));
    } catch (error) {
      return error as Error;
    }
  });
}
