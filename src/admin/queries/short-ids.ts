/**
 * The short form of an id is its last eight characters. The index `tasks_searched` has them in order within each version
 * and block of keys, so a search looks into each block.
 */
import type { Dialect } from '../../store/dialect.js';

export const BLOCK_SIZE = 1024;
/** A task's block, written as the index has it. */
export const BLOCK = `key / ${BLOCK_SIZE}`;

export function isShortId(text: string): boolean {
  return /^[\da-f]{8}$/i.test(text);
}

export async function idsEndingWith(db: Dialect, shortId: string): Promise<string[]> {
  const tasks = db.table('tasks', 'tasks_searched');
  const blocks = await blocksInUse(db);
  const ids: string[] = [];
  for (const version of await versionsInUse(db)) {
    const { first, last } = await blocksOfVersion(db, version);
    const rows = await db.rows<{ id: string }>(
      `SELECT id FROM ${tasks} WHERE agent_version = :version AND substr(id, 29) = :end
       AND ${BLOCK} IN (SELECT CAST(value AS bigint) FROM ${db.strings(':blocks')} AS blocks)`,
      {
        version,
        end: shortId.toLowerCase(),
        blocks: JSON.stringify(blocks.filter((block) => block >= first && block <= last)),
      },
    );
    ids.push(...rows.map(({ id }) => id));
  }
  return ids;
}

/** The first and the last block that have a task of this version. If there is none, `last` is before `first`. */
export async function blocksOfVersion(db: Dialect, version: number): Promise<{ first: number; last: number }> {
  const end = (order: string): string =>
    `(SELECT ${BLOCK} FROM ${db.table('tasks', 'tasks_searched')} WHERE agent_version = :version ORDER BY ${BLOCK} ${order} LIMIT 1)`;
  const [row] = await db.rows<{ first: number | null; last: number | null }>(
    `SELECT ${end('ASC')} AS first, ${end('DESC')} AS last`,
    { version },
  );
  return { first: row?.first ?? 0, last: row?.last ?? -1 };
}

function versionsInUse(db: Dialect): Promise<number[]> {
  const tasks = db.table('tasks', 'tasks_searched');
  return skipScan(db, (after) => `SELECT min(agent_version) FROM ${tasks} WHERE agent_version > ${after}`);
}

/** Retention leaves gaps between the keys, so the blocks are not just counted off. */
function blocksInUse(db: Dialect): Promise<number[]> {
  const tasks = db.table('tasks');
  return skipScan(
    db,
    (after) => `SELECT (SELECT min(key) FROM ${tasks} WHERE key >= (${after} + 1) * ${BLOCK_SIZE}) / ${BLOCK_SIZE}`,
  );
}

async function skipScan(db: Dialect, next: (after: string) => string): Promise<number[]> {
  const rows = await db.rows<{ hop: number }>(
    `WITH RECURSIVE hops(hop) AS (SELECT (${next('-1')}) UNION ALL SELECT (${next('hop')}) FROM hops WHERE hop IS NOT NULL)
     SELECT hop FROM hops WHERE hop IS NOT NULL`,
  );
  return rows.map(({ hop }) => hop);
}
