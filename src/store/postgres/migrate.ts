import type { ClientBase } from 'pg';
import { SetupError } from '../../util/setup-error.js';
import { excludesOlderNodes, migratingMessage, requireCompatible, type OpenOptions } from '../formats.js';
import { OlderNodes } from '../older-nodes.js';
import { liveLeases } from './leases.js';
import { MIGRATIONS } from './migrations.js';

/** The key of the advisory lock for migrations: the letters "BATN". */
const MIGRATION_LOCK = 0x4241544e;

/** Resolves to the store's format, which is 0 if there is no store yet. Throws if this code may not use it. */
export async function checkFormat(client: ClientBase, migrations = MIGRATIONS): Promise<number> {
  const { rows } = await client.query(
    `SELECT current_setting('server_encoding') AS encoding,
       ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'baton') AS tables`,
  );
  const { encoding, tables } = rows[0] as { encoding: string; tables: string[] };
  if (encoding !== 'UTF8') throw new SetupError(`The database's encoding is ${encoding}. Create one with UTF8.`);
  if (tables.length === 0) return 0;
  if (!tables.includes('format')) {
    throw new SetupError('The database has another program\'s schema "baton". Choose another database.');
  }
  const version = (await client.query<{ version: number }>('SELECT version FROM baton.format')).rows[0]?.version ?? 0;
  if (version > migrations.length) {
    const stored = await client.query<{ oldest: number }>(
      'SELECT oldest_compatible AS oldest FROM baton.formats WHERE format = $1',
      [version],
    );
    requireCompatible('The database', version, stored.rows[0]?.oldest, migrations.length);
  }
  return version;
}

/**
 * Runs the pending migrations in one transaction, under a lock, so nodes that start together migrate once, and resolves
 * to the store's format. After a failure the caller must close the connection, which rolls the transaction back. With
 * `existing`, a store that needs no migration is only read.
 */
export async function migrate(
  client: ClientBase,
  migrations = MIGRATIONS,
  { existing, onProgress }: OpenOptions = {},
): Promise<number> {
  // The timeout frees the lock if this node freezes. READ COMMITTED lets a node that waited see the first one's tables.
  // A migration takes as long as it needs, and so does the wait for another node's. Only a wait for a table is bounded.
  await client.query(
    `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
     SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(${MIGRATION_LOCK});
     SET LOCAL lock_timeout = '30s'`,
  );
  const from = await checkFormat(client, migrations);
  if (from === 0) await createSchema(client);
  if (from < migrations.length && excludesOlderNodes(migrations, from)) await removeLeases(client);
  if (from > 0 && from < migrations.length) onProgress?.(migratingMessage(from, migrations.length));
  let format = from;
  for (const { sql, backfill, oldestCompatible } of migrations.slice(from)) {
    await client.query(sql);
    await backfill?.(client);
    if (++format > 1) await client.query('INSERT INTO baton.formats VALUES ($1, $2)', [format, oldestCompatible]);
  }
  if (format > from || !existing) await addReplicaIdentity(client);
  if (format > from) await client.query('UPDATE baton.format SET version = $1', [format]);
  await client.query('COMMIT');
  return format;
}

/** A user with a schema of its own may not have the privilege that even `IF NOT EXISTS` needs. */
async function createSchema(client: ClientBase): Promise<void> {
  const { rowCount } = await client.query("SELECT FROM pg_namespace WHERE nspname = 'baton'");
  if (!rowCount) await client.query('CREATE SCHEMA baton');
}

/** Removes the leases of the older nodes, which must all be dead. The lock keeps any from taking a new one. */
async function removeLeases(client: ClientBase): Promise<void> {
  const requireNone = async (): Promise<void> => {
    const leases = await liveLeases(client);
    if (leases.length > 0) throw new OlderNodes(leases);
  };
  // The first look takes no lock, so that a refusal holds up no live node.
  await requireNone();
  await client.query('LOCK TABLE baton.nodes');
  await requireNone();
  await client.query('DELETE FROM baton.nodes');
}

/**
 * The first migration makes `baton.format` with no primary key, and PostgreSQL refuses to update such a table once it is
 * in a publication. Adding the key is not part of a migration, because it need not succeed.
 * The identity is the whole row, so that a subscriber whose copy of the table has no key can apply an update.
 */
async function addReplicaIdentity(client: ClientBase): Promise<void> {
  const { rowCount } = await client.query(
    `SELECT FROM pg_class WHERE oid = 'baton.format'::regclass AND relreplident = 'd' AND pg_has_role(relowner, 'USAGE')
       AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`,
  );
  if (!rowCount) return;
  // A store opens without the key, so if the table is busy, as during pg_dump, or may not be altered, a later start adds it.
  await client
    .query(
      `SAVEPOINT repair; LOCK TABLE baton.format NOWAIT;
       ALTER TABLE baton.format ADD PRIMARY KEY (version), REPLICA IDENTITY FULL`,
    )
    .catch(() => client.query('ROLLBACK TO SAVEPOINT repair'));
}
