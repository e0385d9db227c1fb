/** Turns a `TaskFilter` into SQL, so that a search and a count select the same tasks. */
import type { Dialect } from '../../store/dialect.js';
import { HAS_CAUSE, STATE_CODES, toColumn } from '../../store/rows.js';
import type { TaskFilter } from './contract.js';
import { fullKeyRange, keyAt, type KeyRange } from './time-index.js';

export interface FilterSql {
  /** The numbers of the states that a matching task can be in. */
  codes: number[];
  /** The conditions on all but state, agent and context, for which a search picks an index. Each begins with `AND`. */
  others: string;
  /** The conditions among those on the code and the cause, or an empty text. */
  ofCause: string;
  values: Record<'agent' | 'context' | 'owner', string | undefined> & Record<string, string | number | undefined>;
}

/** The condition of the index `tasks_paused`. */
export const PAUSED = 'paused IS NOT NULL';

export function filterSql(db: Dialect, filter: TaskFilter): FilterSql {
  const { states, version, since, until, paused, retried, cause, ids, tags = [] } = filter;
  const [agent, context, owner, code, run] = [
    filter.agent,
    filter.contextId,
    filter.owner,
    filter.code,
    filter.correlationId,
  ].map((text) => text && toColumn(text));
  const values: FilterSql['values'] = { agent, context, owner, code, run, version, since, until };
  values.ids = ids && JSON.stringify(ids.map(toColumn));
  const equals = (column: string, name: string, text: string | null): string => {
    if (text === null) return `${column} IS NULL`;
    values[name] = toColumn(text);
    return `${column} = :${name}`;
  };

  const ofCause = allOf([
    code !== undefined && 'code = :code',
    cause && equals('code', 'causeCode', cause.code),
    cause && equals('error_name', 'errorName', cause.errorName),
    cause && equals('failed_operation', 'operation', cause.failedOperation),
  ]);
  const others = allOf([
    owner !== undefined && 'owner = :owner',
    run !== undefined && 'correlation_id = :run AND correlation_id <> id',
    ids && `id IN (SELECT value FROM ${db.strings(':ids')} AS ids)`,
    version !== undefined && 'agent_version = :version',
    since !== undefined && 'created_at >= :since',
    until !== undefined && 'created_at <= :until',
    paused !== undefined && (paused ? PAUSED : 'paused IS NULL'),
    retried !== undefined && `retried_as IS ${retried ? 'NOT NULL' : 'NULL'}`,
    cause && HAS_CAUSE,
    ...tags.map(([name, value], index) => {
      Object.assign(values, { [`tag${index}`]: toColumn(name), [`value${index}`]: toColumn(value) });
      // This is no EXISTS, which PostgreSQL would make a join, and might begin with a tag that many tasks have.
      return `(SELECT tags.value FROM ${db.table('tags')} WHERE task = tasks.key AND name = :tag${index}) = :value${index}`;
    }),
  ]);
  const codes = states?.map((state) => STATE_CODES[state]) ?? Object.values(STATE_CODES);
  return {
    // Most tasks have completed, and none of those has a cause.
    codes: ofCause === '' ? codes : codes.filter((each) => each !== STATE_CODES.TASK_STATE_COMPLETED),
    others: `${ofCause} ${others}`,
    ofCause,
    values,
  };
}

function allOf(conditions: (string | false | undefined)[]): string {
  return conditions.flatMap((condition) => (condition ? `AND ${condition}` : [])).join(' ');
}

/** The keys of the tasks that were created within the filter's bounds in time. */
export async function keysOf(db: Dialect, { since, until }: TaskFilter): Promise<KeyRange> {
  const all = await fullKeyRange(db);
  return {
    low: since === undefined ? all.low : await keyAt(db, since, all),
    high: until === undefined ? all.high : await keyAt(db, until + 1, all),
  };
}

/** All of a filter's conditions, and those on the key, which is written as `key`. */
export function matches({ codes, others, values: { agent, context } }: FilterSql, key = 'tasks.key'): string {
  const own = allOf([agent !== undefined && 'agent = :agent', context !== undefined && 'context_id = :context']);
  return `${key} >= :low AND ${key} < :high AND state IN (${codes.join()}) ${own} ${others}`;
}
