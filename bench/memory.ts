/** How much a server's memory grows between two readings. */
import { BATON, withServer, type Contender, type Running } from './contenders.js';
import { median, repeat, summary, type Effort, type Row } from './scenario.js';

const MOST_MEGABYTES = 30;
/** Each round needs a new server. */
const MOST_ROUNDS = 3;

const KINDS = [
  { key: 'rss', label: 'RSS' },
  { key: 'heapUsed', label: 'heap' },
] as const;

export async function growthRows(
  subject: string,
  contender: Contender,
  { rounds }: Effort,
  read: (server: Running) => Promise<Record<'before' | 'after', NodeJS.MemoryUsage>>,
  options?: { grpc: boolean },
): Promise<Row[]> {
  const readings = await repeat(Math.min(rounds, MOST_ROUNDS), () => withServer(contender, read, options));
  return KINDS.map(({ key, label }) => {
    const added = readings.map(({ before, after }) => (after[key] - before[key]) / 1e6);
    const target = { text: `under ${MOST_MEGABYTES} MB`, met: median(added) < MOST_MEGABYTES };
    return {
      measure: `${subject}, ${label}, ${contender.name}`,
      result: summary(added, 'MB', 1),
      ...(contender === BATON && { target }),
    };
  });
}
