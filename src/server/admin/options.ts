import type { ServedAgents } from '../../admin/agents.js';
import type { AdminContext } from '../../admin/operations/index.js';
import type { Store } from '../../store/contract.js';
import type { Logger } from '../../util/logger.js';
import type { Authenticator } from '../auth/authenticator.js';
import type { AuthOptions, OidcClient } from '../auth/types.js';
import type { Downloads } from '../files/downloads.js';
import type { Proxies } from '../http/proxies.js';
import type { Limiter } from '../limits/limiter.js';

export const API_PATH = '/admin/v1';
export const CONSOLE_PATH = '/console';

/** What the admin API and the console work on, in a server or in `baton console`. */
export interface AdminOptions {
  /** The part of a server's `Settings` that says who gets in. */
  settings: {
    local: boolean;
    publicUrl?: string;
    auth?: AuthOptions;
    allowAnonymous?: boolean;
    oidcClient?: OidcClient | undefined;
    authenticator: Authenticator;
    limiter: Limiter;
    proxies: Proxies;
    bodyTimeout: number;
  };
  /** It is only read, but for its sessions. */
  store: Store;
  /** Runs an action. `baton console` opens the store for writing only then. A node's `writer` is its commit feed. */
  withWritableStore: <T>(action: (store: Store, writer: AdminContext['writer']) => Promise<T>) => Promise<T>;
  downloads: Downloads;
  files?: AdminContext['files'];
  /** The store's path or URL as it was given, so it may hold a password. */
  db: string;
  /** The agents that answer on the console's own origin. */
  served: ServedAgents;
  /** The path of the server's URL, such as `/a2a`, or else empty. Requests arrive with it removed. */
  prefix: string;
  logger: Logger;
}
