import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { test } from './harness.js';

const agent = (version, last) => `import { appendFileSync } from 'node:fs';
export default { name: 'payer', description: 'Pays.', version: ${version}, onError: 'pause', async run(task) {
  await task.step('charge', () => appendFileSync('ledger', 'charged'));
  return task.step('mail', () => ${last});
} };`;
const FLOW = 'name: flow\nworkers: [{ name: p, capabilities: [pay], agent: ./payer.ts }]\nsteps: [{ capability: pay }]';

test.for(['payer.ts', 'flow.yaml'])(
  '%s: a pause ends the command, which goes on after a fix',
  async (file, { baton, workspace }) => {
    writeFileSync(workspace.path('flow.yaml'), FLOW);
    writeFileSync(workspace.path('payer.ts'), agent(1, 'missing'));
    const { code, stderr } = await baton.run(['run', file]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^Task \S+ of payer is paused by an error in version 1: .*missing is not defined$/m);

    writeFileSync(workspace.path('payer.ts'), agent(1, '"mailed"'));
    const again = await baton.shell(stderr.trim().split('\n').at(-1));
    expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining('mailed') });
    expect(readFileSync(workspace.path('ledger'), 'utf8')).toBe('charged');
  },
);

test("an operator's pause ends the command, and an older file is refused", async ({ baton, workspace }) => {
  writeFileSync(workspace.path('old.ts'), agent(1, '1'));
  writeFileSync(workspace.path('new.ts'), agent(2, '1').replace('return task', "await task.sleep('1h'); return task"));
  const running = baton.start(['run', 'new.ts']);
  await running.shows(/Running task \S+\n/);
  const [, id] = /Running task (\S+)/.exec(running.stderr);
  const store = await openStore(workspace.path('.baton/baton.db'));
  await store.write(id, { kind: 'pause', entry: { type: 'paused', cause: 'operator', reason: '', by: 'ann' } });
  await store.close();
  expect(await running.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('of payer is paused by ann') });
  expect((await baton.run(['run', 'old.ts', '--resume', id])).stderr).toContain('That task is of version 2');
});
