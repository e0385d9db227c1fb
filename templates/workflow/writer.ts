import { defineAgent } from 'baton-a2a';

export default defineAgent({
  name: 'writer',
  description: 'Turns a text into a headline.',
  // Put model calls, requests and all other side effects in steps.
  run: (task) => task.step('write', () => task.text.replace(/(?<=^|\s)\p{Ll}/gu, (letter) => letter.toUpperCase())),
});
