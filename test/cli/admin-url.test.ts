/** `baton admin --url`, and the audit of each command that changes a store. */
import { userInfo } from 'node:os';
import { expect } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { adminServer, keyOf } from '../server/admin/harness.js';
import { newTask } from '../store/new-task.js';
import { serving } from '../support/agents.js';
import { test } from './harness.js';

const sleep = (task) => task.sleep('1h');

test('a command does through a server what it does on the store, within the rate limit', async ({ baton }) => {
  const { url, db } = await adminServer(sleep, {
    publicUrl: 'https://agents.example/a2a',
    limits: { requestsPerSecond: 2 },
  });
  const store = await openStore(db);
  const [{ task }] = await Promise.all(Array.from({ length: 201 }, () => store.create(newTask({ owner: 'a&b=é' }))));
  await store.close();
  const remote = (caller, ...args) => baton.run(['admin', ...args, '--url', `${url}/a2a/`, '--api-key', keyOf(caller)]);
  const local = (...args) => baton.run(['admin', ...args, '--db', db]);

  expect(await remote('admin', 'pause', '--caller', 'a&b=é', '--yes')).toMatchObject({
    code: 0,
    stdout: '201 tasks paused.\n',
  });
  for (const [args, code] of [
    [['show', task.id], 0],
    [['list', '--caller', 'a&b=é', '--limit', '300', '-o', 'json'], 0],
    [['retry', task.id], 1],
    [['cancel', '.', '--agent', 'a', '--yes'], 2],
  ]) {
    const [there, here] = await Promise.all([remote('admin', ...args), local(...args)]);
    expect(there).toEqual({ ...here, code });
  }
  await local('resume', task.id);
  await baton.run(['deliveries', '--retry', '--db', db]);
  await baton.run(['prune', '--older-than', '1d', '--db', db]);

  const lines = (await remote('reading', 'audit')).stdout.trim().split('\n');
  const user = `os:${userInfo().username}`;
  expect(lines.slice(1, 4).map((line) => line.split(/ +/).slice(1, 3))).toEqual([
    [user, 'prune'],
    [user, 'retry-deliveries'],
    [user, 'resume'],
  ]);
  expect(lines.at(-1)).toMatch(/Z +key:admin +pause +done +201 +caller=a&b=é$/);
});

test('a command that cannot get in says why, with the exit codes of the calling commands', async ({ baton }) => {
  const { url } = await adminServer(sleep);
  const [without, gone] = [await serving(sleep, { admin: false }), await serving(sleep)];
  await gone.close();
  const refusals = [
    [['list', '--url', url], 4, 'Give --api-key or --bearer'],
    [['cancel', 'x', '--url', url, '--api-key', keyOf('reading')], 4, 'lacks the scope: baton:admin'],
    [['list', '--url', url, '--bearer', 'not-valid-here'], 4, 'not valid here'],
    [['list', '--url', without.url], 1, 'has "admin: true"'],
    [['list', '--url', gone.url], 3, 'Cannot reach'],
    [['list', '--url', url, '--db', 'a.db'], 2, 'not both'],
    [['list', '--url', ''], 2, "--url must be the server's address"],
    [['cancel', 'x', '--api-key', keyOf('admin')], 2, '--api-key needs --url'],
  ];
  for (const [args, code, complaint] of refusals) {
    expect(await baton.run(['admin', ...args])).toEqual({
      code,
      stdout: '',
      stderr: expect.stringContaining(complaint),
    });
  }
  const variables = { A2ACLI_API_KEY: keyOf('reading'), BATON_DB: 'a.db' };
  expect(await baton.run(['admin', 'list', '--url', url], variables)).toMatchObject({ stdout: 'No task matches.\n' });
});
