import { parseUrl } from '../../protocol/urls.js';
import { isPostgres } from '../../store/open.js';
import type { Survey } from '../../store/survey/contract.js';
import type { ServedAgent } from '../card.js';
import type { Agents } from './api.js';
import type { Source } from './door.js';

export async function listAgents({ db, served }: Source, survey: Survey): Promise<Agents> {
  const others = (await survey.agents()).filter((name) => !served.has(name));
  return {
    store: storeName(db),
    agents: [
      ...Array.from(served, ([name, each]) => ({ name, served: { path: pathOf(each), card: each.card } })),
      ...others.map((name) => ({ name })),
    ],
  };
}

export function pathOf({ url }: ServedAgent): string {
  return new URL(url).pathname;
}

/** A password may stand in a URL's query as well as before its host. */
function storeName(db: string): string {
  if (!isPostgres(db)) return db;
  const url = parseUrl(db);
  return url ? `postgres://${url.host}${url.pathname}` : 'PostgreSQL';
}
