import type { IncomingMessage, ServerResponse } from 'node:http';
import { httpUrl } from '../client/http.js';
import { SetupError } from '../protocol/errors.js';
import { isLoopback } from './local.js';
import type { ServeOptions } from './options.js';
import { settingsFrom } from './settings.js';
import { Shutdown } from './shutdown.js';
import { openSite, type Server } from './site.js';

/** Options of `mount`. */
export interface MountOptions extends Omit<
  ServeOptions,
  'port' | 'host' | 'grpcPort' | 'publicUrl' | 'publicGrpcAddress' | 'tls'
> {
  /** Where callers reach it, with its path: `http://localhost:3000/a2a`. Any host but loopback makes it public. */
  url: string;
}

/** Agents that are served through an application's own HTTP server. */
export interface Mounted extends Server {
  /** Takes each request below the path, with or without that path, before anything has read its body. */
  handle: (request: IncomingMessage, response: ServerResponse) => void;
}

/** Like `serve`, but it opens no port. */
export function mount(options: MountOptions): Promise<Mounted> {
  return Shutdown.guard(async (shutdown) => {
    const address = httpUrl(options.url);
    if (!address) throw new SetupError('mount needs the url that callers will use, such as http://localhost:3000/a2a.');
    const url = address.origin + address.pathname.replace(/\/+$/, '');
    const settings = settingsFrom({ ...options, publicUrl: isLoopback(address.host) ? undefined : url });
    const { handler, server } = await openSite(settings, { url, grpcAddress: undefined }, shutdown);
    return { ...server, handle: handler };
  });
}
