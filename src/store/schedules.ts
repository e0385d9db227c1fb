/**
 * An agent that has schedules has one row, which holds all that is needed to fire them without its code. A row is saved
 * only if it is still as it was read. Both databases run the same SQL. `runtime/schedules/` has the rules.
 */
import type { Part } from '../protocol/types.js';
import { newId } from '../util/ids.js';
import type { Dialect } from './dialect.js';
import type { OutboxChange } from './outbox.js';

/** A schedule as its author wrote it, with the defaults filled in. */
export interface ScheduleDefinition {
  id: string;
  cron: string;
  timezone: string;
  overlap: 'skip' | 'allow';
  missed: 'once' | 'skip';
  parts: Part[];
  skill?: string | undefined;
}

/** What a schedule's tasks take from the code and the settings of the node that declared it. */
export interface TaskSettings {
  version: number;
  /** The skill's timeout, in milliseconds. */
  timeout?: number | undefined;
  outbox?: OutboxChange[] | undefined;
}

export interface StoredSchedule {
  definition: ScheduleDefinition;
  settings: TaskSettings;
  nextAt: number;
  /** A firing that has been decided on, and whose task may not be stored yet. */
  pending?: { at: number; messageKey: string } | undefined;
  /** The last firing that made a task. */
  last?: { at: number; taskId: string } | undefined;
  /** The last firing that made none, if it came after that one. */
  skipped?: { at: number; reason: 'overlap' | 'missed' } | undefined;
}

/** A node that serves the agent. `order` is higher for one that started later. */
export interface ServingNode {
  id: string;
  version: number;
  order: number;
  hasSchedules: boolean;
}

export interface AgentSchedules {
  nodes: ServingNode[];
  schedules: StoredSchedule[];
}

export interface ScheduleRow extends AgentSchedules {
  agent: string;
  /** It is null for a row that has yet to be stored. */
  revision: string | null;
}

export class ScheduleStore {
  constructor(
    private readonly table: string,
    private readonly dialect: Dialect,
    /** Runs a statement that writes and returns rows. */
    private readonly write: Dialect['rows'] = dialect.rows,
  ) {}

  /** The rows of these agents, or of all, by name. */
  async list(agents?: readonly string[]): Promise<ScheduleRow[]> {
    const { dialect } = this;
    const where = agents ? `WHERE agent IN (SELECT value FROM ${dialect.strings(':agents')})` : '';
    const rows = await dialect.rows<{ agent: string; revision: string; state: string }>(
      `SELECT agent, revision, state FROM ${this.table} ${where} ORDER BY agent`,
      { agents: JSON.stringify(agents) },
    );
    return rows.map(({ state, ...row }) => ({ ...row, ...(JSON.parse(state) as AgentSchedules) }));
  }

  /** Resolves to false, and writes nothing, if the row has changed since it was read. */
  async save({ agent, revision, nodes, schedules }: ScheduleRow): Promise<boolean> {
    const { table } = this;
    const statement =
      revision === null
        ? `INSERT INTO ${table} VALUES (:agent, :next, :state) ON CONFLICT DO NOTHING`
        : `UPDATE ${table} SET revision = :next, state = :state WHERE agent = :agent AND revision = :revision`;
    const values = { agent, revision, next: newId(), state: JSON.stringify({ nodes, schedules }) };
    return (await this.write(`${statement} RETURNING agent`, values)).length > 0;
  }

  /** Deletes a row, unless it has changed since it was read. */
  async remove({ agent, revision }: ScheduleRow): Promise<void> {
    const statement = `DELETE FROM ${this.table} WHERE agent = :agent AND revision = :revision RETURNING agent`;
    await this.write(statement, { agent, revision });
  }

  /** The ids of the nodes whose leases have not expired. */
  async liveNodes(): Promise<Set<string>> {
    const { expiresAt, now, provesDead } = this.dialect.leases;
    const rows = await this.dialect.rows<{ id: string }>(
      `SELECT id FROM ${this.dialect.table('nodes')} WHERE ${expiresAt} >= ${now}`,
    );
    return new Set(rows.map(({ id }) => id).filter((id) => !provesDead(id)));
  }
}
