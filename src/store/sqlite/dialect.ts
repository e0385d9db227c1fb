import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Dialect } from '../dialect.js';
import type { Sql } from './statements.js';

export function sqliteDialect(sql: Sql, provesDead: (node: string) => boolean): Dialect {
  return {
    async rows<Row>(text: string, values = {}) {
      // A statement blocks the process, so requests and commits get a turn before each.
      await nextTurn();
      return sql<Row>(text).all(values);
    },
    table: (name, index) => `${name} ${index ? `INDEXED BY ${index}` : 'NOT INDEXED'}`,
    strings: (parameter) => `(SELECT value FROM json_each(${parameter}))`,
    leases: { expiresAt: 'expires_at', now: "unixepoch('subsec') * 1000", provesDead },
  };
}
