/** The pool of connections, and what a failed statement means for its connection and its caller. */
import pg from 'pg';
import { StoreUnavailable } from '../unavailable.js';
import { isPooled, PreparedStatements } from './prepared-statements.js';
import { runStatement, SilentConnection } from './statement.js';
import { DEFAULT_TIMEOUTS_MS, statementTimeouts, type UrlTimeouts } from './timeouts.js';

const POOL_SIZE = 10;
/** The codes with which the server ends a statement at `statement_timeout` and at `lock_timeout`. */
const TIMEOUT_CODES = ['57014', '55P03'];

export class Pool {
  private readonly pool: pg.Pool;
  /** The connections made since one last went silent. A network fault that cut one has probably cut the older ones. */
  private fresh = new WeakSet<pg.ClientBase>();
  /** It has null for a connection to a pooler, whose next statement may go to another session. */
  private readonly prepared = new WeakMap<pg.ClientBase, PreparedStatements | null>();

  constructor(
    config: pg.ClientConfig,
    private readonly timeouts: UrlTimeouts,
    private readonly readOnly = false,
  ) {
    // This timeout also bounds the wait for a free connection.
    const connectionTimeoutMillis = timeouts.connect ?? DEFAULT_TIMEOUTS_MS.connect;
    this.pool = new pg.Pool({ ...config, connectionTimeoutMillis, max: POOL_SIZE, allowExitOnIdle: true });
    // These errors can be ignored: the pool drops a failed connection, and its statement rejects.
    const ignore = (): void => undefined;
    this.pool.on('error', ignore).on('connect', (client) => this.fresh.add(client.on('error', ignore)));
  }

  /**
   * Rejects with `StoreUnavailable`, unless the server refused the statement because of its data. A `slow`
   * statement is planned each time, since its best plan depends on its values.
   */
  async run<Row>(text: string, values: unknown[] = [], slow = false): Promise<Row[]> {
    let client: pg.PoolClient | undefined;
    try {
      while (!this.fresh.has((client = await this.pool.connect()))) {
        discard(client);
        client = undefined;
      }
      if (!slow && !this.prepared.has(client)) await this.inspect(client);
      const name = slow ? undefined : this.prepared.get(client)?.nameOf(text);
      const timeouts = statementTimeouts(this.timeouts, values, slow);
      const rows = await runStatement<Row>(client, { text, values, name }, timeouts, this.readOnly);
      client.release();
      return rows;
    } catch (error) {
      if (error instanceof SilentConnection) this.fresh = new WeakSet();
      if (client) this.prepared.get(client)?.expire();
      // After its own timeout the server is ready for the next statement, so a locked table causes no new connections.
      if (isServerTimeout(error)) client?.release();
      else if (client) discard(client);
      throw isRefused(error) ? error : new StoreUnavailable(error as Error);
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  private async inspect(client: pg.PoolClient): Promise<void> {
    const statement = { text: 'SELECT pg_backend_pid() AS pid', values: [] };
    const [row] = await runStatement<{ pid: number }>(client, statement, statementTimeouts(this.timeouts, [], false));
    this.prepared.set(client, isPooled(client, row?.pid) ? null : new PreparedStatements(client.connection));
  }
}

/** Destroys the socket too, because an orderly close waits for a server that may never answer. */
function discard(client: pg.PoolClient): void {
  client.release(true);
  client.connection.stream.destroy();
}

/** Whether the server refused the statement because of its data or a deadlock, so that it certainly had no effect. */
export function isRefused(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|23|40P01|54|P0)/.test(error.code ?? '');
}

/** Whether a statement failed after a wait: for a connection, a lock or a reply. */
export function isTimeout(error: unknown): boolean {
  if (!(error instanceof StoreUnavailable)) return false;
  // The pool's own timeouts have no code.
  return isServerTimeout(error.cause) || error.cause.message.includes('timeout');
}

function isServerTimeout(error: unknown): boolean {
  return error instanceof pg.DatabaseError && TIMEOUT_CODES.includes(error.code ?? '');
}
