import { openApp, type Server } from './app.js';
import type { ServeOptions } from './config/options.js';
import { settingsFrom, type Settings } from './config/settings.js';
import { listen } from './http/listener.js';
import type { ServerServices } from './services.js';
import { Shutdown } from './shutdown.js';

/**
 * Serves agents over A2A, and resumes their unfinished tasks. It resolves once the server is ready for requests.
 *
 * @example
 * ```ts
 * const echo = defineAgent({ name: 'echo', description: 'Repeats a message.', run: (task) => task.text });
 * const server = await serve({ agents: [echo], port: 4100 });
 * console.log(`Serving at ${server.url}`);
 * process.once('SIGTERM', () => void server.close());
 * ```
 */
export async function serve(options: ServeOptions): Promise<Server> {
  return serveSettings(settingsFrom(options));
}

export function serveSettings(settings: Settings): Promise<Server> {
  return Shutdown.guard(async (shutdown) => {
    const { host, port, grpcPort, tls } = settings;
    const http = await listen(host, port, tls);
    shutdown.last(() => http.close());

    let setReady!: (services: ServerServices) => void;
    const whenReady = new Promise<ServerServices>((resolve) => (setReady = resolve));
    const grpc =
      grpcPort === undefined
        ? undefined
        : await (await import('./bindings/grpc/listener.js')).listenGrpc(host, grpcPort, tls, whenReady);
    if (grpc) shutdown.last(() => grpc.close());

    const { services, handler, server } = await openApp(
      settings,
      { url: http.url, grpcAddress: grpc?.address },
      shutdown,
    );
    http.answerWith(handler);
    setReady(services);
    return server;
  });
}
