/** Claims beside many tasks that they do not take. The cost is counted in rows read, not timed. */
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/index.js';
import * as postgresClaims from '../../src/store/postgres/claims.js';
import * as sqliteClaims from '../../src/store/sqlite/claims.js';
import { openDatabase } from '../../src/store/sqlite/database.js';
import { statementCache } from '../../src/store/sqlite/statements.js';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { requires } from '../support/requires.js';
import { scratchPath } from '../support/scratch.js';
import { connect } from './format-1/fixtures.js';
import { newTask } from './new-task.js';

const BACKLOG = 3000;
const MAX_ROWS_READ = 30;

/** Queues the backlog, and then one task that the node can run, which is therefore the last to be due. */
async function queueBehindBacklog(db, version) {
  let now = 1000;
  const store = await openStore(db, { now: () => now });
  await Promise.all(Array.from({ length: BACKLOG }, (_, n) => store.create(newTask({ version: 3 + (n % 50) }))));
  // The node could run these, but they are not due.
  await Promise.all(Array.from({ length: 100 }, () => store.create(newTask({ node: 'other' }))));
  now++;
  const { task } = await store.create(newTask({ version: Math.max(version - 1, 0) }));
  await store.close();
  const request = { node: 'n', agents: ['a'], versions: new Map([['a', version]]), limit: 10, poison: true };
  return { task, request };
}

/** Thirty owners have tasks queued, and the claim takes one from each of ten. `others` describes the rest of the store. */
async function queueAmong(db, others) {
  const store = await openStore(db, { now: () => 1000 });
  await Promise.all(Array.from({ length: 300 }, (_, n) => store.create(newTask({ owner: `m${10 + (n % 30)}` }))));
  await Promise.all(
    Array.from({ length: BACKLOG }, async (_, n) => {
      const owner = others === 'one backlog' ? 'm20' : `${others === 'sleeping owners' ? 'm1' : 'z'}${n}`;
      const { task } = await store.create(newTask({ owner, node: others === 'sleeping owners' ? 'n' : null }));
      if (task.node) await store.write(task.id, { kind: 'release', epoch: 1, after: 1, dueAt: 9000, why: 'parked' });
    }),
  );
  await store.close();
  return { node: 'n', agents: ['a'], limit: 10, poison: true, after: { agent: 'a', owner: 'm14' } };
}
const OTHERS = ['one backlog', 'queued owners', 'sleeping owners'];
const NEXT_TEN = Array.from({ length: 10 }, (_, n) => ({ owner: `m${15 + n}` }));
const MAX_ROWS_FOR_TEN = 120;

async function countingSqlite(path) {
  const db = await openDatabase(path);
  onTestFinished(() => void db.close());
  let rowsRead = 0;
  // SQLite tests the conditions that an index covers first, and in order, so this one sees each row that a scan reads.
  db.function('counted', (_) => ++rowsRead);
  const prepare = statementCache(db);
  return { sql: (source) => prepare(source.replace('WHERE', 'WHERE counted(agent) AND')), rowsRead: () => rowsRead };
}

test.each([0, 2])('on SQLite, a node of version %i reads no task of the backlog', async (version) => {
  const path = scratchPath('baton.db');
  const { task, request } = await queueBehindBacklog(path, version);
  const { sql, rowsRead } = await countingSqlite(path);
  expect(sqliteClaims.upcomingWork(sql, request, 2000).dueAt).toBe(task.dueAt);
  expect(sqliteClaims.claimTasks(sql, request, 2000)).toMatchObject([{ id: task.id }]);
  expect(rowsRead()).toBeGreaterThan(0);
  expect(rowsRead()).toBeLessThan(MAX_ROWS_READ);
});

test.each(OTHERS)('on SQLite, a claim reads few rows beside %s', async (others) => {
  const path = scratchPath('baton.db');
  const request = await queueAmong(path, others);
  const { sql, rowsRead } = await countingSqlite(path);
  expect(sqliteClaims.upcomingWork(sql, request, 2000).queued).toBe(true);
  expect(sqliteClaims.claimTasks(sql, request, 2000)).toMatchObject(NEXT_TEN);
  expect(rowsRead()).toBeLessThan(MAX_ROWS_FOR_TEN);
});

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  const ROWS_READ = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int AS count FROM pg_class
    WHERE relnamespace = 'baton'::regnamespace`;

  /** Runs `work` without statistics and then with them. */
  async function expectFewRows(db, most, work) {
    const client = await connect(db);
    const sql = async (text, values?) => (await client.query(text, values)).rows;
    const rowsRead = async () => (await sql(ROWS_READ))[0].count;
    for (const analyzed of [false, true]) {
      if (analyzed) await sql('ANALYZE');
      await sql('BEGIN');
      const before = await rowsRead();
      await work(sql);
      const read = (await rowsRead()) - before;
      expect(read).toBeGreaterThan(0);
      expect(read, `analyzed: ${analyzed}`).toBeLessThan(most);
      await sql('ROLLBACK');
    }
  }

  test.each([0, 2])('a node of version %i reads no task of the backlog', async (version) => {
    const db = await postgres.createDatabase();
    const { task, request } = await queueBehindBacklog(db, version);
    await expectFewRows(db, MAX_ROWS_READ, async (sql) => {
      expect(Number((await postgresClaims.upcomingWork(sql, request, 2000)).dueAt)).toBe(task.dueAt);
      expect(await postgresClaims.claimTasks(sql, request, 'claim', 2000)).toMatchObject([{ id: task.id }]);
    });
  });

  test.each(OTHERS)('a claim reads few rows beside %s', async (others) => {
    const db = await postgres.createDatabase();
    const request = await queueAmong(db, others);
    await expectFewRows(db, MAX_ROWS_FOR_TEN, async (sql) => {
      expect((await postgresClaims.upcomingWork(sql, request, 2000)).queued).toBe(true);
      expect(await postgresClaims.claimTasks(sql, request, 'claim', 2000)).toMatchObject(NEXT_TEN);
    });
  });
});
