/** The migration to format 2, reading without it, and the formats after it. */
import { existsSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { adminQueries } from '../../../src/admin/queries/queries.js';
import { failureCode } from '../../../src/store/changes.js';
import { openStore } from '../../../src/store/index.js';
import { pausedByCode } from '../../../src/store/paused-tasks.js';
import { backUp } from '../../../src/store/sqlite/backup.js';
import { ProcessLocks } from '../../../src/store/sqlite/process-locks.js';
import { directAndPooled } from '../../node/cluster/cluster.js';
import { collect } from '../../support/rpc.js';
import { scratchPath } from '../../support/scratch.js';
import { newTask } from '../new-task.js';
import { connect, contents, copyOfFailed, onBothFixtures, postgresFixture, sqliteFixture } from './fixtures.js';

const HOUR = 3_600_000;
const IN_USE = /older Baton has it in use\. Stop every older "baton serve"/;

async function open(db, options?) {
  const store = await openStore(db, options);
  onTestFinished(() => store.close());
  return store;
}

/** The answer to every kind of read. */
async function everythingIn(store, tasks, now) {
  const [ids, admin] = [Object.values(tasks).map(({ id }) => id), adminQueries(store, () => now)];
  const { dialect, outbox } = store;
  const searches = [{}, { agent: 'subject' }, { states: ['TASK_STATE_FAILED'] }, { contextId: tasks.asking.contextId }];
  const ofEach = (read) => Promise.all(ids.map(read));
  return Promise.all([
    ofEach((id) => store.get(id)),
    ofEach((id) => store.read(id)),
    ofEach((id) => store.outline(id, { after: 0, through: 99, types: ['ended'], limit: 9 })),
    ofEach((id) => store.correlated(id)),
    ofEach((id) => store.earlier(id, 9)),
    ofEach((id) => outbox.of(id, 'webhook')),
    ofEach((id) => store.heads([id])),
    store.list({ agent: 'subject', owner: 'local', limit: 20 }),
    store.upcoming({ agents: ['subject'], versions: new Map([['subject', 3]]), poison: true }),
    store.unanswered(now, 9),
    outbox.failing(9),
    outbox.receivers(['webhook']),
    collect(pausedByCode(dialect, 0)),
    ...searches.map((search) => admin.search({ ...search, since: 1, limit: 20 })),
    admin.agents(),
    admin.run(tasks.calling.id, 9),
    admin.activity({ from: now - 2 * HOUR, to: now, step: HOUR }),
    admin.workload(),
    admin.waiting(9),
  ]);
}

const closing = (...parts) => ({ type: 'ended', state: 'TASK_STATE_FAILED', message: { parts } });
const CLOSING_ENTRIES = [
  ...['plain', '', 'nul \0', 'half \ud800', 'a "quote" \\', '\\u0000', 'é 🙂\n', '\0'.repeat(100), 'x'.repeat(101)]
    .concat([7, null, ['list'], { code: 'nested' }])
    .map((code) => closing({ text: '\0 \udc00 \\", "data":{"code":"in the text"}' }, { data: { code } })),
  closing({ data: null }, { data: { code: 'second' } }),
  closing({ data: ['code'] }),
  closing({ data: { '\0': 1, other: { code: 'nested' } } }),
  closing({ text: 'No data.' }),
  { type: 'ended', state: 'TASK_STATE_FAILED' },
];

onBothFixtures('format 1', (restore) => {
  const setClosingEntry = ({ query, entryAt }, body) => query(`UPDATE log SET body = '${body}' WHERE ${entryAt(2, 4)}`);

  test('reads the same unmigrated, migrated, and across a migration', async () => {
    const fixture = await restore();
    const [{ db, tasks }, now, before] = [fixture, Date.now(), await contents(fixture)];
    const reader = await open(db, { readOnly: true });
    const unmigrated = await everythingIn(reader, tasks, now);
    expect(unmigrated[0].map(({ code }) => code).filter(Boolean)).toEqual([
      'card_declined',
      'out_of_scope',
      'internal',
    ]);
    expect([await fixture.format(), await contents(fixture)]).toEqual([1, before]);

    const writer = await open(db);
    expect(await everythingIn(writer, tasks, now)).toEqual(unmigrated);
    expect(await everythingIn(reader, tasks, now)).toEqual(unmigrated);
    const { task } = await writer.create(newTask({ version: 7 }));
    expect(await reader.get(task.id)).toEqual(task);
  });

  test('shows a reader every table and column of format 2', async () => {
    const [migrated, unmigrated] = [await restore(), await restore()];
    await open(migrated.db);
    const { dialect } = await open(unmigrated.db, { readOnly: true });
    const columns = await migrated.columns();
    expect(columns).toContainEqual({ table: 'formats', column: 'oldest_compatible' });
    for (const { table, column } of columns) {
      const read = dialect.rows(`SELECT ${table}.${column} FROM ${dialect.table(table)} LIMIT 1`);
      await expect(read, `src/store/format-1.ts needs ${table}.${column}`).resolves.toBeInstanceOf(Array);
    }
  });

  test('a read-only store refuses writes, in either format', async () => {
    const fixture = await restore();
    const { db, tasks } = fixture;
    for (const format of [1, 2]) {
      if (format === 2) await open(db);
      const [reader, before] = [await open(db, { readOnly: true }), await contents(fixture)];
      for (const write of [
        () => reader.create(newTask()),
        () => reader.write(tasks.asking.id, { kind: 'pause', entry: { type: 'paused', cause: 'operator' } }),
        () => reader.claim({ node: 'n', agents: ['subject'], limit: 1, poison: false }),
        () => reader.prune({ before: Date.now(), limit: 99 }),
        () => reader.acquireLease('n', 1000),
        () => reader.outbox.retry(),
      ])
        await expect(write()).rejects.toThrow();
      expect([await fixture.format(), await contents(fixture)]).toEqual([format, before]);
    }
  });

  test("a failure's code is that of a new failure, whatever its message holds", async () => {
    const fixture = await restore();
    const { db, tasks, query, entryAt } = fixture;
    const reader = await open(db, { readOnly: true });
    for (const entry of CLOSING_ENTRIES) {
      await setClosingEntry(fixture, JSON.stringify(entry));
      expect((await reader.get(tasks.failed.id)).code, JSON.stringify(entry)).toBe(failureCode(entry));
    }

    const deep = `{"type":"ended","state":"TASK_STATE_FAILED","message":{"parts":[{"data":{"code":"deep","d":${'['.repeat(50_000)}${']'.repeat(50_000)}}}]}}`;
    const bodies = [...CLOSING_ENTRIES.map((entry) => JSON.stringify(entry)), deep, '{"type":"ended', 'null'];
    await query(`DELETE FROM log WHERE ${entryAt(2, 4)}`);
    const ids = [];
    for (const body of bodies) ids.push(await fixture.addFailed(100 + ids.length, body));
    const store = await open(db);
    const codes = await Promise.all([...ids, tasks.failed.id].map(async (id) => (await store.get(id)).code));
    expect(codes).toEqual([...CLOSING_ENTRIES.map(failureCode), 'deep', null, null, null]);
  });

  test('is refused untouched while a node renews its lease', async () => {
    const fixture = await restore();
    const renew = (ms) => fixture.query(`UPDATE nodes SET expires_at = ${fixture.inMilliseconds(ms)}`);
    await renew(15_000);
    let renewed;
    await expect(openStore(fixture.db, { onProgress: () => (renewed = renew(16_000)) })).rejects.toThrow(IN_USE);
    await renewed;
    expect(await fixture.format()).toBe(1);
  });

  test("waits out a killed node's short lease, and says how long a long one lasts", async () => {
    const fixture = await restore();
    const lease = (ms) => fixture.query(`UPDATE nodes SET expires_at = ${fixture.inMilliseconds(ms)}`);
    await lease(HOUR);
    await expect(openStore(fixture.db)).rejects.toThrow(/its lease runs out in 3[56]\d\d s/);
    await lease(15_000);
    const messages = [];
    // Deleting the lease stands for its running out.
    const onProgress = (message) => messages.push(message) === 1 && fixture.query('DELETE FROM nodes');
    await open(fixture.db, { onProgress });
    expect(messages).toEqual([expect.stringMatching(/^Waiting up to \d+ s/), expect.stringMatching(/^Migrating/)]);
  });

  test('a node of format 1 that wakes after the migration can neither join nor claim', async () => {
    const { db, query, inMilliseconds } = await restore();
    const statements = [
      `INSERT INTO nodes (id, expires_at) VALUES ('old', ${inMilliseconds(-1)})`,
      'SELECT key FROM tasks WHERE due_at IS NOT NULL AND losses < 2',
      'SELECT kind, lane FROM cursors',
    ];
    for (const statement of statements) await query(statement);
    await open(db);
    expect(await query('SELECT id FROM nodes')).toEqual([]);
    for (const statement of statements) await expect(query(statement)).rejects.toThrow(/agents|losses|lane/);
  });

  describe('a format 3', () => {
    const sql = "ALTER TABLE tasks ADD COLUMN extra TEXT NOT NULL DEFAULT 'x'";

    test('that only adds is migrated to beside a live node, and opens as it is', async () => {
      const fixture = await restore();
      const running = await open(fixture.db);
      await running.acquireLease('n', HOUR);
      await fixture.migrateTo({ sql, oldestCompatible: 2 });
      expect(await running.renewLease('n', HOUR)).toBe(true);
      for (const store of [running, await open(fixture.db)]) {
        const { task } = await store.create(newTask());
        expect(await store.claim({ node: 'n', agents: ['a'], limit: 9, poison: false })).toMatchObject([
          { id: task.id },
        ]);
        expect(await (await open(fixture.db, { readOnly: true })).get(task.id)).toMatchObject({ node: 'n' });
      }
      expect(await fixture.format()).toBe(3);
    });

    test('that does not waits for every node to stop, and is refused untouched', async () => {
      const fixture = await restore();
      const running = await open(fixture.db);
      await running.acquireLease('n', HOUR);
      await expect(fixture.migrateTo({ sql, oldestCompatible: 3 })).rejects.toThrow(/older Baton/);
      await running.releaseLease('n');
      await fixture.migrateTo({ sql, oldestCompatible: 3 });
      for (const readOnly of [false, true])
        await expect(openStore(fixture.db, { readOnly })).rejects.toThrow(/newer Baton \(format 3.*Upgrade/);
      expect(await fixture.format()).toBe(3);
    });
  });
});

describe('on SQLite', () => {
  test('a process lock outweighs the lease, both ways', async () => {
    const { db, query, inMilliseconds } = sqliteFixture();
    const [[{ id }], locks] = [await query('SELECT id FROM nodes'), new ProcessLocks(db)];
    locks.hold(id);
    await expect(openStore(db)).rejects.toThrow(IN_USE);
    await query(`UPDATE nodes SET expires_at = ${inMilliseconds(HOUR)}`);
    locks.releaseAll();
    await open(db);
    expect(locks.has(id)).toBe(false);
  });

  test('a backup of format 1 migrates neither the store nor the copy', async () => {
    const [{ db, tasks, format }, copy] = [sqliteFixture(), scratchPath('copy.db')];
    backUp(db, copy);
    expect(await format()).toBe(1);
    const messages = [];
    const store = await open(copy, { onProgress: (message) => messages.push(message) });
    expect(messages).toEqual([expect.stringContaining('from format 1')]);
    expect(await store.get(tasks.failed.id)).toMatchObject({ code: 'card_declined' });
  });

  test('a reader creates no store', async () => {
    const path = scratchPath('absent.db');
    await expect(openStore(path, { readOnly: true })).rejects.toThrow(/no store at/);
    expect(existsSync(path)).toBe(false);
  });
});

directAndPooled('format 1 on PostgreSQL', (_, createDatabase) => {
  test('eight nodes that start at once migrate it once, however short their timeouts', async () => {
    const fixture = await postgresFixture(await createDatabase());
    await fixture.query(`
      INSERT INTO tasks SELECT ${copyOfFailed('n')} FROM tasks, generate_series(100, 4599) AS n WHERE key = 2;
      INSERT INTO log SELECT n, at, seq, type, body FROM log, generate_series(100, 4599) AS n WHERE task = 2 AND seq = 4`);
    const messages = [];
    const options = { onProgress: (message) => messages.push(message) };
    await Promise.all(
      Array.from({ length: 8 }, () => open(`${fixture.db}?statement_timeout=1&lock_timeout=1`, options)),
    );
    expect(messages).toHaveLength(1);
    expect(await fixture.query("SELECT count(*)::int FROM tasks WHERE code = 'card_declined'")).toEqual([
      { count: 4501 },
    ]);
  });

  test('a node that is joining as the migration begins is seen', async () => {
    const fixture = await postgresFixture(await createDatabase());
    const joining = await connect(fixture.db);
    await joining.query("BEGIN; INSERT INTO baton.nodes VALUES ('old', now() + interval '1 hour')");
    const refused = expect(openStore(fixture.db)).rejects.toThrow(/older Baton has it in use/);
    await expect.poll(() => fixture.query('SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1);
    await joining.query('COMMIT');
    await refused;
    expect(await fixture.format()).toBe(1);
  });
});
