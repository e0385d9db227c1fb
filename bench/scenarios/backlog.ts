/** The memory that tasks owed to a dead receiver add to a server that already has as many. */
import { checkStored } from '../checks.js';
import { send } from '../client.js';
import { BATON } from '../contenders.js';
import { growthRows } from '../memory.js';
import { Receiver } from '../receiver.js';
import { figure, inParallel, type Effort, type Row } from '../scenario.js';

const TASKS = 10_000;
const CHUNKS = 1;

export function backlog(effort: Effort): Promise<Row[]> {
  return growthRows(`${figure(TASKS)} more tasks for a dead webhook`, BATON, effort, (server) =>
    Receiver.during(async (receiver) => {
      const addTasks = async (): Promise<NodeJS.MemoryUsage> => {
        const addTask = async (): Promise<void> =>
          checkStored(await send(server.url, `stream ${CHUNKS}`, receiver.configuration), CHUNKS);
        await inParallel(TASKS, addTask);
        return server.memory();
      };
      receiver.dead = true;
      const readings = { before: await addTasks(), after: await addTasks() };
      // Forgetting the backlog would save memory too.
      receiver.dead = false;
      await receiver.received(2 * TASKS, CHUNKS);
      return readings;
    }),
  );
}
