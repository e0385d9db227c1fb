/** The agent on the built package, with default settings. Argument: the SQLite file. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { chunks, echo, IDENTITY, readOrder, SLEEP_MILLISECONDS } from './work.js';

const agent = defineAgent({
  ...IDENTITY,
  async run(task) {
    const { verb, argument } = readOrder(task.text);
    if (verb === 'echo') return echo(argument);
    if (verb === 'stream') await task.stream('result', () => chunks(Number(argument)));
    else await task.sleep(SLEEP_MILLISECONDS);
  },
});

const { url } = await serve({ agents: [agent], port: 0, db: process.argv[2] });
announce(url);
