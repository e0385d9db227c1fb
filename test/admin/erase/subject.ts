/** The agent of erase.test.ts. Its message is a verb, a text, and for `call` the URL of the agent to call. */
import { defineAgent, defineLimit } from 'baton-a2a';

const daily = defineLimit('daily', { rate: { count: 1000, per: '1d' } });
const echo = defineAgent({ name: 'echo', description: 'Echoes.', run: (task) => task.text });

export default defineAgent({
  name: 'support',
  description: 'Copies its message wherever it can.',
  followUps: true,
  async run(task) {
    const [verb, text, url] = task.text.split(' ');
    await task.tag({ order: `tag-${text}` });
    await task.conversation();
    await task.step('copy', () => text.repeat(500), { limit: daily.for(task.caller.id) });
    await task.step('save', ({ save }) => save(Buffer.from(`bytes-of-${text}`), { filename: `name-of-${text}` }));
    await task.call(echo, text);
    if (verb === 'call') await task.call(url, 'sleep there');
    if (verb === 'ask') await task.ask('Well?').then(() => task.followUps());
    if (verb === 'sleep') await task.sleep('1h');
    if (verb === 'fail') throw new Error(text);
    return text;
  },
});
