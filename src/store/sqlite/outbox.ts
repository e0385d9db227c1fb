import { newId } from '../../util/ids.js';
import type { Written } from '../contract.js';
import { applyOutcome, applyPut, checkWebhookLimit, kindsMadeDue } from '../outbox-changes.js';
import { IDLE, OUTBOX_COLUMNS, outboxValues, toOutboxEntry, type OutboxRow } from '../outbox-rows.js';
import type {
  DeliveryOutcome,
  OutboxChange,
  OutboxEntry,
  OutboxKey,
  OutboxKind,
  OutboxStore,
  ReceiverKey,
  TaskOutboxEntry,
} from '../outbox.js';
import { TASK_COLUMNS, toColumn, toRecord, type TaskRow } from '../rows.js';
import type { GroupCommit } from './group-commit.js';
import { inRun, query, type Sql } from './statements.js';

const OF_TASK = 'task = (SELECT key FROM tasks WHERE id = ?)';
const IN_RUN = '(:run IS NULL OR (SELECT correlation_id FROM tasks WHERE key = task) = :run)';

/** Updates a task's outbox entries as part of a write to the task. Returns whether it made any due. */
export function updateOutbox(
  sql: Sql,
  key: number,
  { task, entries }: Omit<Written, 'outboxDue'>,
  changes: readonly OutboxChange[],
  now: number,
): boolean {
  let due = false;
  for (const change of changes) {
    if ('drop' in change) {
      remove(sql, key, change.drop);
    } else {
      const before = find(sql, key, change.put);
      if (!before && change.put.kind === 'webhook') checkWebhookLimit(countWebhooks(sql, key));
      const entry = applyPut(before, change.put, task, now);
      save(sql, key, entry);
      due ||= entry.dueAt !== null;
    }
  }
  const dueKinds = kindsMadeDue(entries);
  if (dueKinds.length === 0) return due;
  const kinds = dueKinds.map((kind) => `'${kind}'`).join();
  const makeDue = sql(`UPDATE cursors SET due_at = ? WHERE task = ? AND +kind IN (${kinds}) AND ${IDLE}`);
  return makeDue.run(now, key).changes > 0 || due;
}

export class SqliteOutbox implements OutboxStore {
  constructor(
    private readonly sql: Sql,
    private readonly groupCommit: GroupCommit,
    private readonly now: () => number,
  ) {}

  of(taskId: string, kind: OutboxKind): Promise<OutboxEntry[]> {
    const select = `SELECT ${OUTBOX_COLUMNS} FROM cursors WHERE ${OF_TASK} AND kind = ? ORDER BY id`;
    return query(() => this.sql<OutboxRow>(select).all(taskId, kind).map(toOutboxEntry));
  }

  receivers(kinds: readonly OutboxKind[], correlationId?: string): Promise<(ReceiverKey & { dueAt: number })[]> {
    const run = inRun(correlationId);
    // A skip scan: it reads one row for each receiver, however long that receiver's backlog is.
    const next = this.sql<ReceiverKey & { dueAt: number }>(
      `SELECT kind, receiver, due_at AS dueAt FROM cursors INDEXED BY cursors_due
       WHERE kind = ? AND receiver > ? AND due_at IS NOT NULL AND ${IN_RUN} ORDER BY receiver, due_at LIMIT 1`,
    );
    return query(() =>
      kinds.flatMap((kind) => {
        const rows = [];
        for (let row = next.get(kind, '', run); row; row = next.get(kind, row.receiver, run)) rows.push(row);
        return rows;
      }),
    );
  }

  claim(
    node: string,
    wanted: readonly (ReceiverKey & { limit: number })[],
    correlationId?: string,
  ): Promise<TaskOutboxEntry[]> {
    const claim = this.sql<OutboxRow>(
      `UPDATE cursors SET node = ?, claim = ?, due_at = NULL WHERE (task, kind, id) IN (
         SELECT task, kind, id FROM cursors INDEXED BY cursors_due
         WHERE kind = ? AND receiver = ? AND due_at <= ? AND ${IN_RUN} ORDER BY due_at LIMIT ?
       ) RETURNING ${OUTBOX_COLUMNS}`,
    );
    return this.groupCommit.commit(() =>
      wanted
        .flatMap(({ kind, receiver, limit }) =>
          claim.all(node, newId(), kind, receiver, this.now(), limit, inRun(correlationId)),
        )
        .map((row) => this.withTask(row)),
    );
  }

  holds(claimed: TaskOutboxEntry): Promise<boolean> {
    return query(() => this.findClaimed(claimed) !== undefined);
  }

  report(claimed: TaskOutboxEntry, outcome: DeliveryOutcome): Promise<void> {
    return this.groupCommit.commit(() => {
      const row = this.findClaimed(claimed);
      if (!row) return;
      const entry = applyOutcome(this.withTask(row), claimed.entry, outcome, this.now());
      if (entry) save(this.sql, row.task, entry);
      else remove(this.sql, row.task, claimed.entry);
    });
  }

  failing(limit: number): Promise<TaskOutboxEntry[]> {
    const select = `SELECT ${OUTBOX_COLUMNS} FROM cursors WHERE failing_since IS NOT NULL ORDER BY failing_since LIMIT ?`;
    return query(() =>
      this.sql<OutboxRow>(select)
        .all(limit)
        .map((row) => this.withTask(row)),
    );
  }

  retry(taskId?: string, key?: OutboxKey): Promise<number> {
    const update = `UPDATE cursors SET due_at = CASE WHEN node IS NULL THEN :now END, retried_at = :now, given_up = 0
       WHERE failing_since IS NOT NULL ${taskId === undefined ? '' : `AND ${OF_TASK}`} ${key ? 'AND kind = ? AND id = ?' : ''}`;
    const keyValues = key ? [key.kind, toColumn(key.id)] : [];
    return this.groupCommit.commit(() => this.sql(update).run(taskId ?? [], keyValues, { now: this.now() }).changes);
  }

  private findClaimed({ task, entry }: TaskOutboxEntry): OutboxRow | undefined {
    const select = `SELECT ${OUTBOX_COLUMNS} FROM cursors WHERE ${OF_TASK} AND kind = ? AND id = ? AND claim = ?`;
    return this.sql<OutboxRow>(select).get(task.id, entry.kind, toColumn(entry.id), entry.claim);
  }

  private withTask(row: OutboxRow): TaskOutboxEntry {
    const task = this.sql<TaskRow>(`SELECT ${TASK_COLUMNS} FROM tasks WHERE key = ?`).get(row.task) as TaskRow;
    return { task: toRecord(task), entry: toOutboxEntry(row) };
  }
}

function find(sql: Sql, key: number, { kind, id }: OutboxKey): OutboxEntry | undefined {
  const select = sql<OutboxRow>(`SELECT ${OUTBOX_COLUMNS} FROM cursors WHERE task = ? AND kind = ? AND id = ?`);
  const row = select.get(key, kind, toColumn(id));
  return row && toOutboxEntry(row);
}

function countWebhooks(sql: Sql, key: number): number {
  return sql("SELECT 1 FROM cursors WHERE task = ? AND kind = 'webhook'").all(key).length;
}

function save(sql: Sql, key: number, entry: OutboxEntry): void {
  sql(`REPLACE INTO cursors (${OUTBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`).run(
    key,
    outboxValues(entry),
  );
}

function remove(sql: Sql, key: number, { kind, id }: OutboxKey): void {
  sql('DELETE FROM cursors WHERE task = ? AND kind = ? AND id = ?').run(key, kind, toColumn(id));
}
