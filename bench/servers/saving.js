/** An agent that echoes, or saves a file of some megabytes. Arguments: the store, nothing, and more options as JSON. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { echo, IDENTITY, noise, parseCommand } from './work.js';

const [db, , json] = process.argv.slice(2);

const agent = defineAgent({
  ...IDENTITY,
  run(task) {
    const { verb, argument } = parseCommand(task.text);
    return verb === 'echo' ? echo(argument) : task.step('save', ({ save }) => save(noise(Number(argument))));
  },
});

const { url } = await serve({ agents: [agent], port: 0, db, ...JSON.parse(json) });
announce({ url });
