/**
 * Makes a large store of format 1 from the tests' fixtures, which the release of that format wrote. Their first seven
 * tasks are copied in SQL: of ten copies, four are completed, three have failed or been rejected, and three are waiting.
 */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import SQLite from 'better-sqlite3';
import pg from 'pg';

export interface Format1Store {
  db: string;
  /** Runs a query whose tables have no schema's name. */
  rows(query: string): Promise<unknown[]>;
}

/** The key of the fixture's task that the task `n` is a copy of. */
const ORIGINAL = 'CASE WHEN n % 10 < 7 THEN n % 10 + 1 ELSE 1 END';
const ID = 'substr(id, 1, 24) || (100000000000 + n)';
const TASK = `n, ${ID}, agent, owner, ${ID}, ${ID}, created_at + n, deadline, state, status_at + n, status_seq, seq, bytes,
  node, epoch, due_at + n, losses`;
const SET_ASIDE = `
  CREATE TEMP TABLE first_tasks AS SELECT * FROM tasks;
  CREATE TEMP TABLE first_log AS SELECT * FROM log;
  DELETE FROM tasks; DELETE FROM log; DELETE FROM messages; DELETE FROM cursors; DELETE FROM nodes`;

export function sqliteFormat1(db: string, count: number): Format1Store {
  const using = <T>(use: (connection: SQLite.Database) => T): T => {
    const connection = new SQLite(db);
    try {
      return use(connection);
    } finally {
      connection.close();
    }
  };
  const keys = `WITH RECURSIVE keys(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM keys WHERE n < ${count})`;
  using((connection) =>
    connection.exec(`
      ${fixture('sqlite')}
      -- A rollback journal does not write new pages twice.
      PRAGMA journal_mode = DELETE; PRAGMA cache_size = -200000;
      BEGIN; ${SET_ASIDE}; DELETE FROM totals;
      ${keys} INSERT INTO tasks SELECT ${TASK}, randomblob(16) FROM keys CROSS JOIN first_tasks ON key = ${ORIGINAL};
      ${keys} INSERT INTO log SELECT (n << 20) + position % (1 << 20), at + n, type, body
        FROM keys CROSS JOIN first_log ON position >> 20 = ${ORIGINAL};
      INSERT INTO messages SELECT message_key, key, 0 FROM tasks ORDER BY message_key;
      INSERT INTO totals SELECT agent, owner, state, count(*) FROM tasks WHERE state IN (3, 4, 7) GROUP BY agent, owner, state;
      COMMIT; PRAGMA journal_mode = WAL`),
  );
  return { db, rows: (query) => Promise.resolve(using((connection) => connection.prepare(query).all())) };
}

/** `db` is the URL of an empty database. */
export async function postgresFormat1(db: string, count: number): Promise<Format1Store> {
  const rows = async (query: string): Promise<unknown[]> => {
    const client = new pg.Client({ connectionString: db, options: '-c search_path=baton' });
    await client.connect();
    return (await client.query<object>(query).finally(() => client.end())).rows;
  };
  const keys = `generate_series(1, ${count}) AS n`;
  await rows(fixture('postgres'));
  await rows(`
    ${SET_ASIDE};
    INSERT INTO tasks SELECT ${TASK} FROM ${keys} JOIN first_tasks ON key = ${ORIGINAL} ORDER BY n;
    INSERT INTO log SELECT n, at + n, seq, type, body FROM ${keys},
      LATERAL (SELECT * FROM first_log WHERE task = ${ORIGINAL} OFFSET 0) entries;
    INSERT INTO messages SELECT gen_random_uuid(), key FROM tasks;
    SELECT setval('task_keys', ${count})`);
  // A store that grew in use has been vacuumed and written out.
  await rows('VACUUM ANALYZE');
  await rows('CHECKPOINT');
  return { db, rows };
}

function fixture(name: string): string {
  return readFileSync(join(import.meta.dirname, '../test/store/format-1', `${name}.sql`), 'utf8');
}
