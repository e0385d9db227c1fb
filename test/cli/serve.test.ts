import { exec } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { Caller } from '../../src/cli/demo/caller.js';
import { CLOCKWORK, test, type Served } from '../support/process.js';

const agentFile = (fields: string) =>
  `import { defineAgent, TaskRejected } from 'baton-a2a';\nexport default defineAgent({ description: 'd', ${fields} });\n`;

const send = async ({ url }: Served, text: string) => (await Caller.connect(url)).send(text);

/** Runs each request that the server printed, as a user who pasted it would. */
async function tryRequests(server: Served) {
  await server.printed(/-d '.*\n\n$/);
  const commands = server.stdout.match(/curl .*\n.*/g) ?? [];
  const outputs = await Promise.all(commands.map((command) => promisify(exec)(command)));
  return outputs.map(({ stdout }) => (JSON.parse(stdout) as { result: unknown }).result);
}

test('init writes an agent that serves, and the printed request works', async ({ workspace }) => {
  const { code, stdout } = await workspace.run(['init']);
  expect(code).toBe(0);
  expect(stdout).toContain('baton serve agent.ts');

  const server = await workspace.serve(['agent.ts']);
  expect(server.stdout).toMatch(/^Baton is serving at http:\/\/127\.0\.0\.1:\d+\n/);
  expect(await tryRequests(server)).toMatchObject([{ task: { artifacts: [{ parts: [{ text: 'Words: 5' }] }] } }]);
  expect(existsSync(workspace.path('.baton/baton.db'))).toBe(true);
  expect(await server.kill('SIGINT')).toEqual({ code: 0, signal: null });
});

test('init never overwrites', async ({ workspace }) => {
  workspace.write('agent.ts', 'mine');
  const { code, stderr } = await workspace.run(['init']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: agent\.ts already exists.*\n$/);
  expect(readFileSync(workspace.path('agent.ts'), 'utf8')).toBe('mine');
});

test('each agent gets a card and a request that work, whatever its examples hold', async ({ workspace }) => {
  const example = `it's "$HOME" \`id\` \\ é\n`;
  const echo = `{ id: 'echo', description: 'd', examples: [${JSON.stringify(example)}], run: (task) => task.text }`;
  const schema = `{ '~standard': { validate: (value) => ({ value }) } }`;
  const double = `{ id: 'double', description: 'd', examples: ['{"n":2}'], input: ${schema}, run: (task) => task.input.n * 2 }`;
  workspace.write('a.js', agentFile(`name: 'Écho one', skills: [{ id: 'x', description: 'd', run() {} }, ${echo}]`));
  workspace.write('my agents/b.mjs', agentFile(`name: 'doubler', skills: [${double}]`));
  const server = await workspace.serve(['a.js', 'my agents/b.mjs', CLOCKWORK]);

  expect(await tryRequests(server)).toMatchObject([
    { task: { artifacts: [{ parts: [{ text: example }] }] } },
    { task: { artifacts: [{ parts: [{ data: 4 }] }] } },
    { message: { parts: [{ text: expect.stringContaining('The current time is') as string }] } },
  ]);
  const cards = (server.stdout.match(/(?<=Card +)http\S+/g) ?? []).map(async (url) => (await fetch(url)).json());
  expect(await Promise.all(cards)).toMatchObject([{ name: 'Écho one' }, { name: 'doubler' }, { name: 'clockwork' }]);
});

test.for(['AGENT.TS', 'agent.js', 'agent.mjs'])(
  "%s gets the server's own Baton, though another is installed beside it",
  async (name, { workspace }) => {
    workspace.write('package.json', '{ "type": "module" }');
    workspace.write('node_modules/baton-a2a/package.json', '{ "type": "module", "exports": "./index.js" }');
    workspace.write(
      'node_modules/baton-a2a/index.js',
      'export const defineAgent = (agent) => agent; export class TaskRejected extends Error {}',
    );
    // As Windows saves it, and with a top-level await.
    const source = agentFile(`name: await 'a', run() { throw new TaskRejected('No.'); }`);
    workspace.write(name, `\uFEFF${source.replaceAll('\n', '\r\n')}`);

    expect(await send(await workspace.serve([name]), 'Hi')).toMatchObject({ status: { state: 'TASK_STATE_REJECTED' } });
  },
);

test("an agent's error is in the log with its stack, and not in the answer", async ({ workspace }) => {
  workspace.write('agent.ts', agentFile(`name: 'a', run() {\nthrow new Error('A secret cause'); }`));
  const server = await workspace.serve(['agent.ts']);

  const task = await send(server, 'Hi');
  expect(task).toMatchObject({ status: { state: 'TASK_STATE_FAILED' } });
  expect(JSON.stringify(task)).not.toContain('secret');
  await expect.poll(() => server.stderr).toMatch(/A secret cause.*agent\.ts:3:/);
});

test('a rejection that nothing awaits is logged, and the server carries on', async ({ workspace }) => {
  workspace.write('agent.ts', agentFile(`name: 'a', run() { Promise.reject(new Error('Forgotten')); }`));
  const server = await workspace.serve(['agent.ts']);

  await send(server, 'Hi');
  await expect.poll(() => server.stderr).toMatch(/Forgotten.*agent\.ts:2:/);
  expect(await send(server, 'Again')).toMatchObject({ status: { state: 'TASK_STATE_COMPLETED' } });
});

test('a variable stands in for a flag, and a flag wins', async ({ workspace }) => {
  const { url } = await workspace.serve([CLOCKWORK, '--port', '0'], { BATON_PORT: '1', BATON_DB: 'data/mine.db' });
  expect(new URL(url).port).not.toBe('1');
  expect(existsSync(workspace.path('data/mine.db'))).toBe(true);
});

test('a port in use, a damaged store and a name used twice are one-line errors', async ({ workspace }) => {
  const { port } = new URL((await workspace.serve([CLOCKWORK])).url);
  workspace.write('notes.db', 'These are my notes, and no database. '.repeat(50));

  for (const [args, named] of [
    [['--port', port], port],
    [['--db', 'notes.db'], 'notes.db'],
    [[CLOCKWORK], 'clockwork'],
  ] as const) {
    const { code, stdout, stderr } = await workspace.run(['serve', CLOCKWORK, ...args], { BATON_PORT: '0' });
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toMatch(/^error: .+\n$/);
    expect(stderr).toContain(named);
  }
});
