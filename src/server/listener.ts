import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { SetupError } from '../protocol/errors.js';

/** Longer than a proxy keeps an idle connection, so that it never reuses one that we are closing. */
const KEEP_ALIVE = 72_000;
/** How long the last answers may take to leave. */
export const FLUSH_WAIT = 1000;

export interface Listener {
  url: string;
  /** Requests that came before this call have been waiting for it. */
  answerWith(handler: RequestListener): void;
  close(): Promise<void>;
}

export function hostInUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

/** Takes the port first: cards need its number, and a server that cannot listen should claim no task. */
export async function listen(host: string, port: number): Promise<Listener> {
  const early: Parameters<RequestListener>[] = [];
  let answer: RequestListener = (...exchange) => early.push(exchange);
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE }, (request, response) => answer(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    throw new SetupError(
      code === 'EADDRINUSE'
        ? `Port ${port} is in use. Stop what is listening there, or choose another port.`
        : `Cannot listen on ${hostInUrl(host)}:${port} (${code}). Choose another host or port.`,
    );
  }

  return {
    url: `http://${hostInUrl(host)}:${(server.address() as AddressInfo).port}`,
    answerWith(handler) {
      answer = handler;
      for (const exchange of early.splice(0)) handler(...exchange);
    },
    async close() {
      const cut = setTimeout(() => server.closeAllConnections(), FLUSH_WAIT);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cut);
    },
  };
}
