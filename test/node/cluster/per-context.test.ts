/** `perContext: 'queue'`, on real processes. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { POSTGRES, postgresForSuite } from '../../support/postgres.js';
import { test } from '../../support/process.js';
import { requires } from '../../support/requires.js';
import { call, userMessage } from '../../support/rpc.js';
import { SHORT_CLAIMS } from './cluster.js';

const SUBJECT = join(import.meta.dirname, 'queue-subject.ts');

function serve(workspace, db) {
  return workspace.serve([SUBJECT, '--db', db, ...SHORT_CLAIMS]);
}

async function start({ url }, text) {
  const request = { message: userMessage(text, { contextId: 'chat' }), configuration: { returnImmediately: true } };
  return (await call(url, 'SendMessage', request)).task.id;
}

const traces = (workspace, text) => expect.poll(() => readFileSync(workspace.path('trace'), 'utf8')).toBe(text);

async function succeeds(workspace, ...args) {
  const { code, stderr } = await workspace.run(args);
  expect(code, stderr).toBe(0);
}

function operators(emptyDb) {
  test('the turn passes on when an operator cancels or erases its holder on --db', async ({ workspace }) => {
    const db = await emptyDb();
    const server = await serve(workspace, db);
    const ids = [];
    for (const text of ['a sleeps', 'b sleeps', 'c sleeps', 'd']) ids.push(await start(server, text));
    await traces(workspace, 'a<a>');
    await succeeds(workspace, 'admin', 'cancel', ids[0], '--db', db);
    await traces(workspace, 'a<a>b<b>');
    await succeeds(workspace, 'admin', 'erase', ids[1], '--db', db);
    await traces(workspace, 'a<a>b<b>c<c>');
    await server.kill();
    await succeeds(workspace, 'admin', 'erase', ids[2], '--db', db);
    await serve(workspace, db);
    await traces(workspace, 'a<a>b<b>c<c>d<d>');
  });
}

describe('on SQLite', () => operators(() => 'tasks.db'));

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  operators(() => postgres.createDatabase());

  test("two nodes run a context's tasks singly and in order, through kill -9", async ({ workspace }) => {
    const db = await postgres.createDatabase();
    // Alone at first, so that it surely has the holder.
    const killed = await serve(workspace, db);
    await start(killed, 'a blocks');
    await traces(workspace, 'a<');
    const names = Array.from({ length: 20 }, (_, n) => String(n));
    const nodes = [killed, ...(await Promise.all([serve(workspace, db), serve(workspace, db)]))];
    for (const [n, name] of names.slice(0, 10).entries()) await start(nodes[n % 3], name);
    await killed.kill();
    await traces(workspace, 'a<a<');
    workspace.write('latch', '');
    for (const [n, name] of names.slice(10).entries()) await start(nodes[1 + (n % 2)], name);
    await traces(workspace, `a<a<a>${names.map((name) => `${name}<${name}>`).join('')}`);
  });

  test('a queue keeps its holder and its order when its store is moved', async ({ workspace }) => {
    const [db, before] = await Promise.all([postgres.createDatabase(), serve(workspace, 'tasks.db')]);
    const holder = await start(before, 'a sleeps');
    for (const text of ['b', 'c']) await start(before, text);
    await traces(workspace, 'a<a>');
    await before.kill('SIGTERM');
    await succeeds(workspace, 'migrate', '--from', 'tasks.db', '--to', db);
    const after = await serve(workspace, db);
    await start(after, 'd');
    expect((await call(after.url, 'ListTasks', { status: 'TASK_STATE_SUBMITTED' })).totalSize).toBe(3);
    await call(after.url, 'CancelTask', { id: holder });
    await traces(workspace, 'a<a>b<b>c<c>d<d>');
  });
});
