/** This folder is the edge: it turns requests into the operations of `operations.ts`, and those into the runtime's. */
import { startNode } from '../delivery/node.js';
import { CARD_PATHS } from '../protocol/card.js';
import { openStore } from '../store/open.js';
import { servedAgent } from './card.js';
import { defaultLogger } from './default-logger.js';
import { listen } from './listener.js';
import { settingsFrom, type ServeOptions } from './options.js';
import { createRoutes } from './routes.js';

export type { ServeOptions };

/** A running server. */
export interface Server {
  url: string;
  agents: { name: string; url: string; cardUrl: string }[];
  /** Lets running steps finish, up to `shutdownGrace`, and leaves every task ready for the next process. */
  close(): Promise<void>;
}

/** Serves agents over A2A, and resumes their unfinished tasks. */
export async function serve(options: ServeOptions): Promise<Server> {
  const { agents, host, port, db, concurrency, claimLife, shutdownGrace } = settingsFrom(options);
  const logger = options.logger ?? (await defaultLogger());

  const listener = await listen(host, port);
  // In the order of stopping. Requests are answered for as long as tasks run, and the store outlasts both.
  const stops = [(): Promise<void> => listener.close()];
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= stops.reduce((last, stop) => last.finally(stop), Promise.resolve()));

  try {
    const served = agents.map((agent) => servedAgent(agent, listener.url));
    const store = await openStore(db);
    stops.push(() => store.close());
    const runtime = await startNode({ store, agents, logger, concurrency, claimLife });
    stops.unshift(() => runtime.stop(shutdownGrace));
    listener.answerWith(await createRoutes({ runtime, logger, agents: new Map(served.map((s) => [s.agent.name, s])) }));
    return {
      url: listener.url,
      agents: served.map(({ agent, url }) => ({
        name: agent.name,
        url,
        cardUrl: url + CARD_PATHS[0],
      })),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
