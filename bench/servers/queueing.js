/** An agent whose tasks take turns in their contexts. It sleeps on `sleep`, and otherwise echoes. The argument is the store. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { echo, IDENTITY, parseCommand, SLEEP_MILLISECONDS } from './work.js';

const agent = defineAgent({
  ...IDENTITY,
  perContext: 'queue',
  run(task) {
    const { verb, argument } = parseCommand(task.text);
    return verb === 'sleep' ? task.sleep(SLEEP_MILLISECONDS) : echo(argument);
  },
});

const { url } = await serve({ agents: [agent], port: 0, db: process.argv[2] });
announce({ url });
