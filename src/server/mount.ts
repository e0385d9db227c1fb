import type { IncomingMessage, ServerResponse } from 'node:http';
import { httpUrl } from '../client/http/request.js';
import { SetupError } from '../util/setup-error.js';
import { openApp, type Server } from './app.js';
import type { ServeOptions } from './config/options.js';
import { settingsFrom } from './config/settings.js';
import { isLoopback } from './http/local.js';
import { Shutdown } from './shutdown.js';

/** The options of `mount`: those of `serve`, without the ones about ports, addresses and TLS. */
export interface MountOptions extends Omit<
  ServeOptions,
  'port' | 'host' | 'grpcPort' | 'publicUrl' | 'publicGrpcAddress' | 'tls'
> {
  /**
   * The URL at which callers reach the agents, with its path: `http://localhost:3000/a2a`. Any host other than loopback
   * makes the server public.
   */
  url: string;
}

/** Agents that are served through an application's own HTTP server. */
export interface Mounted extends Server {
  /**
   * The request handler. Pass it each request below the path of `url`, before anything has read the body. It works
   * whether or not a router has removed that path from `request.url`.
   */
  handle: (request: IncomingMessage, response: ServerResponse) => void;
}

/**
 * Serves agents through an application's own HTTP server. It works like `serve`, but opens no port for A2A.
 *
 * @example
 * ```ts
 * const baton = await mount({ agents: [agent], url: 'http://localhost:3000/a2a' });
 * const app = express();
 * app.use('/a2a', baton.handle); // Before any body parser.
 * app.listen(3000);
 * ```
 */
export function mount(options: MountOptions): Promise<Mounted> {
  return Shutdown.guard(async (shutdown) => {
    const address = httpUrl(options.url);
    if (!address) throw new SetupError('mount needs the url that callers will use, such as http://localhost:3000/a2a.');
    const url = address.origin + address.pathname.replace(/\/+$/, '');
    const settings = settingsFrom({
      ...options,
      admin: options.admin ?? false,
      publicUrl: isLoopback(address.host) ? undefined : url,
    });
    const { handler, server } = await openApp(settings, { url, grpcAddress: undefined }, shutdown);
    return { ...server, handle: handler };
  });
}
