/** Restores the stores that `record.js` dumped, with their leases run out, and gives plain SQL on either database. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { describe, onTestFinished } from 'vitest';
import { migrate as migratePostgres } from '../../../src/store/postgres/migrate.js';
import { MIGRATIONS as POSTGRES_MIGRATIONS } from '../../../src/store/postgres/migrations.js';
import { migrate as migrateSqlite } from '../../../src/store/sqlite/migrate.js';
import { MIGRATIONS as SQLITE_MIGRATIONS } from '../../../src/store/sqlite/migrations.js';
import { POSTGRES, postgresForSuite } from '../../support/postgres.js';
import { requires } from '../../support/requires.js';
import { scratchPath } from '../../support/scratch.js';

export const SUBJECT = join(import.meta.dirname, 'subject.ts');
/** By now the short sleep is over, and the call has not yet been silent for so long that it is only polled. */
const KILLED_MS_AGO = 4000;

/** Reads a dump with its times moved, so that its server was killed a moment ago, and with its hosts replaced. */
function readFixture(name, hosts = {}) {
  const read = (extension) => readFileSync(join(import.meta.dirname, `${name}.${extension}`), 'utf8');
  const recorded = JSON.parse(read('json'));
  const shift = Date.now() - KILLED_MS_AGO - recorded.killedAt;
  const adapt = (text) =>
    text
      .replace(/\b1\d{12}\b/g, (time) => String(Number(time) + shift))
      .replace(/\d{4}-[\d-]{5}T[\d:.]+Z/g, (time) => new Date(Date.parse(time) + shift).toISOString())
      .replace(/127\.0\.0\.1:\d+/g, (host) => hosts[host === recorded.hosts.hook ? 'hook' : 'server'] ?? host);
  return { dump: adapt(read('sql')), tasks: JSON.parse(adapt(read('json'))).tasks };
}

/** The columns for a copy of the failed task, whose key is 2 and whose last entry is its fourth. The new key is its id. */
export function copyOfFailed(key) {
  return `${key}, ${key}, agent, owner, context_id, ${key}, created_at, deadline, state, status_at, status_seq, seq, bytes,
    node, epoch, due_at, losses`;
}

export function sqliteFixture(hosts?) {
  const [db, { dump, tasks }] = [scratchPath('baton.db'), readFixture('sqlite', hosts)];
  const using = (use) => {
    const connection = new Sqlite(db);
    try {
      return use(connection);
    } finally {
      connection.close();
    }
  };
  using((connection) => connection.exec(`PRAGMA synchronous = OFF; ${dump} UPDATE nodes SET expires_at = 0`));
  const query = async (text) =>
    using((connection) => {
      const statement = connection.prepare(text);
      return statement.reader ? statement.all() : void statement.run();
    });
  return {
    db,
    tasks,
    query,
    format: async () => (await query('PRAGMA user_version'))[0].user_version,
    columns: () =>
      query(`SELECT tables.name AS "table", columns.name AS "column"
        FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns WHERE tables.type = 'table'`),
    inMilliseconds: (ms) => Date.now() + ms,
    entryAt: (key, seq) => `position = ${key * 2 ** 20 + seq}`,
    addFailed: async (key, body) => {
      await query(`INSERT INTO tasks SELECT ${copyOfFailed(key)}, message_key FROM tasks WHERE key = 2`);
      await query(`INSERT INTO log VALUES (${key * 2 ** 20 + 4}, 0, 'ended', '${body}')`);
      return String(key);
    },
    /** Migrates as a later release would, which has one more migration. */
    migrateTo: async (next) => using((connection) => migrateSqlite(connection, [...SQLITE_MIGRATIONS, next])),
  };
}

export async function postgresFixture(db, hosts?) {
  const { dump, tasks } = readFixture('postgres', hosts);
  const using = async (use) => {
    const client = await connect(db);
    return use(client).finally(() => client.end());
  };
  // The dump's settings are left out, because they would stay on a pooler's connection.
  await using((client) => client.query(dump.replace(/^(SET |SELECT pg_catalog.set_config).*/gm, '')));
  const inSchema = (text) => `SET LOCAL search_path = baton; ${text}`;
  const query = (text) => using(async (client) => (await client.query(inSchema(text))).at(-1).rows);
  const inMilliseconds = (ms) => `now() + interval '${ms} ms'`;
  await query(`UPDATE nodes SET expires_at = ${inMilliseconds(-1)}`);
  return {
    db,
    tasks,
    query,
    format: async () => (await query('TABLE format'))[0].version,
    columns: () =>
      query(`SELECT table_name AS "table", column_name AS "column" FROM information_schema.columns
        WHERE table_schema = 'baton'`),
    inMilliseconds,
    entryAt: (key, seq) => `task = ${key} AND seq = ${seq}`,
    addFailed: async (key, body) => {
      await query(`INSERT INTO tasks SELECT ${copyOfFailed(key)} FROM tasks WHERE key = 2;
        INSERT INTO log VALUES (${key}, 0, 4, 'ended', '${body}')`);
      return String(key);
    },
    migrateTo: (next) =>
      using((client) => migratePostgres(client, [...POSTGRES_MIGRATIONS, { ...next, sql: inSchema(next.sql) }])),
  };
}

/** Opens a connection that is closed with the test. */
export async function connect(url) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** Declares the suite for each database. It is given a function that restores the fixture, and the database's name. */
export function onBothFixtures(title, suite) {
  describe(`${title}, on SQLite`, () => suite(async (hosts?) => sqliteFixture(hosts), 'sqlite'));
  requires(POSTGRES)(`${title}, on PostgreSQL`, () => {
    const postgres = postgresForSuite();
    suite(async (hosts?) => postgresFixture(await postgres.createDatabase(), hosts), 'postgres', postgres);
  });
}

/** Every row that a migration might change. */
export function contents({ query }) {
  const tables = ['tasks', 'log', 'messages', 'cursors', 'nodes'];
  const rowsOf = async (table) => (await query(`SELECT * FROM ${table}`)).map((row) => JSON.stringify(row)).sort();
  return Promise.all(tables.map(rowsOf));
}
