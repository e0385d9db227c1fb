import { describeSize } from '../../admin/limit-size.js';
import type { LimitSummary } from '../../admin/operations/index.js';
import { columns } from './text.js';

type Key = LimitSummary['keys'][number];

/** A row for each limit, and below it one for each of its busiest keys. */
export function limitTable(limits: LimitSummary[], { header }: { header: boolean }): string {
  const rows = limits.flatMap((limit) => {
    const { name, keys, moreKeys } = limit;
    const [first] = keys;
    const isShared = first?.key === null && keys.length + moreKeys === 1;
    const own = [name, describeSize(limit), ...countCells(limit)];
    if (isShared) return [[...own, holdersOf(first)]];
    const ofKeys = keys.map((each) => [`  ${each.key ?? '(no key)'}`, '', ...countCells(each), holdersOf(each)]);
    return [own, ...ofKeys, ...(moreKeys > 0 ? [[`  and ${moreKeys} more`]] : [])];
  });
  return columns([['LIMIT', 'ALLOWS', 'PERMITS', 'WAITERS', 'WAITING SINCE', 'HELD BY'], ...rows])
    .slice(header ? 0 : 1)
    .join('');
}

function countCells({ permits, waiters, waitingSince }: LimitSummary | Key): string[] {
  return [String(permits), String(waiters), waitingSince?.replace(/\.\d+Z$/, 'Z') ?? ''];
}

/** Every command takes the last eight characters of a task's id. */
function holdersOf({ holders, permits }: Key): string {
  const more = permits > holders.length ? ` and ${permits - holders.length} more` : '';
  return holders.map(({ taskId }) => taskId.slice(-8)).join(' ') + more;
}
