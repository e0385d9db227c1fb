import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { call } from '../support/rpc.js';
import { test } from './harness.js';

const suggested = (command, { stderr }) => new RegExp(`^  (baton ${command} .*)$`, 'm').exec(stderr)[1];

test('the commands that it suggests give a task its decision and its signal', async ({ baton, workspace }) => {
  workspace.write(
    'flow.yaml',
    `name: flow
steps:
  - { id: ok, approval: Pay 20? }
  - { forEach: [1], if: '{% steps.ok.data.approved %}', steps: [{ receive: paid }] }`,
  );
  const first = baton.start(['run', 'flow.yaml', '--db', 'my store.db']);
  await first.shows(/flow is waiting for an approval: Pay 20\?\n.*\n.*--seq \d+\n/);
  expect(await baton.shell(suggested('admin approve', first))).toMatchObject({ code: 0 });
  await first.shows('flow is waiting for the signal "forEach 2/0/paid"');
  first.child.kill('SIGINT');
  const [, id] = /--resume (\S+)/.exec((await first.ended).stderr);

  const second = baton.start(['run', 'flow.yaml', '--db', 'my store.db', '--resume', id, '-o', 'json']);
  await second.shows(/admin signal .*\n/);
  expect(await baton.shell(suggested('admin signal', second).replace('{}', '[7]'))).toMatchObject({ code: 0 });
  const { code, stdout, stderr } = await second.ended;
  expect([code, JSON.parse(stdout).artifacts[0].parts.at(-1).data]).toEqual([0, [[7]]]);
  expect(stderr).not.toContain('approval');
});

const PAYER = `import { appendFileSync } from 'node:fs';
export default { name: 'payer', description: 'Pays.', async run(task) {
  await task.step('hold', () => appendFileSync('ledger', 'held'));
  return task.text || task.step('pay', () => task.callbackUrl('paid')).catch(() => 'caught');
} };`;
const FLOW = `name: flow
workers: [{ name: p, capabilities: [pay], agent: ./payer.js }]
steps:
  - { id: pay, capability: pay, input: '{% $callbackUrl("paid") %}' }
  - { receive: paid, if: false }`;

test.for(['payer.js', 'flow.yaml'])(
  "%s: asking for a callback's URL ends the command, and leaves the task for a server",
  async (file, { baton, workspace }) => {
    workspace.write('payer.js', PAYER);
    workspace.write('flow.yaml', FLOW);
    const { code, stdout, stderr } = await baton.run(['run', file, '-o', 'json']);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`needs a server to take the callback, and baton run has none`),
    ]);
    expect(suggested('serve', { stderr })).toBe(`baton serve ${file}`);

    const { url } = await workspace.serve([file]);
    const result = async () => (await call(url, 'GetTask', { id: JSON.parse(stdout).id })).artifacts?.[0].parts[0].text;
    await expect.poll(result).toContain(`${url}/callbacks/`);
    expect(readFileSync(workspace.path('ledger'), 'utf8')).toBe('held');
  },
);

test('saving a file ends the command, which says why', async ({ baton, workspace }) => {
  const run = "(task) => task.step('write', ({ save }) => save(new Blob(['x'])))";
  workspace.write('saver.js', `export default { name: 'saver', description: 'Saves.', run: ${run} };`);
  const { code, stderr } = await baton.run(['run', 'saver.js']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('save() needs a server to give the file a URL')]);
  expect(suggested('serve', { stderr })).toBe('baton serve saver.js');
});
