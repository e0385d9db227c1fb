import type { Database } from 'better-sqlite3';
import type { Migration } from '../formats.js';
import { backfillCodes } from './format-1.js';

const FORMAT_1 = `
  CREATE TABLE tasks (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    context_id TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    deadline INTEGER,
    state INTEGER NOT NULL,
    status_at INTEGER NOT NULL,
    status_seq INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    node TEXT,
    epoch INTEGER NOT NULL,
    due_at INTEGER,
    losses INTEGER NOT NULL,
    message_key BLOB NOT NULL
  ) STRICT;
  CREATE INDEX tasks_listed ON tasks (agent, owner, state, status_at);
  CREATE INDEX tasks_in_context ON tasks (context_id, agent, owner);
  CREATE INDEX tasks_correlated ON tasks (correlation_id) WHERE correlation_id <> id;
  CREATE INDEX tasks_claimed ON tasks (node) WHERE node IS NOT NULL;
  CREATE INDEX tasks_due ON tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses < 2;
  CREATE INDEX tasks_suspect ON tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses >= 2;
  CREATE INDEX tasks_deadline ON tasks (agent, deadline) WHERE deadline IS NOT NULL AND state IN (1, 2, 6, 8);
  CREATE INDEX tasks_asking ON tasks (status_at, due_at) WHERE state IN (6, 8);
  CREATE INDEX tasks_unusual ON tasks (state) WHERE state > 3;
  CREATE INDEX tasks_run_unfinished ON tasks (correlation_id) WHERE correlation_id <> id AND state IN (1, 2, 6, 8);

  -- How many tasks have ended in each state. To count a million in the index takes a tenth of a second.
  CREATE TABLE totals (
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    state INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (agent, owner, state)
  ) STRICT, WITHOUT ROWID;

  -- position is the task's key * 2^20 + seq, so a task's entries lie together and need no index.
  CREATE TABLE log (
    position INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;

  -- A task's row names its opening message, so only answers pay for an index by task.
  CREATE TABLE messages (key BLOB PRIMARY KEY, task INTEGER NOT NULL, answer INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE INDEX messages_answers ON messages (task) WHERE answer = 1;

  CREATE TABLE cursors (
    task INTEGER NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    target TEXT NOT NULL,
    start INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    due_at INTEGER,
    node TEXT,
    claim TEXT,
    failures INTEGER NOT NULL,
    failing_since INTEGER,
    last_error TEXT,
    given_up INTEGER NOT NULL,
    PRIMARY KEY (task, kind, id)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX cursors_due ON cursors (kind, lane, due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX cursors_claimed ON cursors (node) WHERE node IS NOT NULL;
  CREATE INDEX cursors_failing ON cursors (failing_since) WHERE failing_since IS NOT NULL;

  CREATE TABLE nodes (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
`;

const FORMAT_2 = `
  CREATE TABLE formats (format INTEGER PRIMARY KEY, oldest_compatible INTEGER NOT NULL) STRICT;
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY, caller TEXT NOT NULL, binding TEXT NOT NULL, expires_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE audit (
    key INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    operator TEXT NOT NULL,
    action TEXT NOT NULL,
    task_id TEXT,
    input TEXT NOT NULL,
    details TEXT,
    changed INTEGER NOT NULL DEFAULT 0,
    unchanged INTEGER NOT NULL DEFAULT 0,
    refused INTEGER NOT NULL DEFAULT 0,
    next TEXT,
    error TEXT,
    pending INTEGER NOT NULL DEFAULT 1
  ) STRICT;
  CREATE INDEX audit_by_time ON audit (at);
  CREATE INDEX audit_of_task ON audit (task_id);
  CREATE INDEX audit_continued ON audit (next) WHERE next IS NOT NULL;
  CREATE TABLE limits (name TEXT PRIMARY KEY, size TEXT NOT NULL, version INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE limit_keys (
    key TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    permits INTEGER NOT NULL,
    offered INTEGER NOT NULL,
    due_at INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE limit_waiters (
    seq INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    queue TEXT NOT NULL,
    task TEXT NOT NULL,
    id TEXT NOT NULL,
    since INTEGER NOT NULL,
    request TEXT NOT NULL
  ) STRICT;
  CREATE INDEX limit_keys_permits ON limit_keys (key) WHERE permits > 0;
  CREATE INDEX limit_keys_offered ON limit_keys (key) WHERE offered > 0;
  CREATE INDEX limit_keys_due ON limit_keys (due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX limit_waiters_queued ON limit_waiters (key, queue, seq);
  CREATE UNIQUE INDEX limit_waiters_of_task ON limit_waiters (task, id, key);

  CREATE TABLE schedules (agent TEXT PRIMARY KEY, revision TEXT NOT NULL, state TEXT NOT NULL) STRICT;

  -- details is a FileDetails, as JSON. It is null until the last byte is stored, and once the file is deleted.
  CREATE TABLE files (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    location TEXT NOT NULL,
    state TEXT NOT NULL,
    details TEXT
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX files_of_task ON files (task);
  CREATE INDEX files_unsettled ON files (state, location, id) WHERE state <> 'kept';
  CREATE TABLE file_pieces (file TEXT NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (file, start)) STRICT;

  CREATE TABLE cards (key TEXT PRIMARY KEY, agent TEXT NOT NULL, card TEXT NOT NULL) STRICT;

  CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
  INSERT INTO secrets VALUES ('callbacks', hex(randomblob(32)));

  -- A node of format 1 may only be frozen. Its statements name the old columns, so it can claim and write nothing.
  ALTER TABLE tasks RENAME COLUMN losses TO crash_count;
  ALTER TABLE cursors RENAME COLUMN lane TO receiver;
  ALTER TABLE cursors ADD COLUMN retried_at INTEGER;

  ALTER TABLE tasks ADD COLUMN agent_version INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE tasks ADD COLUMN retry_of TEXT;
  ALTER TABLE tasks ADD COLUMN paused TEXT;
  ALTER TABLE tasks ADD COLUMN paused_at INTEGER;
  ALTER TABLE tasks ADD COLUMN paused_version INTEGER;
  ALTER TABLE tasks ADD COLUMN code TEXT;
  ALTER TABLE tasks ADD COLUMN retried_as TEXT;
  ALTER TABLE tasks ADD COLUMN error_name TEXT;
  ALTER TABLE tasks ADD COLUMN failed_operation TEXT;
  ALTER TABLE tasks ADD COLUMN tags TEXT;
  ALTER TABLE tasks ADD COLUMN unread TEXT;
  ALTER TABLE tasks ADD COLUMN approvals TEXT;
  ALTER TABLE tasks ADD COLUMN queued INTEGER;
  ALTER TABLE tasks ADD COLUMN turn TEXT;
  ALTER TABLE tasks ADD COLUMN requeued_at INTEGER;
  ALTER TABLE tasks ADD COLUMN turn_pending TEXT;
  CREATE INDEX tasks_approvals ON tasks (key) WHERE approvals IS NOT NULL;
  -- context-queries.ts says why these two are on expressions.
  CREATE INDEX tasks_turns ON tasks ((context_id || ''), (agent || ''), owner, turn, requeued_at, key)
    WHERE turn IS NOT NULL;
  CREATE UNIQUE INDEX tasks_turn_holders ON tasks ((context_id || ''), (agent || ''), owner) WHERE turn = 'holding';
  CREATE INDEX tasks_turn_pending ON tasks (key) WHERE turn_pending IS NOT NULL;
  CREATE INDEX tasks_paused ON tasks (paused_at) WHERE paused IS NOT NULL;
  CREATE INDEX tasks_pause_causes ON tasks (agent, paused) WHERE paused IS NOT NULL;
  CREATE INDEX tasks_versioned ON tasks (agent, owner, agent_version) WHERE agent_version > 0 AND state IN (1, 2, 6, 8);
  DROP INDEX tasks_due;
  CREATE INDEX tasks_due ON tasks (agent, agent_version, due_at) WHERE due_at IS NOT NULL AND crash_count < 2 AND queued IS NULL;
  CREATE INDEX tasks_queued ON tasks (agent, agent_version, owner, due_at)
    WHERE due_at IS NOT NULL AND crash_count < 2 AND queued IS NOT NULL;
  CREATE INDEX tasks_causes ON tasks (code, error_name, failed_operation, agent, state, paused, agent_version, created_at)
    WHERE (state IN (4, 7) OR paused IS NOT NULL);

  -- This serves searches by agent, by version and by the end of an id. Each block of keys is ordered apart, so that a
  -- commit writes to a few pages and not to a random one for each task.
  CREATE INDEX tasks_searched ON tasks (agent, agent_version, key / 1024, substr(id, 29));
  -- With the indexes of claimed and due tasks, this has every task that is submitted or working.
  CREATE INDEX tasks_idle ON tasks (state) WHERE state IN (1, 2) AND node IS NULL AND due_at IS NULL;

  CREATE TABLE tags (task INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (task, name)) STRICT, WITHOUT ROWID;
  CREATE INDEX tags_searched ON tags (value, name, task);

  -- agents is a JSON object with the highest version of each agent that the node runs. It has no default, so a node of
  -- format 1 cannot take a lease. report is a NodeReport, as JSON.
  DROP TABLE nodes;
  CREATE TABLE nodes (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, agents TEXT NOT NULL, report TEXT) STRICT, WITHOUT ROWID;
`;

/**
 * The format is how many of these have run. Never edit one that was released. `../formats.ts` has the rules, and
 * `../format-1.ts` must know each table and column that the second one adds.
 */
export const MIGRATIONS: readonly Migration<(db: Database) => void>[] = [
  { oldestCompatible: 1, sql: FORMAT_1 },
  { oldestCompatible: 2, sql: FORMAT_2, backfill: backfillCodes },
];
