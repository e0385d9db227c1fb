/** Lists approvals in a full store. They are its newest tasks, so an approver's list passes all those of other scopes. */
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { approvals as listApprovals } from '../../src/admin/operations/approvals.js';
import type { Store } from '../../src/store/contract.js';
import { openStore } from '../../src/store/index.js';
import { digest } from '../../src/util/ids.js';
import { row, scaledCount } from '../rows.js';
import { repeat, timeOf, type BenchOptions, type Row } from '../scenario.js';
import { withSearchStore } from '../search-store.js';
import { withFolder } from '../server-processes.js';
import { withPostgres } from '../services.js';

const MANY = 1_000_000;
const PAGE_SIZE = 50;
const OF_ANOTHER_SCOPE = JSON.stringify([{ op: 'approval#1', seq: 2, scope: 'legal', until: null }]);

export async function approvals(benchOptions: BenchOptions): Promise<Row[]> {
  return [
    await withFolder((folder) => measure('SQLite', join(folder, 'full.db'), benchOptions)),
    await withPostgres(async (server) => measure('PostgreSQL', await server.createDatabase(), benchOptions)),
  ];
}

function measure(database: string, db: string, benchOptions: BenchOptions): Promise<Row> {
  const { count, text } = scaledCount(MANY, benchOptions);
  return withSearchStore(db, count, async (query) => {
    await query(`UPDATE tasks SET approvals = '${OF_ANOTHER_SCOPE}' WHERE key % 100 = 0 RETURNING key`);
    if (database === 'PostgreSQL') await query(`ANALYZE tasks; SELECT setval('task_keys', ${count})`);
    const store = await openStore(db);
    try {
      const ids = Array.from({ length: PAGE_SIZE }, (_, index) => `waiting-${index}`);
      for (const id of ids) await ask(store, id);
      const scopes = ['refunds'];
      const hasScope = (scope: string): boolean => scopes.includes(scope);
      const context = { reader: store, writer: store, operator: 'key:manager', scopes, hasScope, now: Date.now };
      const list = async (): Promise<void> => {
        const { items } = await listApprovals.run(context, { limit: PAGE_SIZE });
        deepStrictEqual(
          items.map(({ id }) => id),
          ids,
        );
      };
      await list();
      const name = `${PAGE_SIZE} approvals among ${text} tasks, of which 1% wait for another scope, ${database}`;
      return row(name, await repeat(benchOptions.rounds, () => timeOf(list)), 'ms', { goal: { under: 100 } });
    } finally {
      await store.close();
    }
  });
}

async function ask(store: Store, id: string): Promise<void> {
  const parts = [{ text: 'Refund 900?' }];
  const caller = { id: 'key:shop' };
  await store.create({
    ...{ id, agent: 'refunds', owner: caller.id, contextId: id, correlationId: id, messageKey: digest(id) },
    ...{ deadline: null, node: 'bench' },
    entry: { type: 'accepted', caller, message: { messageId: id, role: 'ROLE_USER', parts } },
  });
  const entry = { type: 'approval', op: 'approval#1', scope: 'refunds', parts } as const;
  await store.write(id, { kind: 'append', epoch: 1, after: 1, entries: [entry] });
}
