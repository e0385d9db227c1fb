import { existsSync, readFileSync } from 'node:fs';
import { loadAgent, serve } from 'baton-a2a';
import { describe, expect, onTestFinished } from 'vitest';
import { Report } from '../../src/cli/check-replay/report.js';
import { openStore } from '../../src/store/index.js';
import { contents, onBothFixtures, SUBJECT } from '../store/format-1/fixtures.js';
import { recordingLogger } from '../support/agents.js';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { ROOT, test } from '../support/process.js';
import { requires } from '../support/requires.js';
import { call, userMessage } from '../support/rpc.js';

const WORKFLOW = `name: flow
description: Refunds through a worker.
workers:
  - { name: worker, capabilities: [refund], agent: worker.js }
steps:
  - { id: refund, capability: refund, input: '{% input.text %}' }
`;

/** The file of an agent that takes a step and asks. By default, a step that runs leaves the file `ran`. */
function agentFile({
  name = 'refunds',
  version = 1,
  step = "'charge'",
  before = '',
  body = "writeFileSync('ran', '')",
}) {
  return `import { writeFileSync } from 'node:fs';
    export default { name: '${name}', description: 'Refunds.', version: ${version}, async run(task) {
      ${before};
      await task.step(${step}, () => ${body});
      if (task.text !== 'finish') await task.ask('Sure?');
      await task.step('pay', () => ${body});
    } };`;
}

/** Serves a file in this process, and sends it a task for each text. */
async function serveTasks(workspace, file, texts, db = workspace.path('.baton/baton.db')) {
  const agents = [await loadAgent(workspace.path(file))];
  const server = await serve({ agents, db, port: 0, logger: recordingLogger(), shutdownGrace: 0 });
  onTestFinished(() => server.close());
  const ids = [];
  for (const text of texts) ids.push((await call(server.url, 'SendMessage', { message: userMessage(text) })).task.id);
  return { ids, db, server };
}

function withTasks(workspace, texts, fields = {}, db?) {
  workspace.write('served.js', agentFile({ body: '1', ...fields }));
  return serveTasks(workspace, 'served.js', texts, db);
}

function check(workspace, files, ...flags) {
  for (const [name, fields] of Object.entries(files)) workspace.write(name, agentFile(fields));
  return workspace.run(['check', ...Object.keys(files), '--replay', ...flags]);
}

async function findsMisfits(workspace, db) {
  const { ids } = await withTasks(workspace, ['a', 'b', 'c', 'd', 'e', 'finish'], {}, db);
  const store = await openStore(db, { readOnly: true });
  onTestFinished(() => store.close());
  const lengths = () => Promise.all(ids.map(async (id) => (await store.get(id)).seq));
  const before = await lengths();

  const renamed = { version: 2, step: "task.text === 'a' ? 'charge' : 'bill'" };
  const { code, stdout } = await check(workspace, { 'v2.js': renamed }, '--db', db);
  expect(stdout.split('\n')).toEqual([
    'v2.js: ok',
    '',
    '4 tasks of "refunds" at version 1 would not fit:',
    expect.stringMatching(/charge.*bill|bill.*charge/),
    `  ${ids[4]}, ${ids[3]}, ${ids[2]} and 1 more`,
    '',
    'Checked 5 unfinished tasks: 1 would fit, 4 would not.',
    '',
  ]);
  expect(code).toBe(1);

  const sideBySide = await check(workspace, { 'v2.js': renamed, 'v1.js': {} }, '--db', db);
  expect(sideBySide).toMatchObject({ code: 0, stdout: expect.stringContaining('5 unfinished tasks: all would fit.') });
  expect(existsSync(workspace.path('ran'))).toBe(false);
  expect(await lengths()).toEqual(before);
}

test('lists the tasks that would not fit, beside a live server', ({ workspace }) =>
  findsMisfits(workspace, workspace.path('tasks.db')));

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  test('lists the tasks that would not fit', async ({ workspace }) =>
    findsMisfits(workspace, await postgres.createDatabase()));
});

test('fails a task that is newer than every file, and leaves the store as it was', async ({ workspace }) => {
  const { server, db } = await withTasks(workspace, ['a'], { version: 3 });
  await server.close();
  const before = readFileSync(db);
  const { code, stdout } = await check(workspace, { 'old.js': { version: 2 } });
  expect([code, stdout]).toEqual([1, expect.stringContaining('No file has version 3 or higher.')]);
  expect(readFileSync(db).equals(before)).toBe(true);
});

test('says so when the store has no task of the agents', async ({ workspace }) => {
  await withTasks(workspace, ['a']);
  const { code, stdout } = await check(workspace, { 'other.js': { name: 'orders' } });
  expect(stdout).toContain('Left out 1 unfinished task of other agents: "refunds".');
  expect([code, stdout]).toEqual([0, expect.stringContaining('the store has no task of "orders"')]);
});

test("checks the tasks of a workflow's local worker", async ({ workspace }) => {
  workspace.write('worker.js', agentFile({ body: '1' }));
  workspace.write('flow.yaml', WORKFLOW);
  await serveTasks(workspace, 'flow.yaml', ['a']);
  workspace.write('worker.js', agentFile({ step: "'bill'" }));
  const { stdout } = await workspace.run(['check', 'flow.yaml', '--replay']);
  expect(stdout).toContain('1 task of "refunds" at version 1 would not fit');
  expect(stdout).toContain('Checked 2 unfinished tasks: 1 would fit, 1 would not.');
});

test("checks a workflow's own steps", async ({ workspace }) => {
  workspace.write('worker.js', agentFile({ body: '1' }));
  workspace.write('flow.yaml', WORKFLOW);
  const { ids } = await serveTasks(workspace, 'flow.yaml', ['a']);
  workspace.write('flow.yaml', WORKFLOW.replace('id: refund', 'id: repay'));
  const { code, stdout } = await workspace.run(['check', 'flow.yaml', '--replay']);
  expect(stdout).toMatch(new RegExp(`1 task of "flow" would not fit:\n.*refund.*repay.*\n  ${ids[0]}\n`));
  expect(code).toBe(1);
});

onBothFixtures('a store of format 1', (restore) => {
  test('is checked, and not migrated', async ({ workspace }) => {
    const fixture = await restore();
    const before = await contents(fixture);
    workspace.write('edited.ts', readFileSync(SUBJECT, 'utf8').replace('Well?', 'So?'));
    const { code, stdout } = await workspace.run(['check', 'edited.ts', '--replay', '--db', fixture.db]);
    expect(stdout).toContain(`  ${fixture.tasks.asking.id}\n\nChecked 6 unfinished tasks: 5 would fit, 1 would not.`);
    expect([code, await fixture.format(), await contents(fixture)]).toEqual([1, 1, before]);
    expect(existsSync(workspace.path('trace'))).toBe(false);
  });
});

test('refuses a missing store, a broken file, and --db alone', async ({ workspace }) => {
  expect(await check(workspace, { 'a.js': {} })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no store'),
  });
  expect((await workspace.run(['check', 'a.js', '--db', 'x.db'])).code).toBe(2);
  await withTasks(workspace, ['a']);
  expect(await check(workspace, { 'a.js': { before: ')' } })).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^a\.js:3: /),
  });
});

describe('code that misbehaves', () => {
  test('does not garble or stop the report', async ({ workspace }) => {
    const { ids } = await withTasks(workspace, ['a', 'exit', 'slow', 'b']);
    const before = `console.log('noise'); console.error('noise'); process.send?.('ready');
      Promise.reject(new Error('noise'));
      process.nextTick(() => { throw new Error('noise'); });
      if (task.text === 'exit') process.exit(0);
      if (task.text === 'slow') await new Promise((resolve) => setTimeout(resolve, 400))`;
    const { code, stdout, stderr } = await check(workspace, { 'agent.js': { before } });
    expect(stdout + stderr).not.toContain('noise');
    expect(stdout).toContain(`could not be checked:\n  The code ended its process (exit code 0).\n  ${ids[1]}\n`);
    expect([code, stdout]).toEqual([1, expect.stringContaining('Checked 4 unfinished tasks: 3 would fit')]);
  });

  test('is stopped if it loops for ever, and is given up after three tasks', async ({ workspace }) => {
    const { ids, db } = await withTasks(workspace, ['a', 'b', 'c', 'd']);
    workspace.write('agent.js', agentFile({ before: 'for (;;)' }));
    const store = await openStore(db, { readOnly: true });
    const tasks = await Promise.all(ids.map((id) => store.get(id))).finally(() => store.close());
    // The built module finds its child's program beside it.
    const { Supervisor } = await import(`${ROOT}/dist/cli/check-replay/supervisor.js`);
    const supervisor = new Supervisor({ files: [workspace.path('agent.js')], db }, 200);
    onTestFinished(() => supervisor.close());
    const reasons = [];
    await supervisor.replay([tasks], (_, { reason }) => reasons.push(reason));
    expect(reasons).toEqual([...Array(3).fill(expect.stringContaining('blocked')), expect.stringContaining('gave up')]);
  });
});

test('the report stays short when every task has a reason of its own', () => {
  const report = new Report(['refunds'], ['refunds']);
  for (let id = 0; id < 5000; id++) {
    report.add({ id, agent: 'refunds', version: 1 }, { outcome: 'mismatch', reason: `${id}`.padEnd(5000, '.') });
  }
  const text = report.lines().join('\n');
  expect(text).toContain('4,980 more tasks failed the check for other reasons.');
  expect(text.length).toBeLessThan(20_000);
});
