import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as FirstClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as FirstTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { data, file, parts, TaskFailed } from 'baton-a2a';
import { onTestFinished } from 'vitest';
import { z } from 'zod';

const INFO = { name: 'test', version: '1' };

/** Each connects an official client. `onForm` gives it elicitation, and `transport` has its transport's options. */
export const CLIENTS = {
  async 'SDK 1'(url, { onForm, transport } = {}) {
    const client = new FirstClient(INFO, { capabilities: onForm ? { elicitation: {} } : {} });
    if (onForm) client.setRequestHandler(ElicitRequestSchema, ({ params }) => onForm(params));
    await client.connect(new FirstTransport(new URL(url), transport));
    return ready(client, (params, options) => client.callTool(params, undefined, options));
  },
  'SDK 2 on 2025-11-25': (url, options?) => secondClient(url, 'legacy', options),
  'SDK 2 on 2026-07-28': (url, options?) => secondClient(url, { pin: '2026-07-28' }, options),
};

async function secondClient(url, mode, { onForm, transport, extensions } = {}) {
  const capabilities = onForm ? { elicitation: { form: {} } } : {};
  const client = new Client(INFO, { capabilities, extensions, versionNegotiation: { mode } });
  if (onForm) client.setRequestHandler('elicitation/create', ({ params }) => onForm(params));
  await client.connect(new StreamableHTTPClientTransport(new URL(url), transport));
  return ready(client, (params, options) => client.callTool(params, options));
}

/** Lists the tools first, since a client checks results only against the schemas that it has seen. */
async function ready(client, callTool) {
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  return { client, tools, call: (name, args = {}, options?) => callTool({ name, arguments: args }, options) };
}

export const handleOf = (result) => result._meta['baton/task'];
export const textOf = (result) => result.content.map(({ text }) => text).join('\n');
export const accept = (answer) => ({ action: 'accept', content: { answer } });

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const forest = z.array(tree);

/** An agent with a skill of each kind. `slow` waits for `gate`. */
export function shop(gate?) {
  const skill = (id, run, fields?) => ({ id, description: `Does ${id}.`, run, ...fields });
  return {
    name: 'shop',
    skills: [
      skill('echo', async (task) => {
        await task.progress('Listening');
        await task.progress('Thinking');
        return `You said: ${task.text}`;
      }),
      skill(
        'total',
        async (task) => {
          await task.artifact('draft', { unchecked: true });
          return { total: task.input.price * task.input.count };
        },
        { input: z.object({ price: z.number(), count: z.int().default(1) }), output: z.object({ total: z.number() }) },
      ),
      skill('reverse', (task) => task.input.toReversed(), { input: forest, output: forest }),
      skill(
        'order',
        async (task) => `${(await task.ask('Which size?')).text} ${(await task.ask('Which colour?')).text}`,
        { output: z.string() },
      ),
      skill('slow', (task) => task.step('work', () => gate.then(() => ({ done: true }))), {
        output: z.object({ done: z.boolean() }),
      }),
      skill('files', () =>
        parts(
          data([1]),
          file({ bytes: Buffer.from([255, 254]), mediaType: 'image/png' }),
          file({ bytes: Buffer.from('a,b'), mediaType: 'text/csv', filename: 'the rows.csv' }),
          file({ bytes: Buffer.from([255]), mediaType: 'application/pdf' }),
          file({ url: 'https://example.com/a.pdf', filename: 'a.pdf' }),
        ),
      ),
      skill('fail', () => Promise.reject(new TaskFailed('Out of stock.'))),
      skill('sign-in', (task) => task.ask('Your token?', { auth: true })),
      skill('refund', () => 'Refunded.', { scopes: ['refunds'] }),
    ],
  };
}
