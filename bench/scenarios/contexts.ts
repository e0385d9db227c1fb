/** Whether a long queue in one context slows the tasks of other contexts, and how fast it then runs. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Task } from '../../src/index.js';
import { call, countTasks, message } from '../client.js';
import { ratioRow, row, scaledCount } from '../rows.js';
import { inParallel, interleaved, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withServers } from '../server-processes.js';
import { withPostgres } from '../services.js';
import { rateOf } from '../wrk.js';

const QUEUED = 10_000;
const TIMED_TURNS = 200;
const SERVER = { name: "Baton with perContext: 'queue'", program: 'queueing.js' };

export async function contexts(benchOptions: BenchOptions): Promise<Row[]> {
  return [
    ...(await compare('SQLite', benchOptions)),
    ...(await withPostgres(async (server) =>
      compare('PostgreSQL', benchOptions, [await server.createDatabase(), await server.createDatabase()]),
    )),
  ];
}

function compare(store: string, benchOptions: BenchOptions, dbs: string[] = []): Promise<Row[]> {
  const { rounds, seconds } = benchOptions;
  const { count, text } = scaledCount(QUEUED, benchOptions);
  return withServers({ empty: { ...SERVER, db: dbs[0] }, queued: { ...SERVER, db: dbs[1] } }, async (servers) => {
    const { url } = servers.queued;
    const enqueue = async (words: string): Promise<Task> => {
      const params = { message: { ...message(words), contextId: 'busy' }, configuration: { returnImmediately: true } };
      return (await call<{ task: Task }>(url, 'SendMessage', params)).task;
    };
    // Two sleepers, with the tasks that are timed between them, hold up the rest.
    const holder = await enqueue('sleep');
    await inParallel(TIMED_TURNS, () => enqueue('echo turn'));
    const nextHolder = await enqueue('sleep');
    await inParallel(count, () => enqueue('echo turn'));

    const { empty, queued } = await interleaved(rounds, servers, (server) => rateOf(server.url, seconds));
    const elapsed = await timeOf(async () => {
      await call(url, 'CancelTask', { id: holder.id });
      while ((await call<Task>(url, 'GetTask', { id: nextHolder.id })).status.state === 'TASK_STATE_SUBMITTED')
        await delay(20);
    });
    const waiting = await countTasks(url, 'TASK_STATE_SUBMITTED');
    if (waiting !== count) throw new Error(`${waiting} tasks wait for their turn, and not ${count}.`);
    return [
      row(`Tasks with perContext on ${store}, each in its own context`, empty, 'a second'),
      ratioRow(`The same beside a context with ${text} queued tasks`, queued, empty, { atLeast: 0.9 }),
      row(`Tasks of that context on ${store}, one after another`, [(1000 * TIMED_TURNS) / elapsed], 'a second'),
    ];
  });
}
