import type { ServedAgents } from '../../admin/agents.js';
import type { Store } from '../../store/contract.js';
import type { Logger } from '../../util/logger.js';

export const CONSOLE_PATH = '/console';

/** The store and the agents that a console shows. */
export interface ConsoleOptions {
  store: Store;
  /** Lends an action a store that it may write to. It is needed only if `store` is read-only. */
  withWritableStore?: <T>(action: (store: Store) => Promise<T>) => Promise<T>;
  /** The store's path or URL as it was given, so it may hold a password. */
  db: string;
  /** The agents that answer on the console's own origin, to callers with no credentials. */
  served: ServedAgents;
  logger: Logger;
}
