import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';
import { serving } from '../support/agents.js';
import { program, requires } from '../support/requires.js';
import { jsonLines, test } from './harness.js';

const agent = (body, name = 'subject') => `
import { appendFileSync, existsSync } from 'node:fs';
import { defineAgent, TaskFailed } from 'baton-a2a';
export default defineAgent({ name: '${name}', description: 'Under test.', async run(task) { ${body} } });`;

const PAINTER = agent(`return 'Painted ' + (await task.ask('Which colour?')).text;`);
const flow = (capability) => `name: flow
workers:
  - { name: painter, capabilities: [paint], agent: ./agent.ts }
steps:
  - { id: one, capability: ${capability} }
`;
const idIn = (stderr) => /^Running task (\S+)/m.exec(stderr)[1];

test("with no terminal a worker's question ends the run, and the printed command answers it", async ({
  baton,
  workspace,
}) => {
  workspace.write('agent.ts', PAINTER);
  workspace.write('my flow.yaml', flow('paint'));
  const db = ['--db', 'my store.db'];
  const asked = await baton.run(['run', 'my flow.yaml', '--data', '{"wall":1}', ...db]);
  expect(asked).toMatchObject({ code: 1, stdout: expect.stringContaining('Which colour?') });

  const command = /^ {2}(baton run .*)/m.exec(asked.stderr)[1].replace('YOUR ANSWER', 'red');
  const stale = await baton.shell(command.replace('--in-reply-to ', '--in-reply-to older-'));
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining('no longer open') });
  const answered = await baton.shell(command);
  expect(answered).toMatchObject({ code: 0, stdout: expect.stringContaining('Painted red') });

  const id = idIn(asked.stderr);
  const lines = jsonLines((await baton.run(['log', id, '-o', 'jsonl', ...db])).stdout);
  expect(lines.filter(({ type }) => type === 'task_submit').map((line) => [line.recipient, line.body.payload])).toEqual(
    [
      ['flow', { wall: 1 }],
      ['painter', { wall: 1 }],
      ['flow', 'red'],
      ['painter', 'red'],
    ],
  );
  expect((await baton.run(['log', id, '-o', 'mermaid', ...db])).stdout).toContain('p2->>p3: submit paint');

  for (const [args, complaint] of [
    [['run', 'my flow.yaml', '--resume', id, '--text', 'blue'], 'is completed, and asks nothing'],
    [['run', 'agent.ts', '--resume', id], 'belongs to "flow"'],
    [['run', 'agent.ts', '--resume', 'nope'], 'no task "nope"'],
    [['log', 'nope'], 'no task or run "nope"'],
  ]) {
    expect(await baton.run([...args, ...db])).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(complaint),
    });
  }
});

test.for([
  ['SIGINT', 130],
  ['SIGKILL', null],
])('after %s the task resumes, and no finished step runs again', async ([signal, code], { baton, workspace }) => {
  const body = `await task.step('once', () => appendFileSync('steps', 'x'));
    await task.progress('Waiting');
    while (!(await task.step('look', () => existsSync('go')))) await task.sleep(50);
    console.log('Noise');
    return task.text;`;
  workspace.write('agent.ts', agent(body));
  const first = baton.start(['run', 'agent.ts', 'two', 'words']);
  await first.shows('Waiting');
  first.child.kill(signal);
  expect((await first.ended).code).toBe(code);

  workspace.write('go', '');
  const id = idIn(first.stderr);
  const task = await baton.json(['run', 'agent.ts', '--resume', id]);
  expect(task).toMatchObject({ id, artifacts: [{ parts: [{ text: 'two words' }] }] });
  expect(readFileSync(workspace.path('steps'), 'utf8')).toBe('x');
  expect((await baton.run(['log', id])).stdout.includes('recovered')).toBe(signal === 'SIGKILL');
});

test('a question whose time ran out meanwhile is not asked again', async ({ baton, workspace }) => {
  workspace.write('agent.ts', agent(`return task.ask('Sure?', { timeout: 1000 }).catch(() => 'Too late');`));
  const id = idIn((await baton.run(['run', 'agent.ts'])).stderr);
  const store = await openStore(workspace.path('.baton/baton.db'));
  const [{ entry }] = await store.read(id, { types: ['question'] });
  await store.close();
  await expect.poll(() => Date.now()).toBeGreaterThan(entry.until);
  expect((await baton.json(['run', 'agent.ts', '--resume', id])).artifacts[0].parts).toEqual([{ text: 'Too late' }]);
});

test("it delivers its own cancels before it exits, and leaves other runs' work alone", async ({ baton, workspace }) => {
  let remoteId;
  const remote = await serving(async (task) => {
    remoteId = task.id;
    await task.ask('Well?');
  });
  const store = await openStore(workspace.path('.baton/baton.db'));
  const cancel = { kind: 'cancel', id: 'c', receiver: 'local', target: { taskId: 'gone' }, due: true };
  const queued = (await store.create(newTask({ agent: 'subject', outbox: [{ put: cancel }] }))).task;
  const overdue = (await store.create(newTask({ agent: 'subject', deadline: 1 }))).task;

  const body = `await task.call('${remote.url}', 'x', { onQuestion() { throw new TaskFailed('Changed my mind.'); } });`;
  workspace.write('agent.ts', agent(body));
  expect(await baton.run(['run', 'agent.ts'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('State: failed'),
  });
  expect(await remote.stateOf(remoteId)).toBe('TASK_STATE_CANCELED');
  expect([await store.get(queued.id), await store.get(overdue.id)]).toEqual([queued, overdue]);
  expect(await store.outbox.of(queued.id, 'cancel')).toHaveLength(1);
  await store.close();
});

test("the timeline has attempts, sleeps and the cause, and a caller's text stays in its row", async ({
  baton,
  workspace,
}) => {
  const body = `await task.sleep(1);
    await task.step('fetch', () => { throw new Error(task.text); }, { retry: { attempts: 2, delay: 1 } });`;
  workspace.write('agent.ts', agent(body));
  const { stderr } = await baton.run(['run', 'agent.ts', '--text', 'down\n9.000s forged\u001b[2J']);
  const { stdout } = await baton.run(['log', idIn(stderr)]);
  const rows = stdout.match(/^\d\.\d+s .*/gm).map((row) => row.split(/ {2,}/)[2].split(' ')[0]);
  expect(rows).toEqual(['submit', 'ack', 'sleep', 'attempt', 'step', 'cause', 'failed']);
  expect(stdout).toMatch(/\| +at .*agent\.ts/);
  expect(stdout).not.toContain('\u001b');
});

test('log and --resume make no store', async ({ baton, workspace }) => {
  workspace.write('agent.ts', PAINTER);
  for (const args of [
    ['log', 'x'],
    ['run', 'agent.ts', '--resume', 'x'],
  ]) {
    expect(await baton.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('There is no store') });
  }
  expect(existsSync(workspace.path('.baton'))).toBe(false);
});

test('check reports on every file, and exits 1 for a mistake', async ({ baton, workspace }) => {
  workspace.write('agent.ts', `setInterval(() => {}, 1000);${PAINTER}`);
  workspace.write('good.yaml', flow('paint'));
  workspace.write('bad.yaml', flow('piant'));
  expect(await baton.run(['check', 'good.yaml'])).toEqual({ code: 0, stdout: 'good.yaml: ok\n', stderr: '' });
  expect(await baton.run(['check', 'bad.yaml', 'agent.ts'])).toEqual({
    code: 1,
    stdout: 'agent.ts: ok\n',
    stderr: expect.stringMatching(/^bad\.yaml:5: .*"paint"/),
  });
});

requires(program('script', 'install util-linux'))('at a terminal', () => {
  test.for([
    ['red\r', 0, 'Painted red'],
    ['\u0004', 1, '--resume'],
  ])('a question takes the keys %j', async ([keys, code, shown], { baton, workspace }) => {
    workspace.write('agent.ts', PAINTER);
    const terminal = baton.terminal('baton run agent.ts');
    await terminal.shows(/Which colour\?[^]*> /);
    terminal.type(keys);
    expect(await terminal.ended).toMatchObject({ code, stdout: expect.stringContaining(shown) });
  });
});
