import { defineAgent, TaskFailed, TaskRejected } from 'baton-a2a';
import { toolLoop } from 'baton-a2a/ai';
import { model } from './model.js';
import { tools } from './tools.js';

const SYSTEM = `You are the analyst of a small bakery. Look the facts up in its notes, then write a brief of under 150
words. Name the notes that you relied on. If they do not answer the question, say so.`;

export default defineAgent({
  name: 'analyst',
  description: "Writes a short brief on a question, from a bakery's notes.",
  version: 1,
  onError: 'pause',

  async run(task) {
    if (!task.text.trim()) throw new TaskRejected('Send a question, as text.');
    const { text } = await toolLoop(task, { model, system: SYSTEM, tools, maxRounds: 6 });
    if (!text.trim()) throw new TaskFailed('The model wrote no brief.', { code: 'no_brief' });
  },
});
