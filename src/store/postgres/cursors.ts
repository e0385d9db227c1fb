import { batched } from '../batched.js';
import { CURSOR_COLUMNS, toCursor, type CursorRow } from '../cursor-rows.js';
import type { Cursor, CursorKind, CursorStore, Lane, Progress, TaskCursor } from '../cursors.js';
import { toColumn, toRecord, type TaskRow } from '../rows.js';
import { runOf } from './claims.js';
import type { Committer } from './committer.js';
import type { Sql } from './database.js';
import type { Doubts } from './doubts.js';

const OF_TASK = 'task = (SELECT key FROM baton.tasks WHERE id = $1)';
const IN_RUN = '($1::text IS NULL OR (SELECT correlation_id FROM baton.tasks WHERE key = c.task) = $1)';
const WITH_TASK = 'c.*, (SELECT to_json(t) FROM baton.tasks t WHERE t.key = c.task) AS owner';

type Owned = CursorRow & { owner: TaskRow };

export class PostgresCursors implements CursorStore {
  readonly holds = batched(async (claimed: readonly TaskCursor[]) => {
    const wanted = claimed.map(({ task, cursor: { kind, id, claim } }) => ({
      owner: task.id,
      kind,
      id: toColumn(id),
      claim,
    }));
    const rows = await this.sql<{ held: boolean }>(
      `SELECT (SELECT true FROM baton.cursors c WHERE task = (SELECT key FROM baton.tasks WHERE id = w.owner)
         AND (c.kind, c.id, c.claim) = (w.kind, w.id, w.claim)) IS NOT NULL AS held
       FROM json_to_recordset($1) AS w(owner text, kind text, id text, claim text)`,
      [JSON.stringify(wanted)],
    );
    return rows.map(({ held }) => held);
  });

  private readonly dropPublished = batched(async (claimed: readonly TaskCursor[]) => {
    await this.sql(
      `DELETE FROM baton.cursors c USING unnest($1::text[], $2::text[]) AS w(owner, claim)
       WHERE task = (SELECT key FROM baton.tasks WHERE id = w.owner) AND kind = 'kafka' AND c.claim = w.claim`,
      [claimed.map(({ task }) => task.id), claimed.map(({ cursor }) => cursor.claim)],
    );
    return claimed.map(() => undefined);
  });

  constructor(
    private readonly sql: Sql,
    private readonly committer: Committer,
    private readonly doubts: Doubts,
    private readonly now: () => number,
  ) {}

  async of(taskId: string, kind: CursorKind): Promise<Cursor[]> {
    const select = `SELECT ${CURSOR_COLUMNS} FROM baton.cursors WHERE ${OF_TASK} AND kind = $2 ORDER BY id`;
    return (await this.sql<CursorRow>(select, [toColumn(taskId), kind])).map(toCursor);
  }

  lanes(kinds: readonly CursorKind[], correlationId?: string): Promise<(Lane & { dueAt: number })[]> {
    // Hopping from lane to lane reads one row of each, however long its backlog.
    return this.sql(
      `WITH RECURSIVE hop(kind, lane, due_at) AS (
         SELECT kind COLLATE "C", '' COLLATE "C", NULL::bigint FROM unnest($2::text[]) AS kind
         UNION ALL SELECT next.* FROM hop, LATERAL (
           SELECT kind, lane, due_at FROM baton.cursors c
           WHERE c.kind = hop.kind AND c.lane > hop.lane AND c.due_at IS NOT NULL AND ${IN_RUN} ORDER BY lane, due_at LIMIT 1
         ) next
       )
       SELECT kind, lane, due_at AS "dueAt" FROM hop WHERE due_at IS NOT NULL ORDER BY array_position($2, kind), lane`,
      [runOf(correlationId), kinds],
    );
  }

  async claim(
    node: string,
    wanted: readonly (Lane & { limit: number })[],
    correlationId?: string,
  ): Promise<TaskCursor[]> {
    const rows = await this.doubts.claiming((claim) =>
      this.sql<Owned>(
        `UPDATE baton.cursors c SET node = $3, claim = $4, due_at = NULL WHERE ctid = ANY(ARRAY(
           SELECT due.ctid FROM json_to_recordset($2) AS w(kind text, lane text, "limit" integer), LATERAL (
             SELECT ctid FROM baton.cursors c WHERE c.kind = w.kind AND c.lane = w.lane AND due_at <= $5 AND ${IN_RUN}
             ORDER BY due_at LIMIT w.limit FOR UPDATE SKIP LOCKED) due
         )) RETURNING ${WITH_TASK}`,
        [runOf(correlationId), JSON.stringify(wanted), node, claim, this.now()],
      ),
    );
    return rows.map(toTaskCursor);
  }

  /** It counts as a change to the task, so that it cannot cross an append that found the cursor awake. */
  report({ task, cursor }: TaskCursor, progress: Progress): Promise<void> {
    // Nothing puts Kafka's cursor again, so its end crosses no write, and need not hold up the tasks' own.
    if (cursor.kind === 'kafka' && progress.next === 'drop') return this.dropPublished({ task, cursor });
    return this.committer.edit({ taskId: task.id, apply: (draft, _, now) => draft?.report(cursor, progress, now) });
  }

  async failing(limit: number): Promise<TaskCursor[]> {
    const select = `SELECT ${WITH_TASK} FROM baton.cursors c WHERE failing_since IS NOT NULL ORDER BY failing_since LIMIT $1`;
    return (await this.sql<Owned>(select, [limit])).map(toTaskCursor);
  }

  async retry(taskId?: string): Promise<number> {
    const [retried] = await this.sql<{ count: number }>(
      `WITH retried AS (
         UPDATE baton.cursors SET due_at = $2, failures = 0, failing_since = NULL, last_error = NULL, given_up = 0
         WHERE failing_since IS NOT NULL AND node IS NULL AND ($1::text IS NULL OR ${OF_TASK}) RETURNING 1
       ) SELECT count(*) FROM retried`,
      [runOf(taskId), this.now()],
    );
    return retried?.count ?? 0;
  }
}

function toTaskCursor(row: Owned): TaskCursor {
  return { task: toRecord(row.owner), cursor: toCursor(row) };
}
