/** Real servers on the stores that the release of format 1 left behind. */
import { readFileSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { freePort } from '../../../scripts/servers/ports.js';
import { gist, receiver } from '../../outbox/receiver.js';
import { test } from '../../support/process.js';
import { call, userMessage } from '../../support/rpc.js';
import { connect, contents, onBothFixtures, sqliteFixture, SUBJECT } from './fixtures.js';

const RESULTS = {
  asking: 'before yes after',
  sleeping: 'before after',
  calling: 'before before middle after after',
  midStep: 'before middle after',
};
/** The steps that had not finished at the kill. Both `middle` steps had begun. */
const STEPS_LEFT = 'asking/after called/after called/middle calling/after midStep/after midStep/middle sleeping/after';

async function restored(restore) {
  const [hook, port] = [await receiver(), await freePort()];
  return { hook, port, ...(await restore({ hook: new URL(hook.origin).host, server: `127.0.0.1:${port}` })) };
}

/** Serves the store, and checks that every task is as it was left, and then finishes. */
async function expectToFinish(workspace, { db, tasks, hook, port }) {
  const server = await workspace.serve([SUBJECT, '--db', db], { BATON_PORT: String(port) });
  const get = (name) => call(server.url, 'GetTask', { id: tasks[name].id });
  const send = async (message) => (await call(server.url, 'SendMessage', { message })).task;
  for (const name of ['completed', 'failed', 'rejected', 'threw', 'asking', 'hibernating'])
    expect(await get(name), name).toEqual(tasks[name]);
  const { messageId, parts } = tasks.completed.history[0];
  expect(await send(userMessage(parts, { messageId }))).toEqual(tasks.completed);

  workspace.write('latch', '');
  await send(userMessage('yes', { taskId: tasks.asking.id }));
  for (const [name, text] of Object.entries(RESULTS)) {
    const finished = { status: { state: 'TASK_STATE_COMPLETED' }, artifacts: [{ parts: [{ text }] }] };
    await expect.poll(() => get(name)).toMatchObject(finished);
  }
  for (const path of ['/completed', '/midStep']) {
    const events = () => hook.posts.filter((post) => post.path === path).map(({ event }) => gist(event));
    await expect.poll(events).toEqual(['task submitted', 'working', expect.stringMatching(/after$/), 'completed']);
  }
  expect(readFileSync(workspace.path('trace'), 'utf8').trim().split('\n').sort().join(' ')).toBe(STEPS_LEFT);
  expect((await call(server.url, 'ListTasks', {})).totalSize).toBe(10);
  return server;
}

/** Each stops a migration after it has changed the tables. `reached` waits for that, and `release` undoes the hold. */
const HOLDS = {
  async sqlite({ db, query }) {
    // The blob is larger than SQLite's cache, so the transaction reaches the disk before the endless count.
    await query('CREATE TABLE ballast (bytes)');
    await query(`CREATE TRIGGER hold AFTER UPDATE ON tasks BEGIN INSERT INTO ballast VALUES (zeroblob(24000000));
      SELECT count(*) FROM (WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT n FROM endless); END`);
    return {
      reached: () => expect.poll(() => statSync(`${db}-wal`).size).toBeGreaterThan(2 ** 20),
      release: () => query('DROP TRIGGER hold'),
    };
  },
  async postgres({ db, query }) {
    const holder = await connect(db);
    await holder.query('BEGIN; LOCK TABLE baton.log');
    const waiting = "SELECT FROM pg_locks WHERE relation = 'log'::regclass AND NOT granted";
    return { reached: () => expect.poll(() => query(waiting)).toHaveLength(1), release: () => holder.query('COMMIT') };
  },
};

onBothFixtures('a store of format 1', (restore, database, postgres) => {
  test('survives kill -9 during its migration, then opens whole and finishes, with no step run twice', async ({
    workspace,
  }) => {
    const fixture = await restored(restore);
    const before = await contents(fixture);
    const hold = await HOLDS[database](fixture);
    const killed = workspace.spawn(['serve', SUBJECT, '--port', '0', '--db', fixture.db]);
    await hold.reached();
    await killed.kill();
    await hold.release();
    expect([await fixture.format(), await contents(fixture)]).toEqual([1, before]);

    const server = await expectToFinish(workspace, fixture);
    expect(server.stdout + server.stderr).toContain('Migrating the store from format 1 to format 2');
  });

  test('is not migrated by a command that only reads, and is by one that writes', async ({ workspace }) => {
    const fixture = await restore();
    const { db, tasks, query, inMilliseconds } = fixture;
    await query(`UPDATE nodes SET expires_at = ${inMilliseconds(3_600_000)}`);
    const before = await contents(fixture);
    const run = (...args) => workspace.run([...args, '--db', db]);
    const viewer = workspace.spawn(['console', '--port', '0', '--db', db]);
    const [list, show, count, check, log, deliveries, prune] = await Promise.all([
      run('admin', 'list', '--code', 'card_declined', '-o', 'json'),
      run('admin', 'show', tasks.asking.id, '-o', 'json'),
      run('admin', 'retry', '--state', 'failed'),
      run('check', SUBJECT, '--replay'),
      run('log', tasks.calling.id),
      run('deliveries'),
      run('prune', '--older-than', '0'),
    ]);
    expect(JSON.parse(list.stdout)).toMatchObject([{ id: tasks.failed.id }]);
    expect(JSON.parse(show.stdout)).toMatchObject({ waitsFor: ['answer'], noLiveNode: false });
    expect(count.stdout).toContain('2 tasks would be retried');
    expect(check).toMatchObject({ code: 0, stdout: expect.stringContaining('Checked 6 unfinished tasks') });
    expect(log).toMatchObject({ code: 0, stdout: expect.stringContaining('called') });
    expect(deliveries).toMatchObject({ code: 0, stdout: expect.stringContaining(tasks.completed.id) });
    expect(prune).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: .*older Baton.*Stop every.*\n$/) });
    const [address] = await viewer.printed(/http:\S+\/console\//);
    const api = async (path) => (await fetch(`${address}api/${path}`)).json();
    expect((await api('tasks')).tasks).toHaveLength(10);
    expect((await api('overview')).nodes).toHaveLength(1);
    const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' };
    const tryAgain = async () => (await fetch(`${address}api/deliveries/retry`, post)).json();
    expect(await tryAgain()).toMatchObject({ message: expect.stringContaining('older Baton') });
    expect([await fixture.format(), await contents(fixture)]).toEqual([1, before]);

    await query('DELETE FROM nodes');
    expect(await run('prune', '--older-than', '0')).toMatchObject({ stdout: 'Deleted 3 finished tasks.\n' });
    expect(await fixture.format()).toBe(2);
    expect((await api('tasks')).tasks).toHaveLength(7);
    expect(await tryAgain()).toEqual({ retried: 1 });
  });

  if (postgres) {
    test('moves here from SQLite, which stays as it is, and finishes', async ({ workspace }) => {
      const [source, db] = [await restored(sqliteFixture), await postgres.createDatabase()];
      const before = readFileSync(source.db);
      expect((await workspace.run(['migrate', '--from', source.db, '--to', db])).stdout).toContain('Moved 10 tasks');
      expect(readFileSync(source.db).equals(before)).toBe(true);
      const codes = await postgres.query('SELECT code FROM baton.tasks WHERE code IS NOT NULL ORDER BY key', db);
      expect(codes.map(({ code }) => code)).toEqual(['card_declined', 'out_of_scope', 'internal']);
      await expectToFinish(workspace, { ...source, db });
    });
  }
});
