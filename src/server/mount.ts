import type { IncomingMessage, ServerResponse } from 'node:http';
import { httpUrl } from '../client/http.js';
import { SetupError } from '../protocol/errors.js';
import { settingsFrom, type ServeOptions } from './options.js';
import { Shutdown } from './shutdown.js';
import { openSite, type Server } from './site.js';

/** Options of `mount`. */
export interface MountOptions extends Omit<ServeOptions, 'port' | 'host' | 'grpcPort'> {
  /** Where callers reach it, with its path: `http://localhost:3000/a2a`. */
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
    const settings = settingsFrom({ ...options, host: address.hostname.replace(/^\[|\]$/g, '') });
    const prefix = address.pathname.replace(/\/+$/, '');
    const url = address.origin + prefix;
    const { handler, server } = await openSite(settings, { url, grpcAddress: undefined }, shutdown);
    return {
      ...server,
      handle(request, response) {
        request.url = pathBelow(prefix, request);
        handler(request, response);
      },
    };
  });
}

/** A router may have taken the prefix off already. Express and its like then keep the whole path in `originalUrl`. */
function pathBelow(
  prefix: string,
  { url = '/', originalUrl = url }: IncomingMessage & { originalUrl?: string },
): string {
  const rest = originalUrl.slice(prefix.length);
  return originalUrl.startsWith(prefix) && /^([/?]|$)/.test(rest) ? rest.replace(/^\/?/, '/') : url;
}
