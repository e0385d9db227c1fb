/** Connections to PostgreSQL. Every statement stands alone, as a pooler in transaction mode requires. */
import pg from 'pg';
import { retry } from '../../util/retry.js';
import { SetupError } from '../../util/setup-error.js';
import type { OpenOptions } from '../formats.js';
import { withoutOlderNodes } from '../older-nodes.js';
import { toSetupError } from './advice.js';
import { onFormat1 } from './format-1.js';
import { checkFormat, migrate } from './migrate.js';
import { MIGRATIONS } from './migrations.js';
import { Pool } from './pool.js';
import { DEFAULT_TIMEOUTS_MS } from './timeouts.js';
import type { Sql } from './sql.js';
import { readUrl } from './url.js';

/** TCP probes begin after this much silence. They find a dead connection that has no timeout, such as the listening one. */
const KEEPALIVE_MS = 10_000;
/** The first statement is bounded, because a pooler accepts connections even while its database is down. */
const FIRST_STATEMENT = { query_timeout: 30_000 };
const DEADLOCK = '40P01';
const MAX_DEADLOCKS = 5;

export interface Database {
  sql: Sql;
  /** Like `sql`, with a longer timeout, for a statement whose work grows with the stored data. */
  slowSql: Sql;
  /** The settings for opening a connection outside the pool. */
  config: pg.ClientConfig;
  /** The store's format when it was opened. */
  format: number;
  close(): Promise<void>;
}

/** Connects and, unless it is to be read-only, migrates. Throws a `SetupError` that says why if it cannot. */
export async function openDatabase(url: string, options: OpenOptions = {}): Promise<Database> {
  const { connectionString, place, timeouts } = readUrl(url);
  const types = new pg.TypeOverrides();
  // Keys and times are far below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const config = {
    connectionString,
    fallback_application_name: 'baton',
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_MS,
    connectionTimeoutMillis: timeouts.connect ?? DEFAULT_TIMEOUTS_MS.startup,
    types,
  };
  // A migration locks several tables, so it may deadlock with a query of the console that reads two.
  const prepare = (): Promise<number> =>
    retry(() => prepareStore(config, options), {
      waitAfter: (error, failures) =>
        error instanceof pg.DatabaseError && error.code === DEADLOCK && failures < MAX_DEADLOCKS ? 0 : undefined,
    });
  const format = await withoutOlderNodes(prepare, options).catch((error: unknown) => {
    throw toSetupError(error as NodeJS.ErrnoException, place);
  });
  const pool = new Pool(config, timeouts, options.readOnly);
  const forFormat = (sql: Sql): Sql => (format === 1 ? onFormat1(sql) : sql);
  let closing: Promise<void> | undefined;
  return {
    sql: forFormat((text, values) => pool.run(text, values)),
    slowSql: forFormat((text, values) => pool.run(text, values, true)),
    config,
    format,
    close: () => (closing ??= pool.close()),
  };
}

/** Resolves to the store's format. It has a connection of its own, because a migration may outlast the pool's timeouts. */
async function prepareStore(config: pg.ClientConfig, options: OpenOptions): Promise<number> {
  // A lost connection is reported by the statement that it fails.
  const client = new pg.Client(config).on('error', () => undefined);
  try {
    await client.connect();
    await (options.existing || options.readOnly ? requireStore(client) : requireWritable(client));
    return await (options.readOnly ? checkFormat(client) : migrate(client, MIGRATIONS, options));
  } finally {
    disconnect(client);
  }
}

/** Closes a connection without waiting for the server, which may never answer. */
export function disconnect(client: pg.Client): void {
  void client.end();
  client.connection.stream.destroy();
}

async function requireStore(client: pg.Client): Promise<void> {
  const { rowCount } = await client.query({
    text: "SELECT FROM pg_tables WHERE schemaname = 'baton'",
    ...FIRST_STATEMENT,
  });
  if (!rowCount) throw new SetupError("There is no store in that database. Name the server's store with --db.");
}

async function requireWritable(client: pg.Client): Promise<void> {
  const { rowCount } = await client.query({
    text: "SELECT WHERE current_setting('transaction_read_only') = 'on'",
    ...FIRST_STATEMENT,
  });
  if (!rowCount) return;
  throw new SetupError(
    'The PostgreSQL database is read-only, as a standby is. Name the primary, and a user who may write.',
  );
}
