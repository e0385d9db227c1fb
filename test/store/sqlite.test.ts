import { mkdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../src/store/index.js';
import { openDatabase } from '../../src/store/sqlite/database.js';
import { migrate } from '../../src/store/sqlite/migrate.js';
import { MIGRATIONS } from '../../src/store/sqlite/migrations.js';
import { adminQueriesContract } from '../admin/queries-contract.js';
import { scratchPath } from '../support/scratch.js';
import { storeContract } from './contract.js';
import { newTask } from './new-task.js';
import { outboxContract } from './outbox-contract.js';
import { versionsContract } from './versions-contract.js';

describe('the contract', () => storeContract(() => scratchPath('baton.db')));
describe('the contract for admin queries', () => adminQueriesContract(() => scratchPath('baton.db')));
describe('the contract for the outbox', () => outboxContract(() => scratchPath('baton.db')));
describe('the contract for versions and pauses', () => versionsContract(() => scratchPath('baton.db')));

async function storeWithTasks(count = 1) {
  const path = scratchPath('deep/er/baton.db');
  const store = await openStore(path);
  await Promise.all(Array.from({ length: count }, () => store.create(newTask())));
  await store.close();
  return path;
}

test('syncs every commit, in a file that only its owner can read', async () => {
  const db = await openDatabase(await storeWithTasks());
  expect(db.pragma('journal_mode', { simple: true })).toBe('wal');
  expect(db.pragma('synchronous', { simple: true })).toBe(2);
  expect(statSync(db.name).mode & 0o077).toBe(0);
  db.close();
});

test("finds a turn's messages, each its own, even under a test's fake timers", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const store = await openStore(':memory:');
  const [first, unknown, last] = [newTask(), newTask(), newTask()];
  await Promise.all([store.create(first), store.create(last)]);
  const found = await Promise.all([last, unknown, first].map(({ messageKey }) => store.findMessage(messageKey)));
  expect(found).toEqual([last.id, undefined, first.id]);
  await store.close();
});

test('writes that arrive together share a group commit', async () => {
  const path = scratchPath('baton.db');
  const store = await openStore(path);
  const before = statSync(`${path}-wal`).size;
  await Promise.all(Array.from({ length: 100 }, () => store.create(newTask())));
  // Each commit adds at least a page.
  expect(statSync(`${path}-wal`).size - before).toBeLessThan(100 * 4096);
  await store.close();
});

test('a write waits for another writer without failing, and reads go on', async () => {
  const path = await storeWithTasks();
  const store = await openStore(path);
  const other = new Sqlite(path).exec('BEGIN IMMEDIATE');
  const task = newTask();
  const written = store.create(task);
  await new Promise(setImmediate).then(() => new Promise(setImmediate));
  expect(await store.get(task.id)).toBeUndefined();
  other.exec('COMMIT').close();
  expect((await written).task.id).toBe(task.id);
  await store.close();
});

test('opening waits for another writer without failing', async () => {
  const path = await storeWithTasks();
  const other = new Sqlite(path).exec('BEGIN IMMEDIATE');
  // The first attempt is synchronous, so it meets the lock.
  const opening = openDatabase(path);
  other.exec('COMMIT').close();
  const db = await opening;
  expect(db.prepare('SELECT id FROM tasks').all()).toHaveLength(1);
  db.close();
});

test('a released process lock expires a lease at once, however long the lease', async () => {
  const path = scratchPath('baton.db');
  const [dying, survivor] = [await openStore(path), await openStore(path)];
  await dying.acquireLease('n', 3_600_000);
  await dying.create(newTask({ node: 'n' }));
  expect(await survivor.expireLeases('other')).toBe(0);
  await dying.close();
  expect(await survivor.expireLeases('other')).toBe(1);
  await survivor.close();
});

describe('migrations', () => {
  const additive = (sql) => ({ sql, oldestCompatible: MIGRATIONS.length });

  test('run once, and keep the tasks', async () => {
    const db = new Sqlite(await storeWithTasks(3));
    const next = [...MIGRATIONS, additive('ALTER TABLE tasks ADD COLUMN extra TEXT')];
    migrate(db, next);
    migrate(db, next);
    expect(db.prepare('SELECT extra FROM tasks').all()).toHaveLength(3);
    expect(db.pragma('user_version', { simple: true })).toBe(next.length);
    db.close();
  });

  test('leave nothing behind when one fails', async () => {
    const db = new Sqlite(await storeWithTasks());
    expect(() => migrate(db, [...MIGRATIONS, additive('DELETE FROM tasks'), additive('nonsense')])).toThrow(/syntax/);
    expect(db.prepare('SELECT id FROM tasks').all()).toHaveLength(1);
    expect(db.pragma('user_version', { simple: true })).toBe(MIGRATIONS.length);
    db.close();
  });
});

describe('refuses, in one line and with the file untouched', () => {
  test.each([
    ['a newer store', (path) => new Sqlite(path).exec('PRAGMA user_version = 999').close(), /newer Baton.*Upgrade/],
    ["another program's", (path) => new Sqlite(path).exec('PRAGMA application_id = 0').close(), /another program/],
    ['text', (path) => writeFileSync(path, 'notes\n'.repeat(500)), /damaged.*backup/],
    ['a store cut short', (path) => truncateSync(path, statSync(path).size / 2), /damaged.*backup/],
  ])('%s', async (_, damage, message) => {
    const path = await storeWithTasks(500);
    damage(path);
    const before = readFileSync(path);
    await expect(openStore(path)).rejects.toMatchObject({
      name: 'SetupError',
      message: expect.stringMatching(message),
    });
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  test('a path that cannot be written', async () => {
    const folder = scratchPath('folder');
    mkdirSync(folder);
    writeFileSync(join(folder, 'file'), '');
    await expect(openStore(folder)).rejects.toThrow(/^Cannot write the store .*Choose/);
    await expect(openStore(join(folder, 'file/baton.db'))).rejects.toThrow(/^Cannot write the store/);
  });

  test('a URL, without its password', async () => {
    await expect(openStore('mysql://me:secret@127.0.0.1/db')).rejects.toThrow(/^(?!.*secret).*mysql:\/\//);
  });
});
