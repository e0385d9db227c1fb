/**
 * Planning takes most of a short statement's time, so a direct connection keeps its statements prepared. A plan that was
 * made for a small table is wrong for a large one, and a new store grows fast, so none is kept for long.
 */
import type pg from 'pg';

const MAX_AGE_MS = 2000;

/** Where `pg` notes the statements that it has sent. */
type Connection = pg.Connection & Record<'parsedStatements' | 'submittedNamedStatements', Record<string, string>>;

/** Whether a connection goes through a pooler, which reports another process id than the server's. */
export function isPooled(client: pg.ClientBase, serverPid: number | undefined): boolean {
  return serverPid !== (client as pg.ClientBase & { processID: number }).processID;
}

/** The prepared statements of one connection. */
export class PreparedStatements {
  private readonly names = new Map<string, string>();
  private expiresAt = 0;

  constructor(private readonly connection: pg.Connection) {}

  /** The name under which to run a statement now. */
  nameOf(text: string): string {
    if (performance.now() >= this.expiresAt) this.closeAll();
    const name = this.names.get(text) ?? `baton${this.names.size}`;
    this.names.set(text, name);
    return name;
  }

  /** Call this after a failure, which may have come before the server had prepared the statement. */
  expire(): void {
    this.expiresAt = 0;
  }

  private closeAll(): void {
    const connection = this.connection as Connection;
    for (const name of this.names.values()) connection.close({ type: 'S', name }, true);
    connection.parsedStatements = {};
    connection.submittedNamedStatements = {};
    this.names.clear();
    this.expiresAt = performance.now() + MAX_AGE_MS;
  }
}
