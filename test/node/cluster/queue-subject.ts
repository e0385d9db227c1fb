/** The agent of per-context.test.ts. It notes each task's text in the file "trace", and waits if the text says so. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent } from 'baton-a2a';

export default defineAgent({
  name: 'queue',
  description: 'Takes turns.',
  perContext: 'queue',
  async run(task) {
    const [name, wait] = task.text.split(' ');
    await task.step('work', async () => {
      appendFileSync('trace', `${name}<`);
      do await delay(10);
      while (wait === 'blocks' && !existsSync('latch'));
      appendFileSync('trace', `${name}>`);
    });
    if (wait === 'sleeps') await task.sleep('1h');
  },
});
