/** The memory of a server whose tasks wait for a signal or a limit, beside that of one whose tasks sleep. */
import { checkInProgress } from '../checks.js';
import { send, untilCount } from '../client.js';
import { ratioRow, row, scaledCount } from '../rows.js';
import { inParallel, type BenchOptions, type Row } from '../scenario.js';
import { withServer, type ServerConfig } from '../server-processes.js';
import { LIMITED } from './limits.js';
import { RECEIVING } from './signals.js';

const TASKS = 100_000;
/** Two runs of the same work differ by a few percent. */
const SAME_MEMORY = { atMost: 1.05 };

export async function waiting(benchOptions: BenchOptions): Promise<Row[]> {
  const { count, text } = scaledCount(TASKS, benchOptions);
  async function compare(what: string, config: ServerConfig, command: string): Promise<Row[]> {
    const [asleep, waiting] = [
      await megabytesWith(config, count, 'sleep'),
      await megabytesWith(config, count, command),
    ];
    return [
      row(`${text} tasks that wait for ${what}, whole RSS after collection`, [waiting], 'MB'),
      ratioRow('That RSS against as many sleeping tasks', [waiting], [asleep], SAME_MEMORY),
    ];
  }
  return [...(await compare('a signal', RECEIVING, 'receive 1')), ...(await compare('a limit', LIMITED, 'wait'))];
}

function megabytesWith(config: ServerConfig, count: number, command: string): Promise<number> {
  return withServer(config, async (server) => {
    await inParallel(count, async () => checkInProgress(await send(server.url, command, { returnImmediately: true })));
    await untilCount(server.url, 'TASK_STATE_WORKING', count);
    return (await server.rss('after collection')) / 1e6;
  });
}
