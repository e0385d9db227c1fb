import type { Store } from '../store/contract.js';
import { describePause } from '../timeline/annotations.js';
import { adaptiveCache } from './adaptive-cache.js';
import type { Overview, Range } from './api.js';
import { readPause } from './failures.js';
import type { Activity, AdminQueries, Workload } from './queries/contract.js';
import { summarize } from './summaries.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;

type Layout = Record<'step' | 'buckets', number>;

const BUCKETS_BY_RANGE: Record<Range, Layout> = {
  '15m': { step: 15 * SECOND, buckets: 60 },
  '1h': { step: MINUTE, buckets: 60 },
  '24h': { step: 30 * MINUTE, buckets: 48 },
  '7d': { step: 180 * MINUTE, buckets: 56 },
};
export const RANGES = Object.keys(BUCKETS_BY_RANGE) as Range[];

const MAX_AGE_OF_PAST_MS = MINUTE;
const MAX_PAUSE_GROUPS = 10;

/** Computes and caches the overview for each range of time. */
export class Overviews {
  private readonly readers: Map<Range, () => Promise<Overview>>;

  constructor(store: Store, queries: AdminQueries) {
    const reader = (range: Range): (() => Promise<Overview>) => {
      const chart = activityChart(queries, BUCKETS_BY_RANGE[range]);
      return adaptiveCache(async () => {
        const now = Date.now();
        const buckets = await chart(now);
        const { nodes, failingDeliveries, pauses, ...unfinished } = await queries.workload();
        return { now, buckets, unfinished, pauses: await explainPauses(store, pauses), failingDeliveries, nodes };
      });
    };
    this.readers = new Map(RANGES.map((range) => [range, reader(range)]));
  }

  of(range: Range): Promise<Overview> {
    return (this.readers.get(range) as () => Promise<Overview>)();
  }
}

/**
 * Returns a function that counts started and finished tasks by bucket. The past does change, by a prune, an erase or a
 * slow commit, so it is counted again as often as its cost allows. Between those counts, only the time since is read.
 */
function activityChart(
  queries: AdminQueries,
  { step, buckets }: Layout,
): (now: number) => Promise<Overview['buckets']> {
  const startAt = (now: number): number => now - (now % step) - (buckets - 1) * step;
  const countPast = adaptiveCache(async () => {
    const to = Date.now();
    return { to, counts: await queries.activity({ from: startAt(to), to, step }) };
  }, MAX_AGE_OF_PAST_MS);

  return async (now) => {
    const past = await countPast();
    const recent = await queries.activity({ from: past.to, to: now + 1, step });
    return Array.from({ length: buckets }, (_, index) => {
      const from = startAt(now) + index * step;
      return { from, to: from + step, ...sum(past.counts.get(from), recent.get(from)) };
    });
  };
}

async function explainPauses(store: Store, groups: Workload['pauses']): Promise<Overview['pauses']> {
  const explained: Overview['pauses'] = [];
  for (const group of groups.slice(0, MAX_PAUSE_GROUPS)) {
    const task = await store.get(group.newest);
    const pause = task && (await readPause(store, task));
    if (pause) explained.push({ ...group, why: summarize(describePause(pause)) });
  }
  return explained;
}

function sum(a: Activity | undefined, b: Activity | undefined): Activity {
  const both = (key: keyof Activity): number => (a?.[key] ?? 0) + (b?.[key] ?? 0);
  return { started: both('started'), finished: both('finished'), failed: both('failed') };
}
