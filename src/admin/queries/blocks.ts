/**
 * The index `tasks_searched` orders tasks by agent, version and block of keys, and within a block by the short form of
 * their ids. That is an id's last eight characters, which are random, so no other index can find it.
 */
import type { Dialect } from '../../store/dialect.js';
import { agentNames } from './time-index.js';

export const BLOCK_SIZE = 1024;
/** A task's block, written as the index has it. */
export const BLOCK = `key / ${BLOCK_SIZE}`;

/** The first and the last block that have a task of one version of an agent. */
export type VersionSpan = { agent: string } & Record<'version' | 'first' | 'last', number>;

export function isShortId(text: string): boolean {
  return /^[\da-f]{8}$/i.test(text);
}

export async function idsEndingWith(db: Dialect, shortId: string): Promise<string[]> {
  const blocks = await blocksInUse(db);
  const ids: string[] = [];
  for (const { agent, version, first, last } of await versionSpans(db)) {
    // SQLite looks a value up in an index on an expression only if the value has no affinity, which `+ 0` takes away.
    const rows = await db.rows<{ id: string }>(
      `SELECT id FROM ${db.table('tasks', 'tasks_searched')}
       WHERE agent = :agent AND agent_version = :version AND substr(id, 29) = :end
       AND ${BLOCK} IN (SELECT CAST(value AS bigint) + 0 FROM ${db.strings(':blocks')} AS blocks)`,
      {
        agent,
        version,
        end: shortId.toLowerCase(),
        blocks: JSON.stringify(blocks.filter((block) => block >= first && block <= last)),
      },
    );
    ids.push(...rows.map(({ id }) => id));
  }
  return ids;
}

/** Lists the spans of one agent, or of every agent, with a skip scan. */
export async function versionSpans(db: Dialect, onlyAgent?: string): Promise<VersionSpan[]> {
  const ofAgent = `${db.table('tasks', 'tasks_searched')} WHERE agent = :agent`;
  const end = (order: string): string =>
    `(SELECT ${BLOCK} FROM ${ofAgent} AND agent_version = hop ORDER BY ${BLOCK} ${order} LIMIT 1)`;
  const statement = skipScan(
    `hop AS version, ${end('ASC')} AS first, ${end('DESC')} AS last`,
    (after) => `(SELECT min(agent_version) FROM ${ofAgent} AND agent_version > ${after})`,
  );
  const spans: VersionSpan[] = [];
  for (const agent of onlyAgent === undefined ? await agentNames(db) : [onlyAgent]) {
    for (const span of await db.rows<Omit<VersionSpan, 'agent'>>(statement, { agent })) spans.push({ agent, ...span });
  }
  return spans;
}

/** Retention leaves gaps between the keys, so the blocks are not just counted off. */
async function blocksInUse(db: Dialect): Promise<number[]> {
  const next = (after: string): string =>
    `(SELECT min(key) FROM ${db.table('tasks')} WHERE key >= (${after} + 1) * ${BLOCK_SIZE}) / ${BLOCK_SIZE}`;
  return (await db.rows<{ hop: number }>(skipScan('hop', next))).map(({ hop }) => hop);
}

function skipScan(columns: string, next: (after: string) => string): string {
  return `WITH RECURSIVE hops(hop) AS (SELECT ${next('-1')} UNION ALL SELECT ${next('hop')} FROM hops WHERE hop IS NOT NULL)
    SELECT ${columns} FROM hops WHERE hop IS NOT NULL`;
}
