/**
 * An agent that spends 20 s in a step, until a message `finish` cuts all steps short. A `note` takes no step. A `recall`
 * keeps its conversation through the step, and answers with the size of the notes in it. The argument is the store.
 */
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, serve } from 'baton-a2a';
import { announce } from './announce.js';
import { IDENTITY } from './work.js';

const STEP_MILLISECONDS = 20_000;
const finishing = new AbortController();
setMaxListeners(0, finishing.signal);

const agent = defineAgent({
  ...IDENTITY,
  async run(task) {
    if (task.text === 'finish') finishing.abort();
    const turns = task.text === 'recall' ? await task.conversation({ limit: 1000 }) : [];
    if (task.text.startsWith('note')) return;
    await task.step('hold', () => delay(STEP_MILLISECONDS, null, finishing).catch(() => null));
    return turns.reduce((sum, { text }) => sum + (text.startsWith('note') ? text.length : 0), 0);
  },
});

const { url } = await serve({ agents: [agent], port: 0, db: process.argv[2] });
announce({ url });
