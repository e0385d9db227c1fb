/** The whole memory of a server with many tasks asleep, and how soon it answers after `kill -9`. */
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Task } from '../../src/index.js';
import { checkUnderWay } from '../checks.js';
import { call, countTasks, send } from '../client.js';
import { BATON, SDK_MEMORY, withFolder, withServer, type Contender } from '../contenders.js';
import { row, sized } from '../rows.js';
import { inParallel, repeat, type Effort, type Row } from '../scenario.js';

const TASKS = { baton: 100_000, sdk: 10_000 };
const MEMORY = { goal: { under: 200 } };
const PATIENCE_SECONDS = 60;

export async function sleeping(effort: Effort): Promise<Row[]> {
  return [...(await withFolder((folder) => onBaton(join(folder, 'tasks.db'), effort))), await onSdk(effort)];
}

async function onBaton(db: string, effort: Effort): Promise<Row[]> {
  const { count, text } = sized(TASKS.baton, effort);
  const contender = { ...BATON, db };
  const { id, rss } = await withServer(contender, async (server) => ({
    id: await addSleepers(server.url, count, count),
    rss: await server.rss('as it is'),
  }));
  const starts = await repeat(effort.rounds, () => restart(contender, id, count));
  const [times, sizes] = [starts.map((start) => start.time), starts.map((start) => start.rss / 1e6)];
  return [
    row(`${text} sleeping tasks, whole RSS once they are sent`, [rss / 1e6], 'MB', MEMORY),
    row(`${text} sleeping tasks, whole RSS after a restart`, sizes, 'MB', MEMORY),
    row(`${text} sleeping tasks, from start to first answer`, times, 'ms', { goal: { under: 2000 } }),
  ];
}

function restart(contender: Contender, id: string, count: number): Promise<{ time: number; rss: number }> {
  const start = performance.now();
  return withServer(contender, async (server) => {
    checkUnderWay(await call<Task>(server.url, 'GetTask', { id }));
    const time = performance.now() - start;
    await untilAsleep(server.url, count);
    // Time for a node that would load its tasks to show it.
    await delay(1000);
    return { time, rss: await server.rss('as it is') };
  });
}

/** The second of two batches, since the first also grows the server's caches. */
function onSdk(effort: Effort): Promise<Row> {
  const { count, text } = sized(TASKS.sdk, effort);
  return withServer(SDK_MEMORY, async (server) => {
    await addSleepers(server.url, count, count);
    const before = await server.rss('after collection');
    await addSleepers(server.url, count, 2 * count);
    const each = ((await server.rss('after collection')) - before) / count / 1000;
    return row(`Each of ${text} sleeping tasks, RSS, ${SDK_MEMORY.name}`, [each], 'KB', { decimals: 1 });
  });
}

/** Resolves to the id of one of them. */
async function addSleepers(url: string, count: number, total: number): Promise<string> {
  const [id = ''] = await inParallel(count, async () => {
    const task = await send(url, 'sleep', { returnImmediately: true });
    checkUnderWay(task);
    return task.id;
  });
  await untilAsleep(url, total);
  return id;
}

async function untilAsleep(url: string, total: number): Promise<void> {
  const deadline = Date.now() + PATIENCE_SECONDS * 1000;
  for (;;) {
    const asleep = await countTasks(url, 'TASK_STATE_WORKING');
    if (asleep === total) return;
    if (Date.now() > deadline) throw new Error(`${asleep} tasks are asleep, not ${total}.`);
    await delay(100);
  }
}
