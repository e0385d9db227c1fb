/** What a limit costs a step when it has room, and how busy it is kept when it has none. */
import type { Task } from '../../src/index.js';
import { checkStored } from '../checks.js';
import { call, send, untilCount } from '../client.js';
import { ratioRow, row, scaledCount } from '../rows.js';
import { CONNECTIONS, inParallel, interleaved, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withServer, withServers, type ServerConfig } from '../server-processes.js';
import { withPostgres } from '../services.js';

export const LIMITED: ServerConfig = { name: 'Baton, with limits', program: 'limited.js' };

const STEPS = 100;
const CONTENDED = { permits: 10, tasks: 1000, goal: { atLeast: 85 } };

export async function limits(benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(CONTENDED.tasks, benchOptions);
  async function measure(where: string, urls: string[]): Promise<Row[]> {
    // The first round is of new processes, whose code is still being compiled.
    const busy: number[] = [];
    for (let round = 0; round <= benchOptions.rounds; round++) busy.push(await percentBusy(urls, count, round * count));
    const cold = busy.splice(0, 1);
    const rates = await interleaved(benchOptions.rounds, { steps: 'steps', limited: 'limited' }, (verb) =>
      stepRate(urls, verb),
    );
    return [
      ratioRow(`Steps under a limit with room, against steps with none, ${where}`, rates.limited, rates.steps, {
        atLeast: 0.5,
      }),
      row(`A limit of 10 with ${text} steps of 50 ms, ${where}`, busy, '% busy', { goal: CONTENDED.goal }),
      row(`The same, just after a start, ${where}`, cold, '% busy'),
    ];
  }
  const onSqlite = await withServer(LIMITED, ({ url }) => measure('on SQLite', [url]));
  const onPostgres = await withPostgres(async (postgres) => {
    const config = { ...LIMITED, db: await postgres.createDatabase() };
    return withServers({ a: config, b: config }, ({ a, b }) => measure('on two PostgreSQL nodes', [a.url, b.url]));
  });
  return [...onSqlite, ...onPostgres];
}

async function stepRate(urls: string[], verb: string): Promise<number> {
  const run = async (index: number): Promise<void> =>
    checkStored(await send(urlFor(urls, index), `${verb} ${STEPS}`), STEPS);
  return (CONNECTIONS * STEPS) / ((await timeOf(() => inParallel(CONNECTIONS, run))) / 1000);
}

/** Sends all the tasks at once, so that most are parked while they wait, and checks that the limit was kept. */
async function percentBusy(urls: string[], count: number, earlier: number): Promise<number> {
  const tasks = await inParallel(count, (index) => send(urlFor(urls, index), 'work', { returnImmediately: true }));
  await untilCount(urlFor(urls, 0), 'TASK_STATE_COMPLETED', earlier + count);
  const spans = await inParallel(count, async (index) => {
    const { artifacts } = await call<Task>(urlFor(urls, 0), 'GetTask', { id: tasks[index]?.id });
    return artifacts?.[0]?.parts[0]?.data as { start: number; end: number };
  });
  const runningAt = (time: number): number => spans.filter(({ start, end }) => start <= time && time < end).length;
  if (spans.some(({ start }) => runningAt(start) > CONTENDED.permits)) throw new Error('The limit was passed.');
  const whole = Math.max(...spans.map(({ end }) => end)) - Math.min(...spans.map(({ start }) => start));
  return (100 * spans.reduce((sum, { start, end }) => sum + end - start, 0)) / (whole * CONTENDED.permits);
}

function urlFor(urls: string[], index: number): string {
  return urls[index % urls.length] as string;
}
