/** All of a server but its ports. */
import type { RequestListener } from 'node:http';
import { startNode } from '../delivery/node.js';
import { CARD_PATHS } from '../protocol/card.js';
import { openStore } from '../store/open.js';
import type { Site } from './admission.js';
import { servedAgent, type Publisher } from './card.js';
import { defaultLogger } from './default-logger.js';
import type { Settings } from './options.js';
import { createRoutes, JWKS_PATH } from './routes.js';
import type { Shutdown } from './shutdown.js';

/** Agents that are being served. */
export interface Server {
  url: string;
  /** `host:port`, if there is a gRPC port. */
  grpcAddress: string | undefined;
  agents: { name: string; url: string; cardUrl: string }[];
  /** Lets running steps finish, up to `shutdownGrace`, and leaves every task ready for the next process. */
  close(): Promise<void>;
}

export async function openSite(
  settings: Settings,
  { url, grpcAddress }: Pick<Server, 'url' | 'grpcAddress'>,
  shutdown: Shutdown,
): Promise<{ site: Site; handler: RequestListener; server: Server }> {
  const { agents, db, concurrency, claimLife, shutdownGrace, signingKey } = settings;
  const logger = settings.logger ?? (await defaultLogger());
  const signer =
    signingKey === undefined ? undefined : await (await import('./signer.js')).openSigner(signingKey, url + JWKS_PATH);
  const publisher: Publisher = { url, grpcAddress, sign: signer?.sign ?? ((card) => Promise.resolve(card)) };
  const served = await Promise.all(agents.map((agent, index) => servedAgent(agent, index === 0, publisher)));

  // Requests are answered for as long as tasks run, and the store outlasts both.
  const store = await openStore(db);
  shutdown.last(() => store.close());
  const runtime = await startNode({ store, agents, logger, concurrency, claimLife });
  shutdown.first(() => runtime.stop(shutdownGrace));

  const site = { runtime, logger, agents: new Map(served.map((each) => [each.agent.name, each])) };
  const server = {
    url,
    grpcAddress,
    agents: served.map((each) => ({ name: each.agent.name, url: each.url, cardUrl: each.url + CARD_PATHS[0] })),
    close: () => shutdown.run(),
  };
  return { site, server, handler: await createRoutes(site, signer?.jwks) };
}
