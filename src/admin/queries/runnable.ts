import type { Dialect } from '../../store/dialect.js';
import type { Runnable } from './contract.js';
import { liveNodes } from './nodes.js';

export async function readRunnable(db: Dialect): Promise<Runnable> {
  const highest = new Map<string, number>();
  for (const { agents } of await liveNodes(db)) {
    // A node of format 1 does not record its agents, so it may run any task.
    if (!agents) return () => true;
    for (const [agent, version] of Object.entries(agents))
      highest.set(agent, Math.max(highest.get(agent) ?? 0, version));
  }
  return ({ agent, version }) => version <= (highest.get(agent) ?? -1);
}
