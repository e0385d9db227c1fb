/** An agent that collects signals. It gives its callback's URL in a step, which lasts until the file "latch" exists. */
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { defineAgent } from 'baton-a2a';

export default defineAgent({
  name: 'subject',
  description: 'Collects signals until one says "end".',
  version: 1,
  async run(task) {
    await task.step('request', async () => {
      writeFileSync('url.tmp', task.callbackUrl('item'));
      renameSync('url.tmp', `url-${task.id}`);
      while (!existsSync('latch')) await delay(10);
    });
    const got: string[] = [];
    for (;;) {
      // The short timeout keeps firing among the signals.
      const signal = await task.receive('item', { timeout: 5 }).catch(() => task.receive('item'));
      if (signal.text === 'end') return { got, pid: process.pid };
      got.push(signal.text);
    }
  },
});
