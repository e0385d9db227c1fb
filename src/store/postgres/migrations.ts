import type { ClientBase } from 'pg';
import { SetupError } from '../../util/setup-error.js';

/** The key of the advisory lock for migrations: the letters "BATN". */
const MIGRATION_LOCK = 0x4241544e;

/** The format's version is how many of these have run. Add to the list, and never edit one that was released. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE baton.format (version integer NOT NULL);
  INSERT INTO baton.format VALUES (0);

  CREATE SEQUENCE baton.task_keys;
  CREATE TABLE baton.tasks (
    key bigint PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    agent text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    context_id text COLLATE "C" NOT NULL,
    correlation_id text COLLATE "C" NOT NULL,
    created_at bigint NOT NULL,
    deadline bigint,
    state smallint NOT NULL,
    status_at bigint NOT NULL,
    status_seq integer NOT NULL,
    seq integer NOT NULL,
    bytes bigint NOT NULL,
    node text COLLATE "C",
    epoch integer NOT NULL,
    due_at bigint,
    losses integer NOT NULL,
    -- Rises with every change, which is written only if this is as it was read.
    version integer NOT NULL DEFAULT 0,
    -- Names the statement that made the present claim.
    claim text
  );
  CREATE INDEX tasks_listed ON baton.tasks (agent, owner, state, status_at);
  CREATE INDEX tasks_in_context ON baton.tasks (context_id, agent, owner);
  CREATE INDEX tasks_correlated ON baton.tasks (correlation_id) WHERE correlation_id <> id;
  CREATE INDEX tasks_claimed ON baton.tasks (node) WHERE node IS NOT NULL;
  CREATE INDEX tasks_due ON baton.tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses < 2;
  CREATE INDEX tasks_suspect ON baton.tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses >= 2;
  CREATE INDEX tasks_deadline ON baton.tasks (agent, deadline) WHERE deadline IS NOT NULL AND state IN (1, 2, 6, 8);
  CREATE INDEX tasks_asking ON baton.tasks (status_at, due_at) WHERE state IN (6, 8);
  CREATE INDEX tasks_unusual ON baton.tasks (state, key) WHERE state > 3;
  CREATE INDEX tasks_run_unfinished ON baton.tasks (correlation_id) WHERE correlation_id <> id AND state IN (1, 2, 6, 8);

  -- The body is text, since jsonb refuses \\u0000.
  CREATE TABLE baton.log (
    task bigint NOT NULL,
    at bigint NOT NULL,
    seq integer NOT NULL,
    type text NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (task, seq)
  );

  CREATE TABLE baton.messages (key uuid PRIMARY KEY, task bigint NOT NULL);
  CREATE INDEX messages_of_task ON baton.messages (task);

  CREATE TABLE baton.cursors (
    task bigint NOT NULL,
    kind text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    lane text COLLATE "C" NOT NULL,
    target text NOT NULL,
    start integer NOT NULL,
    seq integer NOT NULL,
    due_at bigint,
    node text COLLATE "C",
    claim text,
    failures integer NOT NULL,
    failing_since bigint,
    last_error text,
    given_up smallint NOT NULL,
    PRIMARY KEY (task, kind, id)
  ) WITH (autovacuum_vacuum_scale_factor = 0.02);
  CREATE INDEX cursors_due ON baton.cursors (kind, lane, due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX cursors_claimed ON baton.cursors (node) WHERE node IS NOT NULL;
  CREATE INDEX cursors_failing ON baton.cursors (failing_since) WHERE failing_since IS NOT NULL;

  CREATE TABLE baton.nodes (id text COLLATE "C" PRIMARY KEY, expires_at timestamptz NOT NULL);
  `,
  `
  ALTER TABLE baton.tasks
    ADD COLUMN agent_version bigint NOT NULL DEFAULT 0,
    ADD COLUMN retry_of text COLLATE "C",
    ADD COLUMN paused text,
    ADD COLUMN paused_at bigint,
    ADD COLUMN paused_version bigint,
    ADD COLUMN code text COLLATE "C",
    ADD COLUMN retried_as text COLLATE "C";
  CREATE INDEX tasks_paused ON baton.tasks (paused_at, key) WHERE paused IS NOT NULL;

  -- A JSON object with the highest version of each agent that the node runs.
  ALTER TABLE baton.nodes ADD COLUMN agents text NOT NULL DEFAULT '{}';
  `,
];

/**
 * Runs the pending migrations in one transaction, under a lock, so nodes that start together migrate once. After a
 * failure the caller must close the connection, which rolls the transaction back. Without `repair`, a store that needs
 * no migration is only read.
 */
export async function migrate(client: ClientBase, migrations = MIGRATIONS, { repair = true } = {}): Promise<void> {
  // The timeout frees the lock if this node freezes. READ COMMITTED lets a node that waited see the first one's tables.
  // A migration takes as long as it needs, and so does the wait for another node's. Only a wait for a table is bounded.
  await client.query(
    `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
     SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(${MIGRATION_LOCK});
     SET LOCAL lock_timeout = '30s'`,
  );
  const { rows } = await client.query(
    `SELECT current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_namespace WHERE nspname = 'baton') AS schema,
       ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'baton') AS tables`,
  );
  const { encoding, schema, tables } = rows[0] as { encoding: string; schema: boolean; tables: string[] };
  if (encoding !== 'UTF8') throw new SetupError(`The database's encoding is ${encoding}. Create one with UTF8.`);
  if (tables.length > 0 && !tables.includes('format')) {
    throw new SetupError('The database has another program\'s schema "baton". Choose another database.');
  }
  const stored =
    tables.length > 0 ? await client.query<{ version: number }>('SELECT version FROM baton.format') : undefined;
  const version = stored?.rows[0]?.version ?? 0;
  if (version > migrations.length) {
    throw new SetupError(
      `The database was written by a newer Baton (format ${version}; this one reads up to ${migrations.length}). Upgrade Baton.`,
    );
  }
  if (!schema) await client.query('CREATE SCHEMA baton');
  for (const migration of migrations.slice(version)) await client.query(migration);
  const migrated = version < migrations.length;
  if (migrated || repair) await addReplicaIdentity(client);
  if (migrated) await client.query('UPDATE baton.format SET version = $1', [migrations.length]);
  await client.query('COMMIT');
}

/**
 * The first migration makes `baton.format` with no primary key, and PostgreSQL refuses to update such a table once it is
 * in a publication. Adding the key is not a migration, because releases that know only format 1 can still use the store.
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
