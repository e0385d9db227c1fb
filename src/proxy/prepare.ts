/** Starts a proxy on a server: settles its name and its card, from the agent or the store, and keeps the card fresh. */
import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../agent/api/define.js';
import type { PreparingServer } from '../agent/api/prepare.js';
import { agentAddress } from '../client/discovery.js';
import type { AgentCard } from '../protocol/card.js';
import { digest } from '../util/ids.js';
import { SetupError } from '../util/setup-error.js';
import { fieldsFrom, nameFrom } from './agent-card.js';
import { CardRefresher } from './card-refresher.js';
import { refuseOwnAddress } from './loops.js';
import type { ProxyOptions } from './options.js';

/** What came of the first attempt to read the card. */
export type FirstRead = { card: Partial<AgentCard>; error?: undefined } | { card?: undefined; error: Error };

/** Changes `agent` in place, now and whenever its card changes. Resolves to the function that ends that. */
export async function prepare(
  agent: Agent,
  options: ProxyOptions,
  first: FirstRead,
  server: PreparingServer,
): Promise<() => Promise<void>> {
  const { store, logger } = server;
  const keys = keysOf(options);
  const stored = (await Promise.all(keys.map((key) => store.cards.get(key)))).find(Boolean);
  // Tasks are stored under the name, so one that was made from a card outlives a change to that card.
  agent.name = options.name ?? stored?.agent ?? agent.name;
  refuseOwnAddress(agent.name, options.replicas, server.urls);
  const fields = { agent: agent.name };

  if (first.card && options.name === undefined && nameFrom(first.card) !== agent.name) {
    logger.warn(fields, 'The card has a new name. The proxy keeps the old one, under which its tasks are stored.');
  }
  if (first.error) {
    if (!stored && options.name === undefined) {
      const advice = 'Start the agent and check its URL, or give the proxy a name (--name) to start without its card.';
      throw new SetupError(`The agent's card cannot be read, and none is stored. ${first.error.message} ${advice}`);
    }
    const served = stored ? 'The stored one' : 'A placeholder';
    logger.warn(
      { ...fields, error: first.error.message },
      `The agent's card cannot be read. ${served} is served until it can.`,
    );
  }

  let saved: Partial<AgentCard> | undefined;
  async function save(card: Partial<AgentCard>): Promise<void> {
    if (isDeepStrictEqual(card, saved)) return;
    await Promise.all(keys.map((key) => store.cards.save(key, { agent: agent.name, card })));
    saved = card;
  }
  Object.assign(agent, fieldsFrom(first.card ?? stored?.card));
  if (first.card) await save(first.card);

  const refresher = new CardRefresher(options, first.card !== undefined, {
    async read(card) {
      if (!isDeepStrictEqual(card, agent.card)) {
        Object.assign(agent, fieldsFrom(card));
        await server.cardChanged();
        logger.info(fields, "The agent's new card is being served.");
      }
      await save(card);
    },
    failed: ({ message: error }) =>
      logger.warn({ ...fields, error }, "The agent's card was not refreshed. The last one is served."),
  });
  return () => refresher.stop();
}

/** A proxy with no name is known by any of its replicas, so that those can come and go. A URL may hold a secret. */
function keysOf({ name, replicas }: ProxyOptions): string[] {
  return name === undefined ? replicas.map((url) => `url:${digest(agentAddress(url).href)}`) : [`name:${name}`];
}
