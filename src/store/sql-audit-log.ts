/** The audit log, in SQL that both databases run. */
import type { Metadata } from '../protocol/types.js';
import type { AuditLog, AuditOutcome, AuditQuery, AuditRecord, NewAuditRecord } from './audit.js';
import type { Dialect } from './dialect.js';
import { fromColumn, toColumn } from './rows.js';

const REDACTION_PAGE = 1000;

export const AUDIT_COLUMNS =
  'at, operator, action, task_id, input, details, changed, unchanged, refused, next, error, pending';

interface AuditRow extends AuditOutcome, Pick<AuditRecord, 'key' | 'at' | 'operator' | 'action'> {
  task_id: string | null;
  input: string;
  details: string | null;
  pending: number;
}

export class SqlAuditLog implements AuditLog {
  constructor(
    private readonly table: string,
    private readonly dialect: Dialect,
    /** Runs a statement that writes and returns rows. */
    private readonly write: Dialect['rows'] = dialect.rows,
  ) {}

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

  async finish(key: number, outcome: AuditOutcome): Promise<void> {
    await this.write(
      `UPDATE ${this.table} SET pending = 0, next = :next, error = :error,
        changed = changed + :changed, unchanged = unchanged + :unchanged, refused = refused + :refused
      WHERE key = :key AND pending = 1 RETURNING key`,
      { ...outcome, key },
    );
  }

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

  async taskIdsEndingWith(shortId: string): Promise<string[]> {
    const rows = await this.dialect.rows<{ id: string }>(
      `SELECT DISTINCT task_id AS id FROM ${this.table} WHERE substr(task_id, 29) = :end`,
      { end: shortId.toLowerCase() },
    );
    return rows.map(({ id }) => id);
  }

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
