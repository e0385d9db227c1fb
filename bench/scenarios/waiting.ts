/** The memory of a server whose tasks wait for a signal, beside that of one whose tasks sleep. */
import { checkInProgress } from '../checks.js';
import { send, untilCount } from '../client.js';
import { ratioRow, row, scaledCount } from '../rows.js';
import { inParallel, type BenchOptions, type Row } from '../scenario.js';
import { withServer } from '../server-processes.js';
import { RECEIVING } from './signals.js';

const TASKS = 100_000;
/** Two runs of the same work differ by a few percent. */
const SAME_MEMORY = { atMost: 1.05 };

export async function waiting(benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(TASKS, benchOptions);
  const [asleep, receiving] = [await megabytesWith(count, 'sleep'), await megabytesWith(count, 'receive 1')];
  return [
    row(`${text} tasks that wait for a signal, whole RSS after collection`, [receiving], 'MB'),
    ratioRow('That RSS against as many sleeping tasks', [receiving], [asleep], SAME_MEMORY),
  ];
}

function megabytesWith(count: number, command: string): Promise<number> {
  return withServer(RECEIVING, async (server) => {
    await inParallel(count, async () => checkInProgress(await send(server.url, command, { returnImmediately: true })));
    await untilCount(server.url, 'TASK_STATE_WORKING', count);
    return (await server.rss('after collection')) / 1e6;
  });
}
