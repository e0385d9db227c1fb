// Stands in for your own agent. It keeps its tasks in memory, so a restart loses them.
import { defineAgent, serve } from 'baton-a2a';

const agent = defineAgent({
  name: 'shouter',
  description: 'Repeats a message in capitals, after a moment.',
  async run(task) {
    await task.progress('Taking a breath');
    await task.sleep('1s');
    return task.text.toUpperCase();
  },
});

const server = await serve({ agents: [agent], port: Number(process.argv[2] ?? 8000), db: ':memory:' });
console.log(`The stand-in is serving at ${server.url}`);
