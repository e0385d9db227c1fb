/** Passing a turn on reads a few rows, however long a queue is. Rows are counted, and not timed. */
import { expect, onTestFinished, test } from 'vitest';
import { interruptedTasks, pendingTurns } from '../../src/store/context-queries.js';
import { openStore } from '../../src/store/index.js';
import { postgresDialect } from '../../src/store/postgres/dialect.js';
import { openDatabase } from '../../src/store/sqlite/database.js';
import { sqliteDialect } from '../../src/store/sqlite/dialect.js';
import { POSTGRES, postgresForSuite } from '../support/postgres.js';
import { requires } from '../support/requires.js';
import { scratchPath } from '../support/scratch.js';
import { connect } from './format-1/fixtures.js';
import { newTask } from './new-task.js';

const WAITERS = 10_000;
const MAX_ROWS_READ = 30;
const OTHER = { context: 'other', agent: 'a', owner: 'o' };

/** Stores a long queue and a short one. Resolves to the queues' first tasks. */
async function fill(db) {
  const store = await openStore(db);
  const entry = { ...newTask().entry, perContext: 'queue' };
  const create = async (length, fields) =>
    (await Promise.all(Array.from({ length }, () => store.create(newTask(fields)))))[0].task.id;
  const firsts = [await create(WAITERS, { entry }), await create(1, { entry, contextId: OTHER.context })];
  await store.close();
  return firsts;
}

/** Leaves the marks of the newest task of each queue. */
const clearMarks = (tasks) => `UPDATE ${tasks} SET turn_pending = NULL WHERE key < ${WAITERS}`;

async function expectNext(dialect, firsts) {
  expect((await pendingTurns(dialect, 500)).map(({ next }) => next)).toEqual(firsts);
  expect(await interruptedTasks(dialect, OTHER, 500)).toEqual([]);
}

test('on SQLite', async () => {
  const path = scratchPath('baton.db');
  const firsts = await fill(path);
  const db = await openDatabase(path);
  onTestFinished(() => void db.close());
  db.exec(clearMarks('tasks'));
  let rowsRead = 0;
  db.function('counted', (_) => ++rowsRead);
  const sql = (source) => db.prepare(source.replaceAll('WHERE context_id', 'WHERE counted(agent) AND context_id'));
  await expectNext(sqliteDialect(sql), firsts);
  expect(rowsRead).toBeGreaterThan(0);
  expect(rowsRead).toBeLessThan(MAX_ROWS_READ);
});

requires(POSTGRES)('on PostgreSQL', () => {
  const postgres = postgresForSuite();
  const ROWS_READ = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int AS count FROM pg_class
    WHERE relnamespace = 'baton'::regnamespace`;

  test('with no statistics, with those of a burst, and with fresh ones', async () => {
    const db = await postgres.createDatabase();
    const firsts = await fill(db);
    const client = await connect(db);
    const sql = async (text, values?) => (await client.query(text, values)).rows;
    const rowsRead = async () => (await sql(ROWS_READ))[0].count;
    const clear = [clearMarks('baton.tasks'), 'VACUUM baton.tasks'];
    const burst = [`UPDATE baton.tasks SET turn_pending = 'advance' WHERE turn IS NOT NULL`, 'ANALYZE', ...clear];

    for (const statements of [clear, burst, ['ANALYZE']]) {
      for (const statement of statements) await sql(statement);
      await sql('BEGIN');
      const before = await rowsRead();
      await expectNext(postgresDialect(sql), firsts);
      const read = (await rowsRead()) - before;
      expect(read, statements.join()).toBeGreaterThan(0);
      expect(read, statements.join()).toBeLessThan(MAX_ROWS_READ);
      await sql('ROLLBACK');
    }
  });
});
