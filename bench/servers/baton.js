/** The agent on the built package, with default settings. Arguments: the SQLite file, and `grpc` to serve that too. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { chunks, echo, IDENTITY, megabytes, readOrder, SLEEP_MILLISECONDS } from './work.js';

const agent = defineAgent({
  ...IDENTITY,
  async run(task) {
    const { verb, argument } = readOrder(task.text);
    if (verb === 'echo') return echo(argument);
    if (verb === 'stream') await task.stream('result', () => chunks(Number(argument)));
    else if (verb === 'flood') await task.stream('result', () => megabytes(Number(argument)));
    else await task.sleep(SLEEP_MILLISECONDS);
  },
});

const [db, grpc] = process.argv.slice(2);
const { url, grpcAddress } = await serve({ agents: [agent], port: 0, grpcPort: grpc ? 0 : undefined, db });
announce({ url, grpcAddress });
