import { setTimeout as delay } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import type { Cluster } from './cluster.js';
import type { Dice } from './dice.js';
import { CLAIM_LIFE, type Node } from './node.js';

/** How many of each are in one deck. SQLite has no services to restart, so it gets more kills. */
const DECKS = {
  sqlite: { kill: 20, freeze: 1, receiver: 2, postgres: 0, kafka: 0 },
  postgres: { kill: 14, freeze: 5, receiver: 3, postgres: 2, kafka: 1 },
};

export type Fault = keyof typeof DECKS.sqlite;
export const FAULTS = Object.keys(DECKS.sqlite) as Fault[];

/** Deals faults: one of each kind first, so that a short round has them all, and then from shuffled decks. */
export class Faults {
  readonly kinds: Fault[];
  readonly done: Fault[] = [];
  kills = 0;
  freezesWithLock = 0;
  private readonly deck: Fault[];
  private hand: Fault[];
  private receiverBack: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly dice: Dice,
    only: Fault[] | undefined,
  ) {
    const shares = { ...DECKS[cluster.postgres ? 'postgres' : 'sqlite'], ...(!cluster.kafka && { kafka: 0 }) };
    this.kinds = only ? [...new Set(only)] : FAULTS.filter((kind) => shares[kind] > 0);
    const missing = this.kinds.find((kind) => shares[kind] === 0);
    if (missing) throw new Error(`This round has no ${missing} to restart. Use --store postgres, with Java for Kafka.`);
    this.deck = this.kinds.flatMap((kind) => Array<Fault>(shares[kind]).fill(kind));
    this.hand = dice.shuffle(this.kinds);
  }

  async next(): Promise<void> {
    if (this.hand.length === 0) this.hand = this.dice.shuffle(this.deck);
    const kind = this.hand.shift() as Fault;
    await this[kind]();
    this.done.push(kind);
  }

  async heal(): Promise<void> {
    await Promise.all([this.cluster.ready(), this.receiverBack]);
  }

  /** Nodes take turns and the next fault does not wait, so restarts overlap, and at times no node is up. */
  private async kill(): Promise<void> {
    const { nodes } = this.cluster;
    const node = nodes[this.kills++ % nodes.length] as Node;
    const due = (await node.ready) + this.dice.between(100, 1000);
    await delay(Math.max(due - Date.now(), 0));
    await node.kill();
    node.start();
  }

  /** Long enough for the others to take its tasks, and short enough that those are still open when it wakes. */
  private async freeze(): Promise<void> {
    const { nodes, sqliteFile } = this.cluster;
    await this.underWay();
    await this.dice.pick(nodes).freeze(async () => {
      const thaw = delay(this.dice.between(1.5 * CLAIM_LIFE, 2.2 * CLAIM_LIFE));
      if (sqliteFile && (await staysLocked(sqliteFile))) this.freezesWithLock++;
      await thaw;
    });
  }

  /** Other faults go on meanwhile. */
  private async receiver(): Promise<void> {
    const { receiver } = this.cluster;
    await this.receiverBack;
    if (this.dice.oneIn(2)) receiver.close();
    else receiver.refuse();
    this.receiverBack = delay(this.dice.between(500, 2000)).then(() => receiver.up());
  }

  /** A node will not start without its store or its broker, so none may be starting. */
  private async postgres(): Promise<void> {
    const { postgres, gaps } = this.cluster;
    await this.underWay();
    const from = Date.now();
    await postgres?.stop();
    await delay(this.dice.between(0, 1.5 * CLAIM_LIFE));
    await postgres?.start();
    gaps.push({ kind: 'outage', from, to: Date.now() });
  }

  private async kafka(): Promise<void> {
    const { kafka, topic } = this.cluster;
    await this.underWay();
    await kafka?.stop();
    await kafka?.start();
    await topic?.served();
  }

  /** Waits until every node is up, and has had time to take some work. */
  private async underWay(): Promise<void> {
    await this.cluster.ready();
    await delay(this.dice.between(300, 600));
  }
}

/** Whether the write lock cannot be had for half a second. */
async function staysLocked(file: string): Promise<boolean> {
  for (let tries = 0; tries < 25; tries++) {
    const db = new Sqlite(file, { timeout: 0 });
    try {
      db.exec('BEGIN IMMEDIATE; ROLLBACK');
      return false;
    } catch (error) {
      if (!(error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY'))) throw error;
    } finally {
      db.close();
    }
    await delay(20);
  }
  return true;
}
