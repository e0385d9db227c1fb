/** Copies a SQLite store into PostgreSQL, a batch at a time, in one transaction. */
import pg from 'pg';
import { SetupError } from '../util/setup-error.js';
import { openDatabase } from './postgres/database.js';
import { MIGRATIONS } from './postgres/migrations.js';
import { UNFINISHED } from './rows.js';
import { exportBatches, openForExport, type Batch } from './sqlite/export.js';

export interface Moved {
  tasks: number;
  unfinished: number;
}

export async function moveStore(file: string, url: string): Promise<Moved> {
  try {
    const source = openForExport(file);
    return await importBatches(url, exportBatches(source)).finally(() => source.close());
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(`Cannot move ${file} to PostgreSQL: ${(error as Error).message}. The file is as it was.`);
  }
}

async function importBatches(url: string, batches: Iterable<Batch>): Promise<Moved> {
  const database = await openDatabase(url);
  await database.close();
  if (database.format > MIGRATIONS.length) {
    throw new SetupError('The PostgreSQL database was set up by a newer Baton. Move the store with that one.');
  }
  // There is no timeout, since counting a large store is slow. A lost connection is reported by the next statement.
  const client = new pg.Client(database.config).on('error', () => undefined);
  await client.connect();
  try {
    // Tasks keep their keys, so the lock stops nodes from storing a task until the key sequence has moved past them.
    await client.query(
      `BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '10s'; LOCK TABLE baton.tasks IN EXCLUSIVE MODE`,
    );
    if ((await client.query('SELECT FROM baton.tasks LIMIT 1')).rowCount) {
      throw new SetupError('The PostgreSQL database holds tasks already. Name one that has none.');
    }
    // A database whose tasks have all been deleted still has the rows of the limits that they used.
    await client.query('DELETE FROM baton.limits; DELETE FROM baton.limit_keys; DELETE FROM baton.limit_waiters');
    // A server that was tried on the database has left its schedules and cards there.
    await client.query('DELETE FROM baton.schedules; DELETE FROM baton.cards');
    for (const { table, columns, json } of batches) {
      // The file's secrets replace the database's own, so that the callback URLs which were given out go on working.
      const replace = table === 'secrets' ? 'ON CONFLICT (name) DO UPDATE SET value = excluded.value' : '';
      const rows = `json_populate_recordset(NULL::baton.${table}, $1)`;
      await client.query(`INSERT INTO baton.${table} (${columns}) SELECT ${columns} FROM ${rows} ${replace}`, [json]);
    }
    await client.query(`SELECT setval('baton.task_keys', max(key)) FROM baton.tasks`);
    await client.query(
      'ANALYZE baton.tasks, baton.log, baton.messages, baton.cursors, baton.tags, baton.limit_waiters',
    );
    const { rows } = await client.query<Moved>(
      `SELECT count(*) AS tasks, count(*) FILTER (WHERE ${UNFINISHED}) AS unfinished FROM baton.tasks`,
    );
    await client.query('COMMIT');
    return rows[0] as Moved;
  } finally {
    // This rolls back what was not committed.
    await client.end();
  }
}
