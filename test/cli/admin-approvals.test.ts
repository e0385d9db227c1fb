import { userInfo } from 'node:os';
import { data, parts } from 'baton-a2a';
import { expect } from 'vitest';
import { adminServer, apiKeys, keyOf } from '../server/admin/harness.js';
import { call } from '../support/rpc.js';
import { test } from './harness.js';

test('approvals are listed and decided through a server, or on its store', async ({ baton }) => {
  const run = (task) =>
    Promise.all(
      ['refund', 'fee'].map((key) => task.approval(parts(task.text, data({ amount: 900 })), { scope: 'refunds', key })),
    );
  const { url, db, send, as, asOwner } = await adminServer(run, {
    auth: { apiKeys: apiKeys({ ordinary: ['refunds'], ann: ['refunds'] }) },
  });
  const { id } = await send('Please\nKey: forged\x1b[2J');
  await expect.poll(async () => (await as('ann', '/admin/v1/approvals')).json.items).toHaveLength(2);
  const remote = (caller, ...args) => baton.run(['admin', ...args, '--url', url, '--api-key', keyOf(caller)]);

  const [listed, vague, own] = await Promise.all([
    remote('ann', 'approvals'),
    remote('ann', 'approve', id),
    remote('ordinary', 'approve', id, '--key', 'refund'),
  ]);
  expect(listed.stdout.match(/^Key: .*/gm)).toEqual(['Key: approval:refund#1', 'Key: approval:fee#1']);
  expect(listed.stdout).toContain('"amount": 900');
  expect(listed.stdout).not.toContain('\x1b');
  expect(vague).toMatchObject({ code: 2, stderr: expect.stringContaining('--key is required') });
  expect(own.code).toBe(4);

  expect(await remote('ann', 'approve', id, '--key', 'refund', '--comment', 'Fine')).toMatchObject({
    code: 0,
    stdout: `Approved approval:refund#1 of task ${id}.\n`,
  });
  const by = `os:${userInfo().username}`;
  const denied = await baton.run(['admin', 'deny', id, '--db', db, '-o', 'json']);
  expect(JSON.parse(denied.stdout)).toEqual({ id, key: 'approval:fee#1', approved: false, by, comment: null });
  expect(await remote('ann', 'approve', id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`denied by ${by}`),
  });
  await expect
    .poll(async () => (await call(url, 'GetTask', { id }, asOwner)).artifacts?.[0].parts[0].data)
    .toEqual([
      { approved: true, by: 'key:ann', comment: 'Fine' },
      { approved: false, by },
    ]);
});
