import type { AgentCard } from '../protocol/card.js';
import { isPostgres } from '../store/index.js';
import { parseUrl } from '../util/urls.js';
import type { Agents } from './api.js';
import type { AdminQueries } from './queries/contract.js';

/** The agents that this process serves, by name. */
export type ServedAgents = ReadonlyMap<string, { url: string; card: AgentCard; agent: { followUps?: boolean } }>;

/** Lists the agents that this process serves, then the others that have tasks in the store at `db`. */
export async function listAgents(db: string, served: ServedAgents, queries: AdminQueries): Promise<Agents> {
  const others = (await queries.agents()).filter((name) => !served.has(name));
  return {
    store: storeName(db),
    agents: [
      ...Array.from(served, ([name, each]) => ({
        name,
        served: { path: pathOf(each), card: each.card, followUps: each.agent.followUps },
      })),
      ...others.map((name) => ({ name })),
    ],
  };
}

/** Returns the path at which an agent is served. */
export function pathOf({ url }: { url: string }): string {
  return new URL(url).pathname;
}

/** Names a store without its password, which a URL may have in its query as well as before its host. */
function storeName(db: string): string {
  if (!isPostgres(db)) return db;
  const url = parseUrl(db);
  return url ? `postgres://${url.host}${url.pathname}` : 'PostgreSQL';
}
