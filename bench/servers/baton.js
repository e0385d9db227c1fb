/** The agent on the built package. Arguments: the store, `grpc` to serve that too, and more options as JSON. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { chunks, echo, IDENTITY, megabytes, readOrder, SLEEP_MILLISECONDS, ticks } from './work.js';

const agent = defineAgent({
  ...IDENTITY,
  async run(task) {
    const { verb, argument } = readOrder(task.text);
    if (verb === 'echo') return echo(argument);
    if (verb === 'stream') await task.stream('result', () => chunks(Number(argument)));
    else if (verb === 'flood') await task.stream('result', () => megabytes(Number(argument)));
    else if (verb === 'tick') await task.stream('result', () => ticks(Number(argument)));
    else await task.sleep(SLEEP_MILLISECONDS);
  },
});

const [db, grpc, options] = process.argv.slice(2);
const { url, grpcAddress, metricsUrl } = await serve({
  agents: [agent],
  port: 0,
  grpcPort: grpc ? 0 : undefined,
  db,
  ...JSON.parse(options),
});
announce({ url, grpcAddress, metricsUrl });
