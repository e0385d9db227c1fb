/** Lets one SQL text run on both databases. The admin queries are written against it. */
export interface Dialect {
  /** Runs a statement whose parameters are written `:name`. */
  rows: <Row>(text: string, values?: Record<string, string | number | Buffer | null | undefined>) => Promise<Row[]>;
  /** The SQL that names a table. SQLite is told to read it by `index`, or else by its primary key. */
  table(
    name: 'tasks' | 'tags' | 'files' | 'secrets' | 'limits' | 'limit_keys' | 'limit_waiters' | 'cursors' | 'nodes',
    index?: string,
  ): string;
  /** The SQL for a table of the strings in a JSON array, in the column `value`. */
  strings(parameter: string): string;
  leases: {
    /** The SQL for when a node's lease expires, and for the current time on the same clock, both in milliseconds. */
    expiresAt: string;
    now: string;
    /** Whether a node is known to have died before its lease expired. Only SQLite can tell. */
    provesDead: (node: string) => boolean;
  };
}
