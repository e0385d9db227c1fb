/**
 * An agent that waits for signals. `receive COUNT` gives its callback's URL as an artifact, reads that many signals and
 * takes a step. `sleep` does the same, but for a sleep in place of the URL and the signals. The option `name` renames it.
 */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { parseCommand, SLEEP_MILLISECONDS } from './work.js';

const [db, , json] = process.argv.slice(2);
const { name = 'receiving' } = JSON.parse(json);

const agent = defineAgent({
  name,
  description: 'Waits for signals.',
  async run(task) {
    const { verb, argument = 0 } = parseCommand(task.text);
    await task.artifact('url', verb === 'sleep' ? 'none' : task.callbackUrl('paid'));
    if (verb === 'sleep') await task.sleep(SLEEP_MILLISECONDS);
    const received = [];
    while (received.length < Number(argument)) received.push((await task.receive('paid')).data);
    // Every process on a machine reads the same monotonic clock.
    return { received, steppedAt: await task.step('next', () => String(process.hrtime.bigint())) };
  },
});

const { url } = await serve({ agents: [agent], port: 0, db });
announce({ url });
