import { expect } from 'vitest';
import { agentOf, serving } from '../support/agents.js';
import { test } from '../support/process.js';
import { modelStep } from '../support/tokens.js';

const counters = async ({ metricsUrl }) => (await (await fetch(metricsUrl)).text()).match(/^baton_model_tokens.*/gm);

test('tokens are shown for each call, task and run, and a retry pays only for its own', async ({ workspace }) => {
  let broken = true;
  const child = agentOf({ name: 'child', run: (task) => modelStep(task, 'small\u001b[2J', 7, 3) });
  const run = async (task) => {
    await modelStep(task, 'large', 1000, 20);
    await task.call(child, 'Go');
    await task.step('flaky', () => (broken ? Promise.reject(new Error('Down')) : 1));
    await modelStep(task, 'large', 200, 5);
  };
  const server = await serving(run, { metrics: { port: 0 } });
  const admin = async (path, init?) => (await fetch(`${server.url}/admin/v1/tasks/${path}`, init)).json();
  const { id } = (await server.send('Go')).task;
  broken = false;
  const retry = await admin(`${id}/retry`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '{}',
  });
  await expect.poll(() => server.stateOf(retry.id)).toBe('TASK_STATE_COMPLETED');

  const shown = await admin(retry.id);
  const own = { calls: 1, inputTokens: 200, outputTokens: 5 };
  expect(shown.usage).toEqual({ ...own, models: [{ model: 'large', ...own }] });
  expect(shown.runUsage).toMatchObject({ calls: 3, inputTokens: 1207, outputTokens: 28 });
  expect(shown.operations.filter(({ usage }) => usage)).toMatchObject([
    { key: 'step:model#2', usage: { model: 'large', inputTokens: 200, outputTokens: 5 } },
  ]);
  expect((await counters(server)).slice(0, 2)).toEqual([
    'baton_model_tokens_total{agent="subject",model="large",direction="input"} 1200',
    'baton_model_tokens_total{agent="subject",model="large",direction="output"} 25',
  ]);

  const baton = async (...args) => (await workspace.run([...args, '--db', server.db])).stdout;
  const [text, jsonl, show] = await Promise.all([
    baton('log', id),
    baton('log', id, '-o', 'jsonl'),
    baton('admin', 'show', id),
  ]);
  const sum = '1,207 tokens in, 28 out, over 3 calls (large: 1,200 tokens in, 25 out; small';
  expect(text).toMatch(/step model took .*, 1,000 tokens in, 20 out \(large\)/);
  expect(text).toContain(' usage 200 tokens in, 5 out, over 1 call (large)');
  expect(text.trimEnd().split('\n').at(-1)).toContain(`run-usage ${sum}`);
  expect(show).toMatch(/Usage: +1,000 tokens in, 20 out, over 1 call \(large\)/);
  expect(show).toMatch(/step:model#1 +done +1,000 tokens in, 20 out \(large\)/);
  expect(show).toContain(sum);
  expect(text + show).not.toContain('\u001b');

  const lines = jsonl
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const bodies = (type) => lines.filter((line) => line.type === type).map(({ body }) => body);
  expect(lines.flatMap(({ body }) => body.usage?.input_tokens ?? [])).toEqual([1000, 7, 200]);
  expect(bodies('usage').map((body) => body.input_tokens)).toEqual([7, 1000, 200]);
  expect(bodies('run-usage')).toMatchObject([{ calls: 3, input_tokens: 1207, output_tokens: 28 }]);
});

test('a caller who names the model cannot make labels without end', async () => {
  const run = (task) => Promise.all(task.data.map((model) => modelStep(task, model, 1, -1)));
  const server = await serving(run, { metrics: { port: 0 } });
  await server.client('subject').send(Array.from({ length: 25 }, (_, index) => `model-${index}`));
  const lines = await counters(server);
  expect(lines).toHaveLength(21);
  expect(lines.at(-1)).toBe('baton_model_tokens_total{agent="subject",model="other",direction="input"} 5');
});
