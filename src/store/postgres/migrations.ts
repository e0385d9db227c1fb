import type { ClientBase } from 'pg';
import type { Migration } from '../formats.js';
import { backfillCodes } from './format-1.js';

const FORMAT_1 = `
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
`;

const FORMAT_2 = `
  CREATE TABLE baton.formats (format integer PRIMARY KEY, oldest_compatible integer NOT NULL);
  CREATE TABLE baton.sessions (id text PRIMARY KEY, caller text NOT NULL, binding text NOT NULL, expires_at bigint NOT NULL);

  CREATE TABLE baton.audit (
    key bigserial PRIMARY KEY,
    at bigint NOT NULL,
    operator text NOT NULL,
    action text NOT NULL,
    task_id text COLLATE "C",
    input text NOT NULL,
    details text,
    changed bigint NOT NULL DEFAULT 0,
    unchanged bigint NOT NULL DEFAULT 0,
    refused bigint NOT NULL DEFAULT 0,
    next text COLLATE "C",
    error text,
    pending smallint NOT NULL DEFAULT 1
  );
  CREATE INDEX audit_by_time ON baton.audit (at);
  CREATE INDEX audit_of_task ON baton.audit (task_id, key);
  CREATE INDEX audit_continued ON baton.audit (next) WHERE next IS NOT NULL;
  CREATE TABLE baton.limits (name text COLLATE "C" PRIMARY KEY, size text NOT NULL, version bigint NOT NULL);
  CREATE TABLE baton.limit_keys (
    key text COLLATE "C" PRIMARY KEY,
    state text NOT NULL,
    permits integer NOT NULL,
    offered integer NOT NULL,
    due_at bigint
  );
  -- A key's state is rewritten in every pass, so it is not worth compressing.
  ALTER TABLE baton.limit_keys ALTER COLUMN state SET STORAGE EXTERNAL;
  CREATE TABLE baton.limit_waiters (
    seq bigserial PRIMARY KEY,
    key text COLLATE "C" NOT NULL,
    queue text COLLATE "C" NOT NULL,
    task text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    since bigint NOT NULL,
    request text NOT NULL
  ) WITH (autovacuum_vacuum_scale_factor = 0.02);
  CREATE INDEX limit_keys_permits ON baton.limit_keys (key) WHERE permits > 0;
  CREATE INDEX limit_keys_offered ON baton.limit_keys (key) WHERE offered > 0;
  CREATE INDEX limit_keys_due ON baton.limit_keys (due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX limit_waiters_queued ON baton.limit_waiters (key, queue, seq);
  CREATE UNIQUE INDEX limit_waiters_of_task ON baton.limit_waiters (task, id, key);

  CREATE TABLE baton.schedules (agent text COLLATE "C" PRIMARY KEY, revision text NOT NULL, state text NOT NULL);

  -- details is a FileDetails, as JSON. It is null until the last byte is stored, and once the file is deleted.
  CREATE TABLE baton.files (
    id text COLLATE "C" PRIMARY KEY,
    task text COLLATE "C" NOT NULL,
    epoch integer NOT NULL,
    seq integer NOT NULL,
    location text NOT NULL,
    state text NOT NULL,
    details text
  );
  CREATE INDEX files_of_task ON baton.files (task);
  CREATE INDEX files_unsettled ON baton.files (state, location, id) WHERE state <> 'kept';
  -- The reference takes a piece that is committed while its file is being deleted.
  CREATE TABLE baton.file_pieces (
    file text COLLATE "C" NOT NULL REFERENCES baton.files ON DELETE CASCADE,
    start bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (file, start)
  );
  -- Most large files are compressed already.
  ALTER TABLE baton.file_pieces ALTER bytes SET STORAGE EXTERNAL;

  CREATE TABLE baton.cards (key text PRIMARY KEY, agent text NOT NULL, card text NOT NULL);

  CREATE TABLE baton.secrets (name text PRIMARY KEY, value text NOT NULL);
  INSERT INTO baton.secrets VALUES ('callbacks', replace(concat(gen_random_uuid(), gen_random_uuid()), '-', ''));

  -- A node of format 1 may only be frozen. Its statements name the old columns, so it can claim and write nothing.
  ALTER TABLE baton.tasks RENAME COLUMN losses TO crash_count;
  ALTER TABLE baton.cursors RENAME COLUMN lane TO receiver;
  ALTER TABLE baton.cursors ADD COLUMN retried_at bigint;

  ALTER TABLE baton.tasks
    ADD COLUMN agent_version bigint NOT NULL DEFAULT 0,
    ADD COLUMN retry_of text COLLATE "C",
    ADD COLUMN paused text,
    ADD COLUMN paused_at bigint,
    ADD COLUMN paused_version bigint,
    ADD COLUMN code text COLLATE "C",
    ADD COLUMN retried_as text COLLATE "C",
    ADD COLUMN error_name text COLLATE "C",
    ADD COLUMN failed_operation text COLLATE "C",
    ADD COLUMN tags text,
    ADD COLUMN unread text,
    ADD COLUMN approvals text,
    ADD COLUMN queued smallint,
    ADD COLUMN turn text COLLATE "C",
    ADD COLUMN requeued_at bigint,
    ADD COLUMN turn_pending text;
  CREATE INDEX tasks_approvals ON baton.tasks (key) WHERE approvals IS NOT NULL;
  -- context-queries.ts says why these two are on expressions.
  CREATE INDEX tasks_turns ON baton.tasks ((context_id || ''), (agent || ''), owner, turn, requeued_at, key)
    WHERE turn IS NOT NULL;
  CREATE UNIQUE INDEX tasks_turn_holders ON baton.tasks ((context_id || ''), (agent || ''), owner) WHERE turn = 'holding';
  CREATE INDEX tasks_turn_pending ON baton.tasks (key) WHERE turn_pending IS NOT NULL;
  CREATE INDEX tasks_paused ON baton.tasks (paused_at, key) WHERE paused IS NOT NULL;
  CREATE INDEX tasks_pause_causes ON baton.tasks (agent, paused) WHERE paused IS NOT NULL;
  CREATE INDEX tasks_versioned ON baton.tasks (agent, owner, agent_version) WHERE agent_version > 0 AND state IN (1, 2, 6, 8);
  DROP INDEX baton.tasks_due;
  -- eligible.ts explains the collation.
  CREATE INDEX tasks_due ON baton.tasks (agent COLLATE "POSIX", agent_version, due_at)
    WHERE due_at IS NOT NULL AND crash_count < 2 AND queued IS NULL;
  CREATE INDEX tasks_queued ON baton.tasks (agent COLLATE "POSIX", agent_version, owner, due_at, key)
    WHERE due_at IS NOT NULL AND crash_count < 2 AND queued IS NOT NULL;
  CREATE INDEX tasks_causes ON baton.tasks (code, error_name, failed_operation, agent, state, paused, agent_version, created_at, key)
    WHERE (state IN (4, 7) OR paused IS NOT NULL);

  -- This serves searches by agent, by version and by the end of an id. Each block of keys is ordered apart, so that a
  -- commit writes to a few pages and not to a random one for each task.
  CREATE INDEX tasks_searched ON baton.tasks (agent, agent_version, (key / 1024), substr(id, 29));
  -- With the indexes of claimed and due tasks, this has every task that is submitted or working.
  CREATE INDEX tasks_idle ON baton.tasks (state) WHERE state IN (1, 2) AND node IS NULL AND due_at IS NULL;

  CREATE TABLE baton.tags (
    task bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    value text COLLATE "C" NOT NULL,
    PRIMARY KEY (task, name)
  );
  CREATE INDEX tags_searched ON baton.tags (value, name, task);

  -- A JSON object with the highest version of each agent that the node runs. It has no default, so a node of format 1
  -- cannot take a lease.
  ALTER TABLE baton.nodes ADD COLUMN agents text NOT NULL;
  -- A NodeReport, as JSON.
  ALTER TABLE baton.nodes ADD COLUMN report text;
`;

/**
 * The format is how many of these have run. Never edit one that was released. `../formats.ts` has the rules, and
 * `../format-1.ts` must know each table and column that the second one adds.
 */
export const MIGRATIONS: readonly Migration<(client: ClientBase) => Promise<void>>[] = [
  { oldestCompatible: 1, sql: FORMAT_1 },
  { oldestCompatible: 2, sql: FORMAT_2, backfill: backfillCodes },
];
