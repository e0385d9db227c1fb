import { newId } from '../../protocol/ids.js';
import type { Written } from '../contract.js';
import { CURSOR_COLUMNS, cursorValues, DORMANT, toCursor, type CursorRow } from '../cursor-rows.js';
import {
  applyProgress,
  applyPut,
  checkWebhookRoom,
  kindsWoken,
  type Cursor,
  type CursorChange,
  type CursorKey,
  type CursorKind,
  type CursorStore,
  type Lane,
  type Progress,
  type TaskCursor,
} from '../cursors.js';
import { TASK_COLUMNS, toColumn, toRecord, type TaskRow } from '../rows.js';
import type { Committer } from './committer.js';
import { inRun, query, type Sql } from './statements.js';

const OF_TASK = 'task = (SELECT key FROM tasks WHERE id = ?)';
const IN_RUN = '(:run IS NULL OR (SELECT correlation_id FROM tasks WHERE key = task) = :run)';

/** The cursors' part in a write to a task. True if it left any due. */
export function updateCursors(
  sql: Sql,
  key: number,
  { task, entries }: Omit<Written, 'cursorsDue'>,
  changes: readonly CursorChange[],
  now: number,
): boolean {
  let due = false;
  for (const change of changes) {
    if ('drop' in change) {
      remove(sql, key, change.drop);
    } else {
      const before = find(sql, key, change.put);
      if (!before && change.put.kind === 'webhook') checkWebhookRoom(countWebhooks(sql, key));
      const cursor = applyPut(before, change.put, task, now);
      save(sql, key, cursor);
      due ||= cursor.dueAt !== null;
    }
  }
  const woken = kindsWoken(entries);
  if (woken.length === 0) return due;
  const kinds = woken.map((kind) => `'${kind}'`).join();
  const wake = sql(`UPDATE cursors SET due_at = ? WHERE task = ? AND +kind IN (${kinds}) AND ${DORMANT}`);
  return wake.run(now, key).changes > 0 || due;
}

export class SqliteCursors implements CursorStore {
  constructor(
    private readonly sql: Sql,
    private readonly committer: Committer,
    private readonly now: () => number,
  ) {}

  of(taskId: string, kind: CursorKind): Promise<Cursor[]> {
    const select = `SELECT ${CURSOR_COLUMNS} FROM cursors WHERE ${OF_TASK} AND kind = ? ORDER BY id`;
    return query(() => this.sql<CursorRow>(select).all(taskId, kind).map(toCursor));
  }

  lanes(kinds: readonly CursorKind[], correlationId?: string): Promise<(Lane & { dueAt: number })[]> {
    const run = inRun(correlationId);
    // Hopping from lane to lane reads one row of each, however long its backlog.
    const next = this.sql<Lane & { dueAt: number }>(
      `SELECT kind, lane, due_at AS dueAt FROM cursors INDEXED BY cursors_due
       WHERE kind = ? AND lane > ? AND due_at IS NOT NULL AND ${IN_RUN} ORDER BY lane, due_at LIMIT 1`,
    );
    return query(() =>
      kinds.flatMap((kind) => {
        const lanes = [];
        for (let lane = next.get(kind, '', run); lane; lane = next.get(kind, lane.lane, run)) lanes.push(lane);
        return lanes;
      }),
    );
  }

  claim(node: string, wanted: readonly (Lane & { limit: number })[], correlationId?: string): Promise<TaskCursor[]> {
    const claim = this.sql<CursorRow>(
      `UPDATE cursors SET node = ?, claim = ?, due_at = NULL WHERE (task, kind, id) IN (
         SELECT task, kind, id FROM cursors INDEXED BY cursors_due
         WHERE kind = ? AND lane = ? AND due_at <= ? AND ${IN_RUN} ORDER BY due_at LIMIT ?
       ) RETURNING ${CURSOR_COLUMNS}`,
    );
    return this.committer.commit(() =>
      wanted
        .flatMap(({ kind, lane, limit }) =>
          claim.all(node, newId(), kind, lane, this.now(), limit, inRun(correlationId)),
        )
        .map((row) => this.withTask(row)),
    );
  }

  holds(claimed: TaskCursor): Promise<boolean> {
    return query(() => this.held(claimed) !== undefined);
  }

  report(claimed: TaskCursor, progress: Progress): Promise<void> {
    return this.committer.commit(() => {
      const row = this.held(claimed);
      if (!row) return;
      const cursor = applyProgress(this.withTask(row), progress, this.now());
      if (cursor) save(this.sql, row.task, cursor);
      else remove(this.sql, row.task, claimed.cursor);
    });
  }

  failing(limit: number): Promise<TaskCursor[]> {
    const select = `SELECT ${CURSOR_COLUMNS} FROM cursors WHERE failing_since IS NOT NULL ORDER BY failing_since LIMIT ?`;
    return query(() =>
      this.sql<CursorRow>(select)
        .all(limit)
        .map((row) => this.withTask(row)),
    );
  }

  retry(taskId?: string): Promise<number> {
    const update = this.sql(
      `UPDATE cursors SET due_at = ?, failures = 0, failing_since = NULL, last_error = NULL, given_up = 0
       WHERE failing_since IS NOT NULL AND node IS NULL ${taskId === undefined ? '' : `AND ${OF_TASK}`}`,
    );
    return this.committer.commit(() => update.run(this.now(), taskId ?? []).changes);
  }

  private held({ task, cursor }: TaskCursor): CursorRow | undefined {
    const select = `SELECT ${CURSOR_COLUMNS} FROM cursors WHERE ${OF_TASK} AND kind = ? AND id = ? AND claim = ?`;
    return this.sql<CursorRow>(select).get(task.id, cursor.kind, toColumn(cursor.id), cursor.claim);
  }

  private withTask(row: CursorRow): TaskCursor {
    const task = this.sql<TaskRow>(`SELECT ${TASK_COLUMNS} FROM tasks WHERE key = ?`).get(row.task) as TaskRow;
    return { task: toRecord(task), cursor: toCursor(row) };
  }
}

function find(sql: Sql, key: number, { kind, id }: CursorKey): Cursor | undefined {
  const select = sql<CursorRow>(`SELECT ${CURSOR_COLUMNS} FROM cursors WHERE task = ? AND kind = ? AND id = ?`);
  const row = select.get(key, kind, toColumn(id));
  return row && toCursor(row);
}

function countWebhooks(sql: Sql, key: number): number {
  return sql("SELECT 1 FROM cursors WHERE task = ? AND kind = 'webhook'").all(key).length;
}

function save(sql: Sql, key: number, cursor: Cursor): void {
  sql(`REPLACE INTO cursors (${CURSOR_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`).run(
    key,
    cursorValues(cursor),
  );
}

function remove(sql: Sql, key: number, { kind, id }: CursorKey): void {
  sql('DELETE FROM cursors WHERE task = ? AND kind = ? AND id = ?').run(key, kind, toColumn(id));
}
