/** The memory that sleeping tasks add to a server that already has as many, and so has grown its caches. */
import { setTimeout as delay } from 'node:timers/promises';
import { checkUnderWay } from '../checks.js';
import { call, send } from '../client.js';
import { BATON, SDK_MEMORY, type Contender, type Running } from '../contenders.js';
import { growthRows } from '../memory.js';
import { figure, inParallel, type Effort, type Row } from '../scenario.js';

const TASKS = 10_000;
const PATIENCE_SECONDS = 60;

export async function sleeping(effort: Effort): Promise<Row[]> {
  const rows = (contender: Contender): Promise<Row[]> =>
    growthRows(`${figure(TASKS)} more sleeping tasks`, contender, effort, async (server) => ({
      before: await addSleepers(server, TASKS),
      after: await addSleepers(server, 2 * TASKS),
    }));
  return [...(await rows(BATON)), ...(await rows(SDK_MEMORY))];
}

/** Reads the memory once the server lists `total` tasks as working. */
async function addSleepers(server: Running, total: number): Promise<NodeJS.MemoryUsage> {
  await inParallel(TASKS, async () => checkUnderWay(await send(server.url, 'sleep', { returnImmediately: true })));

  const deadline = Date.now() + PATIENCE_SECONDS * 1000;
  for (;;) {
    const filter = { status: 'TASK_STATE_WORKING', pageSize: 1 };
    const { totalSize } = await call<{ totalSize: number }>(server.url, 'ListTasks', filter);
    if (totalSize === total) return server.memory();
    if (Date.now() > deadline) throw new Error(`${totalSize} tasks are asleep, not ${total}.`);
    await delay(100);
  }
}
