import { PREPARE, type PreparedAgent, type PreparingServer } from '../agent/api/prepare.js';
import { latestVersions } from '../runtime/agent-registry.js';
import { checkInboxAgents } from './bindings/kafka/settings.js';
import type { Cards } from './cards/cards.js';
import type { Settings } from './config/settings.js';
import type { Shutdown } from './shutdown.js';

/** Prepares the agents that ask for it. Their names are then final, so this also checks those and builds the cards. */
export async function prepareAgents(
  settings: Settings,
  cards: Cards,
  server: Omit<PreparingServer, 'cardChanged'>,
  shutdown: Shutdown,
): Promise<void> {
  for (const agent of settings.allVersions as PreparedAgent[]) {
    const stop = await agent[PREPARE]?.({ ...server, cardChanged: () => cards.rebuild(agent) });
    if (stop) shutdown.first(stop);
  }
  const agents = latestVersions(settings.allVersions);
  checkInboxAgents(settings.kafka?.inboxes ?? [], agents);
  await cards.build(agents);
}
