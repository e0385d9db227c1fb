import { expect, test } from 'vitest';
import { STDIO } from '../mcp/harness.js';
import { inMemory } from '../support/agents.js';
import { agentFile, load } from './harness.js';

const flow = (worker) => `name: flow
workers: [${JSON.stringify({ name: 'in/out "1"', capabilities: ['work'], ...worker })}]
steps: [{ capability: work }]`;

test("a worker's concurrency counts the calls of all tasks", async () => {
  const files = { 'slow.ts': agentFile('slow', "(task) => task.sleep('10m').then(() => 'done')") };
  const agent = inMemory(await load(flow({ agent: 'slow.ts', limit: { concurrency: 2 } }), files));
  const tasks = [await agent.start('a'), await agent.start('b'), await agent.start('c')];
  await tasks[0].after('15m');
  const states = await Promise.all(tasks.map(async (task) => (await task.after(0)).state));
  expect(states).toEqual(['completed', 'completed', 'working']);
  expect((await tasks[2].after('10m')).text).toBe('done');
});

test("a tool's rate holds back the next task, whose timeout has not begun", async () => {
  const agent = inMemory(
    await load(flow({ mcp: { ...STDIO, tool: 'shout' }, limit: { rate: { count: 1, per: '1d' } } })),
  );
  const start = agent.now();
  expect((await agent.send('a')).state).toBe('completed');
  expect((await agent.send('b')).state).toBe('completed');
  expect(Math.round((agent.now() - start) / 3_600_000)).toBe(24);
});

test('a name that is too long for a limit is a mistake', async () => {
  const worker = { name: 'w'.repeat(200), a2a: { endpoint: 'http://w.invalid' }, limit: { concurrency: 1 } };
  await expect(load(flow(worker))).rejects.toThrow(
    'flow.yaml:2: with "limit", the names of the workflow and the worker',
  );
});
