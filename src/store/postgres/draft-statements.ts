/** The two statements of a group commit: one reads the batch's tasks, and one saves them. */
import { OUTBOX_COLUMNS, outboxValues, toOutboxEntry, type OutboxRow } from '../outbox-rows.js';
import {
  CHANGING_FIELDS,
  changingValues,
  fixedValues,
  TASK_COLUMNS,
  TASK_FIELDS,
  toColumn,
  toRecord,
  type TaskRow,
} from '../rows.js';
import type { Sql } from './sql.js';
import { Draft } from './draft.js';

const NEW_ROW = ['claim', ...TASK_FIELDS];
const CHANGED_ROW = ['key', 'version', ...CHANGING_FIELDS];
const OUTBOX_FIELDS = namesOf(OUTBOX_COLUMNS).slice(1);

const LOAD = `
  SELECT ${TASK_COLUMNS}, version,
    (SELECT json_agg(c) FROM baton.cursors c WHERE c.task = t.key) AS outbox,
    (SELECT array_agg(replace(m.key::text, '-', '')) FROM baton.messages m WHERE m.key = ANY($2::uuid[])) AS known
  FROM baton.tasks t WHERE id = ANY($1)`;

/**
 * Saves a new task if its message key is new, and an existing task if it is unchanged since it was read. A locked row is
 * about to change, so it is skipped. Log entries and outbox entries are written only for the tasks that were saved.
 */
const SAVE = `
  WITH fresh AS MATERIALIZED (
    SELECT nextval('baton.task_keys') AS new_key, * FROM json_populate_recordset(NULL::baton.tasks, $1)
  ), message AS MATERIALIZED (
    SELECT * FROM json_to_recordset($3) AS m(id text, key uuid)
  ), taken AS (
    INSERT INTO baton.messages SELECT message.key, new_key FROM message JOIN fresh ON fresh.id = message.id ORDER BY 1, 2
    ON CONFLICT DO NOTHING RETURNING task
  ), created AS (
    INSERT INTO baton.tasks (${TASK_COLUMNS}, claim)
    SELECT new_key, ${TASK_FIELDS.join()}, claim FROM fresh WHERE new_key IN (SELECT task FROM taken) RETURNING key, id
  ), unchanged AS MATERIALIZED (
    SELECT draft.* FROM json_populate_recordset(NULL::baton.tasks, $2) draft,
    LATERAL (SELECT FROM baton.tasks WHERE key = draft.key AND version = draft.version FOR UPDATE SKIP LOCKED) held
  ), changed AS (
    UPDATE baton.tasks t SET ${CHANGING_FIELDS.map((name) => `${name} = d.${name}`).join()}, version = d.version + 1
    FROM unchanged d WHERE t.key = d.key AND t.key = ANY(ARRAY(SELECT key FROM unchanged)) RETURNING t.key, t.id
  ), saved AS MATERIALIZED (
    SELECT * FROM created UNION ALL SELECT * FROM changed
  ), answers AS (
    INSERT INTO baton.messages SELECT message.key, changed.key FROM message JOIN changed ON changed.id = message.id
  ), logged AS (
    INSERT INTO baton.log (task, seq, at, type, body)
    SELECT key, seq, at, type, body
    FROM json_to_recordset($4) AS e(id text, seq integer, at bigint, type text, body text) JOIN saved ON saved.id = e.id
  )`;

const saveOutbox = (parameter: string): string => `, touched AS MATERIALIZED (
    SELECT saved.key, gone, (entry).* FROM json_to_recordset(${parameter}) AS c(owner text, gone boolean, entry baton.cursors)
    JOIN saved ON saved.id = owner
  ), put AS (
    INSERT INTO baton.cursors (${OUTBOX_COLUMNS}) SELECT key, ${OUTBOX_FIELDS.join()} FROM touched WHERE NOT gone
    ON CONFLICT (task, kind, id) DO UPDATE SET ${OUTBOX_FIELDS.slice(2)
      .map((name) => `${name} = excluded.${name}`)
      .join()}
  ), dropped AS (
    DELETE FROM baton.cursors c USING touched d
    WHERE gone AND (c.task, c.kind, c.id) = (d.key, d.kind, d.id) AND c.task = ANY(ARRAY(SELECT key FROM touched WHERE gone))
  )`;

const saveTags = (parameter: string): string => `, tagged AS (
    INSERT INTO baton.tags (task, name, value)
    SELECT key, name, value FROM json_to_recordset(${parameter}) AS t(id text, name text, value text) JOIN saved ON saved.id = t.id
    ON CONFLICT (task, name) DO UPDATE SET value = excluded.value
  )`;

/** Loads a draft of each task, by id, and finds which of `messageKeys` are already stored. */
export async function loadDrafts(
  sql: Sql,
  ids: string[],
  messageKeys: string[],
): Promise<{ drafts: Map<string, Draft>; known: Set<string> }> {
  type Row = TaskRow & { version: number; outbox: OutboxRow[] | null; known: string[] | null };
  const rows = ids.length === 0 ? [] : await sql<Row>(LOAD, [ids.map(toColumn), messageKeys]);
  const drafts = rows.map(
    (row) => [row.id, new Draft(toRecord(row), (row.outbox ?? []).map(toOutboxEntry), row)] as const,
  );
  return { drafts: new Map(drafts), known: new Set(rows[0]?.known) };
}

/** Resolves to the keys of the tasks that were saved, by id. A new task that is claimed at once is marked with `claim`. */
export async function saveDrafts(sql: Sql, drafts: Draft[], claim: string): Promise<Map<string, number>> {
  if (drafts.length === 0) return new Map();
  const fresh = drafts.flatMap(({ stored, task }) =>
    stored ? [] : rowOf(NEW_ROW, [task.node && claim, ...fixedValues(task), ...changingValues(task)]),
  );
  const changed = drafts.flatMap(({ stored, task }) =>
    stored ? rowOf(CHANGED_ROW, [stored.key, stored.version, ...changingValues(task)]) : [],
  );
  const messages = drafts.flatMap(({ task: { id }, messageKeys }) => messageKeys.map((key) => ({ id, key })));
  const log = drafts.flatMap(({ task: { id }, log }) => log.map((entry) => ({ id, ...entry })));
  const outbox = drafts.flatMap(({ task, outboxChanges }) =>
    Array.from(outboxChanges.values(), ({ key, entry }) => ({
      owner: task.id,
      gone: !entry,
      entry: entry ? rowOf(OUTBOX_FIELDS, outboxValues(entry)) : { kind: key.kind, id: toColumn(key.id) },
    })),
  );
  const tags = drafts.flatMap(({ task: { id }, tags }) => Array.from(tags, ([name, value]) => ({ id, name, value })));
  const tables: unknown[][] = [fresh, changed, messages, log];
  let text = SAVE;
  if (outbox.length > 0) text += saveOutbox(`$${tables.push(outbox)}`);
  if (tags.length > 0) text += saveTags(`$${tables.push(tags)}`);
  const saved = await sql<{ id: string; key: number }>(
    `${text} SELECT id, key FROM saved`,
    tables.map((rows) => JSON.stringify(rows)),
  );
  return new Map(saved.map(({ id, key }) => [id, key]));
}

function namesOf(columns: string): string[] {
  return columns.split(',').map((name) => name.trim());
}

function rowOf(names: string[], values: unknown[]): Record<string, unknown> {
  const row: Record<string, unknown> = {};
  // Most of a task's columns are null, which is also what a missing field is read as.
  names.forEach((name, index) => values[index] !== null && (row[name] = values[index]));
  return row;
}
