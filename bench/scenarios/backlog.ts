/** The memory that tasks owed to a dead receiver add to a server that already has as many. */
import { checkStored } from '../checks.js';
import { send } from '../client.js';
import { BATON, withServer } from '../contenders.js';
import { growthRow } from '../memory.js';
import { Receiver } from '../receiver.js';
import { sized } from '../rows.js';
import { inParallel, type Effort, type Row } from '../scenario.js';

const TASKS = 10_000;
const CHUNKS = 1;

export function backlog(effort: Effort): Promise<Row[]> {
  const { count, text } = sized(TASKS, effort);
  return withServer(BATON, (server) =>
    Receiver.during(async (receiver) => {
      const addTasks = async (): Promise<number> => {
        const addTask = async (): Promise<void> =>
          checkStored(await send(server.url, `stream ${CHUNKS}`, receiver.configuration), CHUNKS);
        await inParallel(count, addTask);
        return server.rss('after collection');
      };
      receiver.dead = true;
      const growth = growthRow(`${text} more tasks for a dead webhook`, await addTasks(), await addTasks());
      // Forgetting the backlog would save memory too.
      receiver.dead = false;
      await receiver.received(2 * count, CHUNKS);
      return [growth];
    }),
  );
}
