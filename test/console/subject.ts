/** The agent that browser-operations.ts serves in a process of its own, so that it can be killed. */
import { defineAgent } from 'baton-a2a';

export default defineAgent({
  name: 'refunds',
  description: 'Counts down, or is stuck in the second attempt of a step.',
  async run(task) {
    while (task.text === 'count') await task.sleep('4s');
    const charge = ({ attempt }) => (attempt === 1 ? Promise.reject(new Error('Closed.')) : new Promise(() => {}));
    await task.step('charge', charge, { retry: { attempts: 2, delay: 1 } });
  },
});
