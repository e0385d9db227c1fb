/** How soon a callback leads to a task's next step, and how many signals one node takes. */
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Task } from '../../src/index.js';
import { call, postCallback, send } from '../client.js';
import { row, scaledCount } from '../rows.js';
import { CONNECTIONS, inParallel, repeat, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withServer, withServers, type ServerConfig } from '../server-processes.js';
import { withPostgres } from '../services.js';

export const RECEIVING: ServerConfig = { name: 'Baton, waiting for signals', program: 'receiving.js' };

const COUNTS = { timed: 200, signals: 6400 };
const DELAY = { decimals: 1, goal: { under: 25 } };
const RATE = { goal: { atLeast: 1500 } };
const TIMEOUT_MS = 60_000;

/** A task that waits for signals, and the path of its callback. */
interface Receiver {
  id: string;
  path: string;
}

export async function signals(benchOptions: BenchOptions): Promise<Row[]> {
  const timed = scaledCount(COUNTS.timed, benchOptions).count;
  const { count, text } = scaledCount(COUNTS.signals, benchOptions);
  const rows = await withServer(RECEIVING, async ({ url }) => {
    const rates = async (tasks: number): Promise<number[]> =>
      (await repeat(benchOptions.rounds + 1, () => rateOf(url, tasks, count / tasks))).slice(1);
    return [
      row(`Signals taken, ${text} for ${CONNECTIONS} tasks`, await rates(CONNECTIONS), 'a second', RATE),
      row(`Signals taken, ${text} for as many parked tasks`, await rates(count), 'a second', RATE),
      row('From a callback to the next step, on SQLite', await delays(url, url, timed), 'ms', DELAY),
    ];
  });
  const acrossNodes = await withPostgres(async (postgres) => {
    const db = await postgres.createDatabase();
    // The node that takes the callback serves another agent, or it would run the task itself.
    const configs = { runner: { ...RECEIVING, db }, other: { ...RECEIVING, db, options: { name: 'other' } } };
    return withServers(configs, ({ runner, other }) => delays(runner.url, other.url, timed));
  });
  return [...rows, row('From a callback to the next step on another node, on PostgreSQL', acrossNodes, 'ms', DELAY)];
}

/** Sends parked tasks their callbacks one at a time, and gives the milliseconds until each task's next step began. */
async function delays(runner: string, callbackNode: string, count: number): Promise<number[]> {
  const samples: number[] = [];
  for (const { id, path } of await startReceivers(runner, count, 1)) {
    const sentAt = process.hrtime.bigint();
    await postCallback(callbackNode + path, 0);
    // Polling at once would compete with the work that is timed.
    await delay(50);
    samples.push(Number((await checkReceived(runner, id, 1)) - sentAt) / 1e6);
  }
  return samples;
}

/** Gives the signals that got a 202 in each second, and then checks that the tasks read them all. */
async function rateOf(url: string, tasks: number, each: number): Promise<number> {
  const receivers = await startReceivers(url, tasks, each);
  const time = await timeOf(() =>
    inParallel(tasks, async (index) => {
      for (let sent = 0; sent < each; sent++) await postCallback(url + (receivers[index] as Receiver).path, sent);
    }),
  );
  await inParallel(tasks, (index) => checkReceived(url, (receivers[index] as Receiver).id, each));
  return (tasks * each) / (time / 1000);
}

function startReceivers(url: string, tasks: number, each: number): Promise<Receiver[]> {
  return inParallel(tasks, async () => {
    const { id } = await send(url, `receive ${each}`, { returnImmediately: true });
    return { id, path: new URL((await artifactOf(url, id, 'url')) as string).pathname };
  });
}

/** Checks that a task read its signals once each and in order, and resolves to when its next step began. */
async function checkReceived(url: string, id: string, count: number): Promise<bigint> {
  const { received, steppedAt } = (await artifactOf(url, id, 'result')) as { received: number[]; steppedAt: string };
  if (!isDeepStrictEqual(received, [...Array(count).keys()]))
    throw new Error(`A task did not read its ${count} signals, once each and in order.`);
  return BigInt(steppedAt);
}

async function artifactOf(url: string, id: string, name: string): Promise<unknown> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await delay(20)) {
    const { artifacts = [] } = await call<Task>(url, 'GetTask', { id });
    const part = artifacts.find((artifact) => artifact.name === name)?.parts[0];
    if (part) return part.text ?? part.data;
  }
  throw new Error(`A task did not give its ${name}.`);
}
