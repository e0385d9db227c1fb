/** The audit log: a record of each action of an operator. `admin/audit.ts` decides what goes into one. */
import type { Metadata } from '../protocol/types.js';
import type { Dialect } from './dialect.js';
import { fromColumn, toColumn } from './rows.js';

export interface NewAuditRecord {
  at: number;
  operator: string;
  action: string;
  taskId: string | null;
  /** The part of the input that says nothing about a caller or a task. */
  input: Metadata;
  /** The rest of the input. It is null once it has been erased. */
  details: Metadata | null;
}

export interface AuditOutcome {
  changed: number;
  unchanged: number;
  refused: number;
  /** The cursor of a bulk action's next batch. */
  next: string | null;
  /** The reason of the error that stopped the action. */
  error: string | null;
}

export interface AuditRecord extends NewAuditRecord, AuditOutcome {
  key: number;
  /** Whether an action, or a batch of one, has begun and has not reported its outcome. */
  pending: boolean;
}

export interface AuditQuery {
  operator?: string | undefined;
  action?: string | undefined;
  taskId?: string | undefined;
  /** The key of the last record of the previous page. */
  before?: number | undefined;
  limit: number;
}

const REDACTION_PAGE = 1000;

export const AUDIT_COLUMNS =
  'at, operator, action, task_id, input, details, changed, unchanged, refused, next, error, pending';

interface AuditRow extends AuditOutcome, Pick<AuditRecord, 'key' | 'at' | 'operator' | 'action'> {
  task_id: string | null;
  input: string;
  details: string | null;
  pending: number;
}

/** Both databases run the same statements. */
export class AuditLog {
  constructor(
    private readonly table: string,
    private readonly dialect: Dialect,
    /** Runs a statement that writes and returns rows. */
    private readonly write: Dialect['rows'] = dialect.rows,
  ) {}

  /**
   * Stores a pending record, and resolves to its key. With the `cursor` at which the same operator's same action
   * stopped, it makes that record pending again instead.
   */
  async begin(record: NewAuditRecord, cursor?: string): Promise<number> {
    const values = {
      ...record,
      operator: toColumn(record.operator),
      input: JSON.stringify(record.input),
      details: record.details && JSON.stringify(record.details),
    };
    const reopen = `UPDATE ${this.table} SET pending = 1, next = NULL WHERE next = :cursor AND key = (
        SELECT max(key) FROM ${this.table} WHERE next = :cursor AND operator = :operator AND action = :action
          AND input = :input AND (details = :details OR details IS NULL)
      ) RETURNING key`;
    const insert = `INSERT INTO ${this.table} (at, operator, action, task_id, input, details)
      VALUES (:at, :operator, :action, :taskId, :input, :details) RETURNING key`;
    const [reopened] = cursor === undefined ? [] : await this.write<{ key: number }>(reopen, { ...values, cursor });
    return (reopened ?? ((await this.write(insert, values))[0] as { key: number })).key;
  }

  /** Adds an outcome's counts to a pending record. */
  async finish(key: number, outcome: AuditOutcome): Promise<void> {
    await this.write(
      `UPDATE ${this.table} SET pending = 0, next = :next, error = :error,
        changed = changed + :changed, unchanged = unchanged + :unchanged, refused = refused + :refused
      WHERE key = :key AND pending = 1 RETURNING key`,
      { ...outcome, key },
    );
  }

  /** Lists records, newest first. */
  async list({ operator, action, taskId, before, limit }: AuditQuery): Promise<AuditRecord[]> {
    const conditions = [
      operator !== undefined && 'operator = :operator',
      action !== undefined && 'action = :action',
      taskId !== undefined && 'task_id = :taskId',
      before !== undefined && 'key < :before',
    ].filter(Boolean);
    const [escapedOperator, escapedAction, escapedId] = [operator, action, taskId].map(
      (text) => text && toColumn(text),
    );
    const rows = await this.dialect.rows<AuditRow>(
      `SELECT key, ${AUDIT_COLUMNS} FROM ${this.table} WHERE ${conditions.join(' AND ') || 'TRUE'} ORDER BY key DESC LIMIT :limit`,
      { operator: escapedOperator, action: escapedAction, taskId: escapedId, before, limit },
    );
    return rows.map(toAuditRecord);
  }

  /** Erases the details of the actions on these tasks, and of each bulk action that was given one of these texts. */
  async redact(taskIds: readonly string[], texts: ReadonlySet<unknown>): Promise<void> {
    const erase = `UPDATE ${this.table} SET details = NULL WHERE details <> '{}' AND`;
    await this.write(`${erase} task_id IN (SELECT value FROM ${this.dialect.strings(':ids')} AS ids) RETURNING key`, {
      ids: JSON.stringify(taskIds),
    });
    const bulk = `SELECT key, details FROM ${this.table}
      WHERE task_id IS NULL AND details <> '{}' AND key > :after ORDER BY key LIMIT ${REDACTION_PAGE}`;
    for (let after: number | undefined = 0; after !== undefined;) {
      const rows: { key: number; details: string }[] = await this.dialect.rows(bulk, { after });
      const naming = rows.filter(({ details }) =>
        Object.values(JSON.parse(details) as Metadata)
          .flat()
          .some((value) => texts.has(value)),
      );
      await Promise.all(naming.map(({ key }) => this.write(`${erase} key = :key RETURNING key`, { key })));
      after = rows[REDACTION_PAGE - 1]?.key;
    }
  }

  /** Deletes up to `limit` records of actions that began before a time, and resolves to how many. */
  async prune(before: number, limit: number): Promise<number> {
    const oldest = `SELECT key FROM ${this.table} WHERE at < :before ORDER BY at LIMIT :limit`;
    return (await this.write(`DELETE FROM ${this.table} WHERE key IN (${oldest}) RETURNING key`, { before, limit }))
      .length;
  }
}

function toAuditRecord({ operator, task_id: taskId, input, details, pending, ...row }: AuditRow): AuditRecord {
  return {
    ...row,
    operator: fromColumn(operator),
    taskId,
    input: JSON.parse(input) as Metadata,
    details: details === null ? null : (JSON.parse(details) as Metadata),
    pending: pending === 1,
  };
}
