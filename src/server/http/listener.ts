import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { isIPv6, type AddressInfo, type Server } from 'node:net';
import type { TlsOptions } from 'node:tls';
import { SetupError } from '../../util/setup-error.js';

/** This is longer than proxies keep an idle connection, so that a proxy never reuses one that the server is closing. */
const KEEP_ALIVE_TIMEOUT_MS = 72_000;
const HEADERS_TIMEOUT_MS = 60_000;
/** How long a closing listener lets open responses finish before it destroys their connections. */
export const CLOSE_GRACE_MS = 1000;
const IDLE_SWEEP_MS = 20;

export interface Listener {
  url: string;
  /** Sets the request handler, and passes it the requests that have been waiting for one. */
  answerWith(handler: RequestListener): void;
  close(): Promise<void>;
}

export function hostInUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

/** Whether a host means every address. `host` is written as in a URL, with brackets around an IPv6 address. */
export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '[::]';
}

/** Starts listening, and resolves to a `host:port` at which this machine can reach the server. */
export async function bind(server: Server, host: string, port: number): Promise<string> {
  const name = hostInUrl(host);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    throw new SetupError(
      code === 'EADDRINUSE'
        ? `Port ${port} is in use. Stop what is listening there, or choose another port.`
        : `Cannot listen on ${name}:${port} (${code}). Choose another host or port.`,
    );
  }
  return `${isWildcard(name) ? 'localhost' : name}:${(server.address() as AddressInfo).port}`;
}

/**
 * Opens an HTTP port that has no handler yet. A server opens its port first, because cards need the port's number, and
 * because a server that cannot listen should claim no task.
 */
export async function listen(host: string, port: number, tls?: TlsOptions): Promise<Listener> {
  const queued: Parameters<RequestListener>[] = [];
  let currentHandler: RequestListener = (...args) => queued.push(args);
  // Node's request timeout is off, because `readBody` has its own, whose error names the limit.
  const options = { keepAliveTimeout: KEEP_ALIVE_TIMEOUT_MS, requestTimeout: 0, headersTimeout: HEADERS_TIMEOUT_MS };
  const server = tls ? createSecureServer({ ...options, ...tls }) : createServer(options);
  server.on('request', (...args: Parameters<RequestListener>) => currentHandler(...args));

  return {
    url: `${tls ? 'https' : 'http'}://${await bind(server, host, port)}`,
    answerWith(handler) {
      currentHandler = handler;
      for (const args of queued.splice(0)) handler(...args);
    },
    async close() {
      const forceClose = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
      // Node closes only the connections that are idle now, and would keep the others alive after their responses.
      const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
      clearTimeout(forceClose);
    },
  };
}
