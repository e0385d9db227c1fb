/** This folder is the edge: it turns requests into the operations of `operations.ts`, and those into the runtime's. */
import type { Site } from './admission.js';
import { CONSOLE_PATH, withConsole } from './console/door.js';
import { listen } from './listener.js';
import type { ServeOptions } from './options.js';
import { settingsFrom } from './settings.js';
import { Shutdown } from './shutdown.js';
import { openSite, type Server } from './site.js';

export type { ServeOptions, Server };

/** Serves agents over A2A, and resumes their unfinished tasks. */
export function serve(options: ServeOptions): Promise<Server> {
  return Shutdown.guard(async (shutdown) => {
    const settings = settingsFrom(options);
    const { host, port, grpcPort, tls } = settings;
    const http = await listen(host, port, tls);
    shutdown.last(() => http.close());

    let ready!: (site: Site) => void;
    const whenReady = new Promise<Site>((resolve) => (ready = resolve));
    const grpc =
      grpcPort === undefined
        ? undefined
        : await (await import('./grpc/listener.js')).listenGrpc(host, grpcPort, tls, whenReady);
    if (grpc) shutdown.last(() => grpc.close());

    const { site, store, handler, server } = await openSite(
      settings,
      { url: http.url, grpcAddress: grpc?.address },
      shutdown,
    );
    // The console shows every caller's tasks and asks for no credentials, so it would be a way round `auth`.
    const hasConsole = settings.local && !settings.auth;
    const source = { store, db: settings.db, served: site.cards.agents, logger: site.logger };
    http.answerWith(hasConsole ? withConsole(source, handler) : handler);
    ready(site);
    return { ...server, consoleUrl: hasConsole ? `${http.url}${CONSOLE_PATH}/` : undefined };
  });
}
