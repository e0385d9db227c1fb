/** The agent whose tasks `baton check --replay` checks. With RENAMED set, its last step has another name. */
import { defineAgent } from 'baton-a2a';

const STEPS = ['look up', 'score', 'reserve', 'notify', process.env.RENAMED ? 'bill' : 'charge'];

export default defineAgent({
  name: 'refunds',
  description: 'Takes five steps, and asks.',
  version: process.env.RENAMED ? 2 : 1,
  async run(task) {
    for (const name of STEPS) await task.step(name, () => ({ order: task.id, note: 'x'.repeat(200) }));
    await task.ask('Approve?');
  },
});
