import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import refunds from '../../examples/refunds/agent.js';
import { startBank } from '../../examples/refunds/bank.js';
import { openStore } from '../../src/store/index.js';
import { inMemory, latch } from '../support/agents.js';
import { ROOT, test } from '../support/process.js';
import { call, userMessage } from '../support/rpc.js';

const EXAMPLE = join(ROOT, 'examples/refunds');

test('the one command plays every part, and a repeated request is not paid', async () => {
  const running = promisify(execFile)(process.execPath, [join(EXAMPLE, 'run.js')]);
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const { stdout } = await running;
  expect(stdout.match(/^(Agent|Manager): .*/gm)).toEqual([
    'Agent:    Refunded A-17: €40, with the reference PAY-1.',
    'Manager:  Refund €480 for B-42? Yes.',
    expect.stringContaining('B-42'),
    expect.stringContaining('B-42'),
  ]);
  expect(stdout).toContain('Refunded B-42: €480, with the reference PAY-2.');
  expect(stdout).toContain('B-42 has been refunded already.');
  expect(stdout).toContain('Three messages, 2 payments.');
});

test('a refund that the manager denies is rejected', async () => {
  const { approvals } = await inMemory(refunds, { replay: true }).send('Refund B-42');
  expect(await approvals[0].deny()).toMatchObject({ state: 'rejected', tags: { order: 'B-42' } });
});

test('the bank pays once, though the server is killed at every stage', async ({ workspace }) => {
  /** The bank stops at each report, until the test has taken it from `reports` and let it go on. */
  const reports = [];
  const bank = await startBank({
    report(line) {
      const { open, opened } = latch();
      reports.push({ line, goOn: open });
      return opened;
    },
  });
  onTestFinished(() => void bank.close());
  async function bankReports(line) {
    await expect.poll(() => reports[0]?.line).toBe(line);
    return reports.shift();
  }

  // A callback's URL has the port in it, so every server takes that of the first.
  const variables = { BANK_URL: bank.url, BATON_PORT: '0' };
  const start = () => workspace.serve([join(EXAMPLE, 'agent.ts')], variables);
  let server = await start();
  variables.BATON_PORT = new URL(server.url).port;
  async function crash(meanwhile?) {
    await server.kill();
    await meanwhile?.();
    server = await start();
  }
  const store = await openStore(workspace.path('.baton/baton.db'));
  onTestFinished(() => store.close());
  const logs = (type) => expect.poll(() => store.read(id, { types: [type] })).toHaveLength(1);

  // The request has been accepted, and the customer sends it again.
  const request = { message: userMessage('Refund B-42'), configuration: { returnImmediately: true } };
  const { id } = (await call(server.url, 'SendMessage', request)).task;
  await crash();
  expect((await call(server.url, 'SendMessage', request)).task.id).toBe(id);

  // The task waits for the manager, who decides while the server is down.
  await logs('approval');
  await crash(async () => {
    expect(bank.payments.size).toBe(0);
    expect(await workspace.run(['admin', 'approve', id])).toMatchObject({ code: 0 });
  });

  // The bank has paid, and the agent never gets its answer.
  await crash((await bankReports('Paid €480.')).goOn);

  // The task waits for the callback, which first finds nobody.
  await logs('receiving');
  await crash(async () => {
    (await bankReports('Calling back.')).goOn();
    await expect.poll(() => reports).toHaveLength(1);
  });

  // The callback has just been taken.
  (await bankReports('Calling back.')).goOn();
  await bankReports('Heard 202.');
  await crash();

  await logs('ended');
  const { artifacts } = await call(server.url, 'GetTask', { id });
  expect(artifacts[0].parts).toEqual([{ text: 'Refunded B-42: €480, with the reference PAY-1.' }]);
  expect([...bank.payments.values()]).toEqual([{ order: 'B-42', amount: 480, reference: 'PAY-1' }]);
});
