/** Turns a `TaskFilter` into SQL, so that a search and a count select the same tasks. */
import type { Dialect } from '../../store/dialect.js';
import { STATE_CODES, toColumn } from '../../store/rows.js';
import type { TaskFilter } from './contract.js';
import { fullKeyRange, keyAt, type KeyRange } from './time-index.js';

export interface FilterSql {
  /** The numbers of the states that a matching task can be in. */
  codes: number[];
  /** The conditions on all but state, agent and context, for which a search picks an index. Each begins with `AND`. */
  others: string;
  values: Record<'agent' | 'context' | 'owner' | 'code', string | undefined> &
    Record<'version' | 'since' | 'until', number | undefined>;
}

/** The condition of the index `tasks_paused`. */
export const PAUSED = 'paused IS NOT NULL';

export function filterSql(filter: TaskFilter): FilterSql {
  const { states, version, since, until, paused, retried } = filter;
  const [agent, context, owner, code] = [filter.agent, filter.contextId, filter.owner, filter.code].map(
    (text) => text && toColumn(text),
  );
  const conditions = [
    owner !== undefined && 'owner = :owner',
    code !== undefined && 'code = :code',
    version !== undefined && 'agent_version = :version',
    since !== undefined && 'created_at >= :since',
    until !== undefined && 'created_at <= :until',
    paused !== undefined && (paused ? PAUSED : 'paused IS NULL'),
    retried !== undefined && `retried_as IS ${retried ? 'NOT NULL' : 'NULL'}`,
  ];
  const codes = states?.map((state) => STATE_CODES[state]) ?? Object.values(STATE_CODES);
  return {
    // Most tasks have completed, and none of those has a code.
    codes: code === undefined ? codes : codes.filter((each) => each !== STATE_CODES.TASK_STATE_COMPLETED),
    others: conditions.flatMap((condition) => (condition ? `AND ${condition}` : [])).join(' '),
    values: { agent, context, owner, code, version, since, until },
  };
}

/** The keys of the tasks that were created within the filter's bounds in time. */
export async function keysOf(db: Dialect, { since, until }: TaskFilter): Promise<KeyRange> {
  const all = await fullKeyRange(db);
  return {
    low: since === undefined ? all.low : await keyAt(db, since, all),
    high: until === undefined ? all.high : await keyAt(db, until + 1, all),
  };
}

/** The conditions on the key, the agent and the context. */
export function inBounds({ values: { agent, context } }: FilterSql): string {
  const ofAgent = agent === undefined ? '' : 'AND agent = :agent';
  return `key >= :low AND key < :high ${ofAgent} ${context === undefined ? '' : 'AND context_id = :context'}`;
}
