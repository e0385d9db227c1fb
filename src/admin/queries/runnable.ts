import type { Dialect } from '../../store/dialect.js';
import type { Runnable } from './contract.js';

export async function readRunnable(db: Dialect): Promise<Runnable> {
  const nodes = await db.rows<{ agents: string | null }>(
    `SELECT agents FROM ${db.table('nodes')} WHERE ${db.leases.expiresAt} >= ${db.leases.now}`,
  );
  const highest = new Map<string, number>();
  for (const { agents } of nodes) {
    // A node of format 1 does not record its agents, so it may run any task.
    if (agents === null) return () => true;
    for (const [agent, version] of Object.entries(JSON.parse(agents) as Record<string, number>))
      highest.set(agent, Math.max(highest.get(agent) ?? 0, version));
  }
  return ({ agent, version }) => version <= (highest.get(agent) ?? -1);
}
