/**
 * How nodes learn of each other's writes. `NOTIFY` takes a lock that all commits share, so it carries only ids, in
 * batches, after the commit. A notification may be lost, and a pooler cannot carry it, so each node polls as well.
 */
import pg from 'pg';
import { newId } from '../../util/ids.js';
import type { ForeignWriteListener, WorkKind } from '../foreign-writes.js';
import { disconnect, type Database } from './database.js';
import { isPooled } from './prepared-statements.js';
import { DEFAULT_TIMEOUTS_MS } from './timeouts.js';

const CHANNEL = 'baton';
/** A payload holds under 8,000 bytes. */
const IDS_PER_PAYLOAD = 200;
/**
 * A node that has made a task due gets this long to claim it first. That saves the nodes a race, and keeps the tasks that
 * hand a limit's permits to each other on one node.
 */
const HEAD_START_MS = 15;
const POLL_MS = { notListening: 250, listening: 2000 };

export class Notifications {
  private readonly publisherId = newId();
  private readonly listeners: ForeignWriteListener[] = [];
  private readonly unpublished = new Set<string>();
  private readonly unpublishedWork = new Set<WorkKind>();
  private publishing: Promise<void> | undefined;
  private connection: pg.Client | undefined;
  private pooled = false;
  private snapshot: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private headStart: NodeJS.Timeout | undefined;
  private polling: Promise<void> | undefined;
  private closed = false;

  constructor(private readonly database: Database) {}

  /** Tells the other nodes that these tasks have changed, and which polls would find new work. */
  publish(taskIds: Iterable<string>, work: Iterable<WorkKind>): void {
    for (const id of taskIds) this.unpublished.add(id);
    for (const kind of work) this.unpublishedWork.add(kind);
    if (this.unpublished.size + this.unpublishedWork.size > 0) this.publishing ??= this.notify();
  }

  subscribe(listener: ForeignWriteListener): void {
    if (this.listeners.push(listener) === 1) this.poll();
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await Promise.all([this.publishing, this.polling]);
    if (this.connection) disconnect(this.connection);
  }

  private async notify(): Promise<void> {
    while (this.unpublished.size + this.unpublishedWork.size > 0) {
      const ids = [...this.unpublished];
      const work = [...this.unpublishedWork].join();
      this.unpublished.clear();
      this.unpublishedWork.clear();
      const payloads = [];
      do payloads.push([this.publisherId, work, ...ids.splice(0, IDS_PER_PAYLOAD)].join(' '));
      while (ids.length > 0);
      await this.database
        .sql(`SELECT pg_notify('${CHANNEL}', payload) FROM unnest($1::text[]) AS payload`, [payloads])
        .catch(ignoreError);
    }
    this.publishing = undefined;
  }

  private poll(): void {
    this.polling = this.checkForWrites()
      .catch(ignoreError)
      .then(() => {
        if (!this.closed)
          this.timer = setTimeout(
            () => this.poll(),
            this.connection ? POLL_MS.listening : POLL_MS.notListening,
          ).unref();
      });
  }

  /** The database's snapshot changes with every commit, so an idle store costs this one query. */
  private async checkForWrites(): Promise<void> {
    // While notifications come, the heartbeat's polls make up for a lost one, and only followers need this check.
    const work = this.connection && [];
    if (!this.connection && !this.pooled) await this.listen().catch(ignoreError);
    const [row] = await this.database.sql<{ now: string }>('SELECT pg_current_snapshot()::text AS now');
    if (row?.now !== this.snapshot) this.callListeners(undefined, work);
    this.snapshot = row?.now;
  }

  private async listen(): Promise<void> {
    const config = { ...this.database.config, query_timeout: DEFAULT_TIMEOUTS_MS.statement };
    const connection = new pg.Client(config);
    connection
      .on('error', ignoreError)
      .on('end', () => this.connection === connection && (this.connection = undefined));
    connection.on('notification', ({ payload = '' }) => {
      const [publisherId, work = '', ...taskIds] = payload.split(' ');
      if (publisherId !== this.publisherId) this.receive(taskIds, work.split(',').filter(Boolean) as WorkKind[]);
    });
    try {
      await connection.connect();
      const { rows } = await connection.query<{ pid: number }>('SELECT pg_backend_pid() AS pid');
      this.pooled = isPooled(connection, rows[0]?.pid);
      if (this.pooled) return;
      await connection.query(`LISTEN ${CHANNEL}`);
      this.connection = connection;
    } finally {
      if (this.connection !== connection) disconnect(connection);
    }
  }

  private receive(taskIds: string[], work: WorkKind[]): void {
    this.callListeners(
      taskIds,
      work.filter((kind) => kind !== 'tasks'),
    );
    if (!work.includes('tasks')) return;
    this.headStart ??= setTimeout(() => {
      this.headStart = undefined;
      this.callListeners([], ['tasks']);
    }, HEAD_START_MS).unref();
  }

  private callListeners(taskIds?: string[], work?: WorkKind[]): void {
    if (!this.closed) for (const listener of this.listeners) listener(taskIds, work);
  }
}

/** An error here is harmless: the next poll finds the writes, and the heartbeat reports a lasting outage. */
function ignoreError(): void {
  return undefined;
}
