/** The agent that served.test.ts operates. Each step adds a line to `effects` in the server's folder. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent } from 'baton-a2a';

const { VERSION = '1', BROKEN = '', ON_ERROR = 'fail' } = process.env;

const sleeper = defineAgent({ name: 'sleeper', description: 'Sleeps.', run: (task) => task.sleep('1h') });

export default defineAgent({
  name: 'refunds',
  description: 'Does the steps that its message names.',
  version: Number(VERSION),
  onError: ON_ERROR,
  async run(task) {
    const results = [];
    for (const name of task.text.split(' ')) {
      if (name === 'ask') results.push((await task.ask('Sure?')).text);
      else if (name === 'call') await task.call(sleeper, 'Sleep');
      else results.push(await task.step(name, (step) => work(task.id, name, step), { retry: { attempts: 1 } }));
    }
    return results.join(' ');
  },
});

/** The step `slow` lasts until the file `go` exists, and the step `flaky` fails until then. */
async function work(id, name, { idempotencyKey: key }) {
  appendFileSync('effects', `${JSON.stringify({ id, name, key })}\n`);
  while (name === 'slow' && !existsSync('go')) await delay(10);
  if (BROKEN === name || (name === 'flaky' && !existsSync('go'))) throw new Error(`A bug in ${name}.`);
  return name;
}
