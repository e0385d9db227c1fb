/** The last card that was read from another agent, for when that agent is down. Both databases run the same SQL. */
import type { AgentCard } from '../protocol/card.js';
import type { Dialect } from './dialect.js';

export interface StoredCard {
  /** The name under which the agent was served. */
  agent: string;
  card: Partial<AgentCard>;
}

export class CardStore {
  constructor(
    private readonly table: string,
    private readonly dialect: Dialect,
    /** Runs a statement that writes and returns rows. */
    private readonly write: Dialect['rows'] = dialect.rows,
  ) {}

  async get(key: string): Promise<StoredCard | undefined> {
    const select = `SELECT agent, card FROM ${this.table} WHERE key = :key`;
    const [row] = await this.dialect.rows<{ agent: string; card: string }>(select, { key });
    return row && { agent: row.agent, card: JSON.parse(row.card) as StoredCard['card'] };
  }

  async save(key: string, { agent, card }: StoredCard): Promise<void> {
    await this.write(
      `INSERT INTO ${this.table} VALUES (:key, :agent, :card)
       ON CONFLICT (key) DO UPDATE SET agent = excluded.agent, card = excluded.card RETURNING key`,
      { key, agent, card: JSON.stringify(card) },
    );
  }
}
