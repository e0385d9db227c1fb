/** An agent that calls another many times at once. Its message is the address and the count. The argument is the store. */
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { IDENTITY } from './work.js';

const agent = defineAgent({
  ...IDENTITY,
  async run(task) {
    const [url = '', count] = task.text.split(' ');
    await Promise.all(Array.from({ length: Number(count) }, () => task.call(url, 'go')));
  },
});

const { url } = await serve({ agents: [agent], port: 0, db: process.argv[2] });
announce({ url });
