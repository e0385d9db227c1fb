/** The memory that sleeping tasks add to a server that already has as many, and so has grown its caches. */
import { setTimeout as delay } from 'node:timers/promises';
import { checkUnderWay } from '../checks.js';
import { call, send } from '../client.js';
import { BATON, SDK_MEMORY, withServer, type Contender, type Running } from '../contenders.js';
import { CONNECTIONS, figure, median, repeat, summary, type Effort, type Row } from '../scenario.js';

const TASKS = 10_000;
const MOST_MEGABYTES = 30;
/** Each round needs a new server. */
const MOST_ROUNDS = 3;
const PATIENCE_SECONDS = 60;

const KINDS = [
  { key: 'rss', label: 'RSS' },
  { key: 'heapUsed', label: 'heap' },
] as const;

export async function sleeping({ rounds }: Effort): Promise<Row[]> {
  const count = Math.min(rounds, MOST_ROUNDS);
  return [...(await growthRows(BATON, count)), ...(await growthRows(SDK_MEMORY, count))];
}

async function growthRows(contender: Contender, rounds: number): Promise<Row[]> {
  const readings = await repeat(rounds, () =>
    withServer(contender, async (server) => ({
      before: await addSleepers(server, TASKS),
      after: await addSleepers(server, 2 * TASKS),
    })),
  );
  return KINDS.map(({ key, label }) => {
    const added = readings.map(({ before, after }) => (after[key] - before[key]) / 1e6);
    const target = { text: `under ${MOST_MEGABYTES} MB`, met: median(added) < MOST_MEGABYTES };
    return {
      measure: `${figure(TASKS)} more sleeping tasks, ${label}, ${contender.name}`,
      result: summary(added, 'MB', 1),
      ...(contender === BATON && { target }),
    };
  });
}

/** Reads the memory once the server lists `total` tasks as working. */
async function addSleepers(server: Running, total: number): Promise<NodeJS.MemoryUsage> {
  let unsent = TASKS;
  const connection = async (): Promise<void> => {
    while (unsent-- > 0) checkUnderWay(await send(server.url, 'sleep', { returnImmediately: true }));
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));

  const deadline = Date.now() + PATIENCE_SECONDS * 1000;
  for (;;) {
    const filter = { status: 'TASK_STATE_WORKING', pageSize: 1 };
    const { totalSize } = await call<{ totalSize: number }>(server.url, 'ListTasks', filter);
    if (totalSize === total) return server.memory();
    if (Date.now() > deadline) throw new Error(`${totalSize} tasks are asleep, not ${total}.`);
    await delay(100);
  }
}
