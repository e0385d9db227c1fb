/** `baton deliveries` */
import { readdirSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { newTask } from '../store/new-task.js';
import { serving } from '../support/agents.js';
import { test } from '../support/process.js';
import { receiver, status } from './receiver.js';

/** Stores tasks whose deliveries have been given up, and resolves to their ids. */
async function givenUp(db, count, { kind, receiver, target, error }) {
  const store = await openStore(db);
  const outbox = [{ put: { kind, id: 'c', receiver, target, due: true } }];
  await Promise.all(Array.from({ length: count }, () => store.create(newTask({ outbox }))));
  const claimed = await store.outbox.claim('n', [{ kind, receiver, limit: count }]);
  await Promise.all(claimed.map((each) => store.outbox.report(each, { next: 'retry', seq: 0, error, dueAt: null })));
  await store.close();
  return claimed.map(({ task }) => task.id);
}

test('lists a failing webhook without its secrets, and a running server sends it on --retry', async ({ workspace }) => {
  const server = await serving(() => 'done', { db: workspace.path('.baton/baton.db') });
  const hook = await receiver(status(503, { 'retry-after': '3600' }));
  const authentication = { scheme: 'Bearer', credentials: 'secret-key' };
  const taskPushNotificationConfig = { id: 'secret-id', url: hook.url, token: 'secret-token', authentication };
  const { task } = await server.send('Go', {}, { taskPushNotificationConfig });
  await expect.poll(() => server.logged).toHaveLength(1);

  const { stdout } = await workspace.run(['deliveries', '-o', 'json']);
  expect(stdout).not.toContain('secret');
  const [{ since, nextTry, ...delivery }] = JSON.parse(stdout).deliveries;
  const lastError = `${hook.origin} answered HTTP 503.`;
  expect(delivery).toEqual({ taskId: task.id, kind: 'webhook', receiver: hook.origin, failures: 1, lastError });
  expect(Math.round((Date.parse(nextTry) - Date.parse(since)) / 60_000)).toBe(60);

  hook.answer = status(200);
  expect(await workspace.run(['deliveries', '--retry'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^1 delivery/),
  });
  await expect.poll(() => hook.gists().at(-1)).toBe('completed');
  expect((await workspace.run(['deliveries'])).stdout).toBe('No delivery is failing.\n');
});

test("shows what was given up as harmless text, and retries one task's", async ({ workspace }) => {
  const { origin, url } = await receiver();
  const error = `Cannot reach ${url}: \u001b[2J\nTask: forged`;
  const [first, second] = await givenUp(workspace.path('my.db'), 2, {
    kind: 'cancel',
    receiver: origin,
    target: { url },
    error,
  });
  const run = (...flags) => workspace.run(['deliveries', ...flags], { BATON_DB: 'my.db' });

  expect(JSON.parse((await run('--retry', first, '-o', 'json')).stdout)).toEqual({ retried: 1 });
  const blocks = (await run()).stdout.trim().split('\n\n');
  // No server runs, so the one that was retried keeps its reason.
  expect(blocks.find((block) => block.includes(first))).toMatch(/Last error: Cannot reach.*\nNext try: \d{4}-/);
  expect(blocks.find((block) => block.includes(second)).split('\n')).toEqual([
    `Task: ${second}`,
    'Kind: cancel',
    `Receiver: ${origin}`,
    'Failures: 1',
    expect.stringMatching(/^Since: \d{4}-.*Z$/),
    `Last error: Cannot reach ${origin}: \\u001b[2J Task: forged`,
    'Next try: none (given up)',
  ]);
  expect(await run('--retry', 'typo')).toMatchObject({ code: 1, stderr: expect.stringContaining('no task typo') });
  // As from a shell variable that is not set.
  expect((await run('--retry', '')).code).toBe(2);
});

test('says when there are more than it lists', async ({ workspace }) => {
  await givenUp(workspace.path('my.db'), 1001, { kind: 'webhook', receiver: 'x', target: {}, error: 'No.' });
  const { deliveries, more } = JSON.parse((await workspace.run(['deliveries', '--db', 'my.db', '-o', 'json'])).stdout);
  expect([deliveries.length, more]).toEqual([1000, true]);
});

test('makes no store where there is none', async ({ workspace }) => {
  workspace.write('empty.db', '');
  for (const flags of [[], ['--db', 'empty.db', '--retry'], ['--db', '.'], ['--db', 'empty.db/x']]) {
    const refusal = { code: 1, stdout: '', stderr: expect.stringMatching(/^error: There is no store at .*--db\.\n$/) };
    expect(await workspace.run(['deliveries', ...flags])).toEqual(refusal);
  }
  expect([readdirSync(workspace.folder), statSync(workspace.path('empty.db')).size]).toEqual([['empty.db'], 0]);
});
