/** The indexes that can each find a filter's tasks, and the choice of the one that finds the fewest. */
import type { Dialect } from '../../store/dialect.js';
import { HAS_CAUSE, IDLE, SCHEDULED, STATE_CODES } from '../../store/rows.js';
import { BLOCK, BLOCK_SIZE, versionSpans, type VersionSpan } from './blocks.js';
import type { TaskFilter } from './contract.js';
import { filterSql, keysOf, matches, PAUSED, type FilterSql } from './filter.js';
import { UNINDEXED_KEY, type KeyRange } from './time-index.js';

/** A statement can scan or sort this many rows in a few milliseconds. */
export const SCAN_LIMIT_ROWS = 5000;
/** To read this many rows costs less than to look for a smaller range. */
const FEW_ROWS = 200;

const { TASK_STATE_SUBMITTED, TASK_STATE_WORKING, TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_REJECTED } =
  STATE_CODES;

/** Between them, these partial indexes have every task that is submitted or working. */
const IN_PROGRESS = {
  tasks_claimed: 'node IS NOT NULL',
  tasks_due: SCHEDULED.timer,
  tasks_queued: SCHEDULED.queued,
  tasks_suspect: SCHEDULED.poison,
  tasks_idle: IDLE,
};

/** A range of an index that has every task that the filter selects, and perhaps others. */
export interface IndexRange {
  /** A FROM clause, and a WHERE clause that only the index is needed for. */
  from: string;
  /** The index's first columns. To order by them keeps PostgreSQL from reading the table instead. */
  order?: string;
  /** The FROM and WHERE clauses for the tasks' rows, if those of `from` do not give them. */
  rows?: string;
  /** How to search it if it is large: in one statement, in parts between `:low` and `:high`, or owner by owner. */
  ifLarge: 'whole' | 'parts' | 'owners';
}

/** What a search, a count and a grouping all begin with. */
export interface Selection {
  sql: FilterSql;
  values: FilterSql['values'] & KeyRange;
  ranges: IndexRange[];
}

/** Narrows a filter down to a range of keys, and lists its index ranges. Resolves to undefined if no task can match. */
export async function select(db: Dialect, filter: TaskFilter, before = Infinity): Promise<Selection | undefined> {
  const sql = filterSql(db, filter);
  if (sql.codes.length === 0) return undefined;
  const keys = await keysOf(db, filter);
  const values = { ...sql.values, low: keys.low, high: Math.min(keys.high, before) };
  const narrow = ({ low, high }: KeyRange): void => {
    [values.low, values.high] = [Math.max(values.low, low), Math.min(values.high, high)];
  };

  let spans: VersionSpan[] = [];
  if ((filter.agent ?? filter.version ?? filter.owner) !== undefined) {
    spans = (await versionSpans(db, values.agent)).filter(({ version }) => version === (filter.version ?? version));
    narrow({
      low: Math.min(...spans.map(({ first }) => first)) * BLOCK_SIZE,
      high: (Math.max(...spans.map(({ last }) => last)) + 1) * BLOCK_SIZE,
    });
  }
  for (const index of filter.tags?.keys() ?? []) {
    const end = (which: string): string => `(SELECT ${which}(task) FROM ${fromTag(db, index)})`;
    const text = `SELECT coalesce(${end('min')}, 0) AS low, coalesce(${end('max')} + 1, 0) AS high`;
    if (values.low < values.high) (await db.rows<KeyRange>(text, values)).forEach(narrow);
  }
  return values.low < values.high
    ? { sql, values, ranges: indexRanges(db, filter, { ...sql, values }, spans) }
    : undefined;
}

/** Of the ranges that are too large to count, an earlier one is likely to be the quicker. It adds to `values`. */
function indexRanges(db: Dialect, filter: TaskFilter, sql: FilterSql, spans: VersionSpan[]): IndexRange[] {
  const { codes, ofCause, values } = sql;
  const range = (index: string, condition: string, order: string, ifLarge: IndexRange['ifLarge']): IndexRange => ({
    from: `${db.table('tasks', index)} WHERE ${condition}`,
    order,
    ifLarge,
  });
  // PostgreSQL looks up each item of such a list in the index, which it may not do for a subquery.
  const oneOf = (name: string, items: (string | number)[]): string =>
    [...new Set(items)].map((item, index) => ((values[name + String(index)] = item), `:${name}${index}`)).join();
  const only = (...wanted: number[]): boolean => codes.every((code) => wanted.includes(code));

  const inStates = `state IN (${codes.join()})`;
  const unusual = `state > ${TASK_STATE_COMPLETED} AND ${inStates} AND key >= :low AND key < :high`;
  const ofAgents = `agent IN (${oneOf(
    'agent',
    spans.map(({ agent }) => agent),
  )})`;
  const ofVersions = range(
    'tasks_searched',
    `${ofAgents} AND agent_version IN (${oneOf(
      'version',
      spans.map(({ version }) => version),
    )})
     AND ${BLOCK} BETWEEN CAST(:low AS bigint) / ${BLOCK_SIZE} AND (CAST(:high AS bigint) - 1) / ${BLOCK_SIZE}`,
    `agent, agent_version, ${BLOCK}`,
    'parts',
  );
  const ranges = [
    filter.ids &&
      range('sqlite_autoindex_tasks_1', `id IN (SELECT value FROM ${db.strings(':ids')} AS ids)`, 'id', 'whole'),
    values.run !== undefined &&
      range('tasks_correlated', 'correlation_id = :run AND correlation_id <> id', 'correlation_id', 'whole'),
    filter.paused && range('tasks_paused', PAUSED, 'paused_at', 'whole'),
    (ofCause !== '' || only(TASK_STATE_FAILED, TASK_STATE_REJECTED)) &&
      range('tasks_causes', `${HAS_CAUSE} ${ofCause}`, 'code, error_name, failed_operation, agent', 'whole'),
    only(TASK_STATE_SUBMITTED, TASK_STATE_WORKING) && inProgressRange(db),
    ...(filter.tags ?? []).map((_, index) => tagRange(db, index)),
    codes.every((code) => code > TASK_STATE_COMPLETED) && range('tasks_unusual', unusual, 'state', 'parts'),
    filter.version !== undefined && ofVersions,
    values.context !== undefined && range('tasks_in_context', 'context_id = :context', 'agent, owner', 'owners'),
    values.owner !== undefined &&
      range('tasks_listed', `${ofAgents} AND owner = :owner AND ${inStates}`, 'agent, state', 'owners'),
    filter.version === undefined && values.agent !== undefined && ofVersions,
  ];
  return ranges.filter((each) => typeof each === 'object');
}

function fromTag(db: Dialect, index: number): string {
  return `${db.table('tags', 'tags_searched')}
    WHERE value = :value${index} AND name = :tag${index} AND task >= :low AND task < :high`;
}

function tagRange(db: Dialect, index: number): IndexRange {
  const from = fromTag(db, index);
  return {
    from,
    order: 'task',
    rows: `${db.table('tasks')} WHERE key IN (SELECT task FROM ${from})`,
    ifLarge: 'parts',
  };
}

function inProgressRange(db: Dialect): IndexRange {
  const keys = Object.entries(IN_PROGRESS)
    .map(([index, condition]) => `SELECT key FROM ${db.table('tasks', index)} WHERE ${condition}`)
    .join(' UNION ALL ');
  return { from: `(${keys}) AS keys`, rows: `${db.table('tasks')} WHERE key IN (${keys})`, ifLarge: 'owners' };
}

/** Finds the range with the fewest tasks, if any has fewer than `limit`. */
export async function smallestRange(
  db: Dialect,
  { ranges, values }: Selection,
  limit = SCAN_LIMIT_ROWS,
): Promise<IndexRange | undefined> {
  let [smallest, size]: [IndexRange | undefined, number] = [undefined, limit];
  for (const range of ranges) {
    const order = range.order === undefined ? '' : `ORDER BY ${range.order}`;
    const [row] = await db.rows<{ total: number }>(
      `SELECT count(*) AS total FROM (SELECT 1 FROM ${range.from} ${order} LIMIT :size) AS limited`,
      { ...values, size },
    );
    if (row && row.total < size) [smallest, size] = [range, row.total];
    if (size < FEW_ROWS) break;
  }
  return smallest;
}

/** The FROM and WHERE clauses for the tasks of a range that match the whole filter. */
export function matchesIn({ from, rows = from }: Pick<IndexRange, 'from' | 'rows'>, { sql }: Selection): string {
  return `${rows} AND ${matches(sql, UNINDEXED_KEY)}`;
}
