/** The indexes that can each find a filter's tasks, and the choice of the one that finds the fewest. */
import type { Dialect } from '../../store/dialect.js';
import { HAS_CAUSE, STATE_CODES } from '../../store/rows.js';
import type { TaskFilter } from './contract.js';
import { filterSql, keysOf, matches, PAUSED, type FilterSql } from './filter.js';
import { BLOCK, BLOCK_SIZE, blocksOfVersion } from './short-ids.js';
import { agentNames, UNINDEXED_KEY, type KeyRange } from './time-index.js';

/** A statement can scan or sort this many rows in a few milliseconds. */
export const SCAN_LIMIT_ROWS = 5000;

/** A range of an index that has every task that the filter selects, and perhaps others. */
export interface IndexRange {
  /** A FROM clause, and a WHERE clause that only the index is needed for. */
  from: string;
  /** The index's next column. To order by it keeps PostgreSQL from reading the table instead. */
  order: string;
  /** Whether `from` heeds `:low` and `:high`, so that the range can be read in parts. */
  divisible?: boolean;
  /** The FROM and WHERE clauses for the tasks' rows, if those of `from` do not give them. */
  rows?: string;
}

/** What a search, a count and a grouping all begin with. */
export interface Selection {
  sql: FilterSql;
  values: FilterSql['values'] & KeyRange;
  ranges: IndexRange[];
}

export async function select(db: Dialect, filter: TaskFilter, before = Infinity): Promise<Selection> {
  const sql = filterSql(db, filter);
  let { low, high } = await keysOf(db, filter);
  if (filter.version !== undefined) {
    const { first, last } = await blocksOfVersion(db, filter.version);
    [low, high] = [Math.max(low, first * BLOCK_SIZE), Math.min(high, (last + 1) * BLOCK_SIZE)];
  }
  const agents = filter.owner !== undefined && filter.agent === undefined ? await agentNames(db) : [sql.values.agent];
  const values = { ...sql.values, low, high: Math.min(high, before), agents: JSON.stringify(agents) };
  return { sql, values, ranges: indexRanges(db, filter, sql) };
}

/** Whether a selection is known to be empty. Nothing else may be asked of such a one. */
export function isEmpty({ sql, values }: Selection): boolean {
  return sql.codes.length === 0 || values.low >= values.high;
}

/** Lists the ranges. Of those that are too large to count, an earlier one is likely to be the smaller. */
function indexRanges(db: Dialect, filter: TaskFilter, { codes, ofCause, values }: FilterSql): IndexRange[] {
  const range = (index: string, condition: string, order: string, divisible = false): IndexRange => ({
    from: `${db.table('tasks', index)} WHERE ${condition}`,
    order,
    divisible,
  });
  const inStates = `state IN (${codes.join()})`;
  const ofOwner = `agent IN (SELECT value FROM ${db.strings(':agents')} AS agents) AND owner = :owner`;
  const failed = codes.every((code) => [STATE_CODES.TASK_STATE_FAILED, STATE_CODES.TASK_STATE_REJECTED].includes(code));
  const unusual = `state > ${STATE_CODES.TASK_STATE_COMPLETED} AND ${inStates} AND key >= :low AND key < :high`;
  const inBlocks = `${BLOCK} BETWEEN CAST(:low AS bigint) / ${BLOCK_SIZE} AND (CAST(:high AS bigint) - 1) / ${BLOCK_SIZE}`;
  const ranges = [
    filter.ids && range('sqlite_autoindex_tasks_1', `id IN (SELECT value FROM ${db.strings(':ids')} AS ids)`, 'id'),
    values.run !== undefined &&
      range('tasks_correlated', 'correlation_id = :run AND correlation_id <> id', 'correlation_id'),
    filter.paused && range('tasks_paused', PAUSED, 'paused_at'),
    (ofCause !== '' || failed) &&
      range('tasks_causes', `${HAS_CAUSE} ${ofCause}`, 'code, error_name, failed_operation, agent'),
    ...(filter.tags ?? []).map((_, index) => tagRange(db, index)),
    codes.every(isUnusual) && range('tasks_unusual', unusual, 'state', true),
    filter.version !== undefined && range('tasks_searched', `agent_version = :version AND ${inBlocks}`, BLOCK, true),
    values.context !== undefined && range('tasks_in_context', 'context_id = :context', 'agent, owner'),
    values.owner !== undefined && range('tasks_listed', `${ofOwner} AND ${inStates}`, 'agent'),
    values.owner === undefined && values.agent !== undefined && range('tasks_listed', 'agent = :agent', 'owner'),
  ];
  return ranges.filter((each) => typeof each === 'object');
}

function tagRange(db: Dialect, index: number): IndexRange {
  const from = `${db.table('tags', 'tags_searched')}
    WHERE value = :value${index} AND name = :tag${index} AND task >= :low AND task < :high`;
  return { from, order: 'task', divisible: true, rows: `${db.table('tasks')} WHERE key IN (SELECT task FROM ${from})` };
}

/** Whether a state is failed, cancelled, rejected or asking. Those are the states in the index `tasks_unusual`. */
export function isUnusual(code: number): boolean {
  return code > STATE_CODES.TASK_STATE_COMPLETED;
}

/** Finds the range with the fewest tasks, if any has fewer than `limit`. */
export async function smallestRange(
  db: Dialect,
  { ranges, values }: Selection,
  limit = SCAN_LIMIT_ROWS,
): Promise<IndexRange | undefined> {
  let [smallest, size]: [IndexRange | undefined, number] = [undefined, limit];
  for (const range of ranges) {
    const [row] = await db.rows<{ total: number }>(
      `SELECT count(*) AS total FROM (SELECT 1 FROM ${range.from} ORDER BY ${range.order} LIMIT :size) AS limited`,
      { ...values, size },
    );
    if (row && row.total < size) [smallest, size] = [range, row.total];
  }
  return smallest;
}

/** The FROM and WHERE clauses for the tasks of a range that match the whole filter. */
export function matchesIn({ from, rows = from }: IndexRange, { sql }: Selection): string {
  return `${rows} AND ${matches(sql, UNINDEXED_KEY)}`;
}
