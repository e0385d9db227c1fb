import type { Dialect } from '../dialect.js';
import type { Sql } from './sql.js';

const milliseconds = (time: string): string => `CAST(extract(epoch FROM ${time}) * 1000 AS bigint)`;

export function postgresDialect(sql: Sql): Dialect {
  return {
    rows<Row>(text: string, values: Record<string, unknown> = {}) {
      const used: unknown[] = [];
      const numbered = text.replace(/:(\w+)/g, (_, name: string) => `$${used.push(values[name])}`);
      return sql<Row>(numbered, used);
    },
    table: (name) => `baton.${name}`,
    strings: (parameter) => `json_array_elements_text(${parameter})`,
    leases: { expiresAt: milliseconds('expires_at'), now: milliseconds('now()'), provesDead: () => false },
  };
}
