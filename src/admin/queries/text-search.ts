/**
 * Searches for one text that may be a task's id or its short form, a caller, a tag as `K=V`, a tag's value alone, a
 * code, a context's id or a correlation id. Each reading is a search of its own, and their pages are merged.
 */
import type { Dialect } from '../../store/dialect.js';
import { fromColumn, toColumn, type TaskRow } from '../../store/rows.js';
import type { Search, SearchPage, TaskFilter } from './contract.js';
import { newestRows, searchRows, toPage } from './search.js';
import { idsEndingWith, isShortId } from './blocks.js';

/** A caller's id begins with the way in which it authenticates. */
export const CALLER_PREFIXES = ['key:', 'oidc:', 'mtls:', 'custom:', 'kafka:'];

export async function searchText(db: Dialect, text: string, search: Search): Promise<SearchPage> {
  let rows: TaskRow[] = [];
  for (const reading of await readingsOf(db, text, search))
    rows = newestRows([...rows, ...(await searchRows(db, { ...search, ...reading }))], search.limit + 1);
  return toPage(rows, search.limit);
}

/** Splits `K=V` at its first `=`, which a key cannot have. */
export function parseTag(text: string): [string, string] | undefined {
  const at = text.indexOf('=');
  return at > 0 ? [text.slice(0, at), text.slice(at + 1)] : undefined;
}

/** Each reading narrows `filter`. One that contradicts it is left out. */
async function readingsOf(db: Dialect, text: string, filter: TaskFilter): Promise<TaskFilter[]> {
  const pair = parseTag(text);
  const tags = (await keysWithValue(db, text)).map((key): [string, string] => [key, text]);
  return [
    { ids: isShortId(text) ? await idsEndingWith(db, text) : [text.toLowerCase()] },
    ...(['owner', 'code', 'contextId', 'correlationId'] as const)
      .filter((field) => (filter[field] ?? text) === text)
      .map((field) => ({ [field]: text })),
    ...CALLER_PREFIXES.map((prefix) => ({ owner: prefix + text })).filter(
      ({ owner }) => (filter.owner ?? owner) === owner,
    ),
    ...(pair ? [pair, ...tags] : tags).map((tag) => ({ tags: [tag, ...(filter.tags ?? [])] })),
  ];
}

/** Lists the keys under which tasks have this value, with a skip scan. */
async function keysWithValue(db: Dialect, value: string): Promise<string[]> {
  const next = (after: string): string =>
    `(SELECT min(name) FROM ${db.table('tags', 'tags_searched')} WHERE value = :value AND name > ${after})`;
  const rows = await db.rows<{ hop: string }>(
    `WITH RECURSIVE hops(hop) AS (SELECT ${next("''")} UNION ALL SELECT ${next('hop')} FROM hops WHERE hop IS NOT NULL)
     SELECT hop FROM hops WHERE hop IS NOT NULL`,
    { value: toColumn(value) },
  );
  return rows.map(({ hop }) => fromColumn(hop));
}
