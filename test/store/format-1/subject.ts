/** The agent whose tasks are in the fixtures. Each step adds a line to the file `trace`, so a repeat shows. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent, TaskFailed, TaskRejected } from 'baton-a2a';

export default defineAgent({
  name: 'subject',
  description: 'Does what the first word of its message says, between two steps.',
  async run(task) {
    const [name, url] = task.text.split(' ');
    const step = (stepName, { held = false } = {}) =>
      task.step(stepName, async () => {
        appendFileSync('trace', `${name}/${stepName}\n`);
        while (held && !existsSync('latch')) await delay(10);
        return stepName;
      });

    const results = [await step('before')];
    if (name === 'failed') throw new TaskFailed('Declined \0 \ud800.', { code: 'card_declined' });
    if (name === 'rejected') throw new TaskRejected('Not ours.', { code: 'out_of_scope' });
    if (name === 'threw') throw Object.assign(new Error('A bug.'), { stack: 'Error: A bug.' });
    if (name === 'asking') results.push((await task.ask('Well?')).text);
    if (name === 'sleeping') await task.sleep('10s');
    if (name === 'hibernating') await task.sleep('30d');
    if (name === 'calling') results.push((await task.call(url, 'called')).text);
    if (name === 'midStep' || name === 'called') results.push(await step('middle', { held: true }));
    return [...results, await step('after')].join(' ');
  },
});
