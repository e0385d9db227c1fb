/** Starts everything in a server but its ports, which `serve` opens and `mount` leaves to the application. */
import type { RequestListener } from 'node:http';
import { containTaskRejections } from '../agent/replay/unhandled-rejections.js';
import type { Client } from '../client/types.js';
import { startNode } from '../node/index.js';
import { CARD_PATHS } from '../protocol/card.js';
import { openStore } from '../store/index.js';
import { withAdmin } from './admin/index.js';
import { CONSOLE_PATH, type AdminOptions } from './admin/options.js';
import { serverClient, type ServerClientOptions } from './bindings/in-process/client.js';
import { OpenRequests } from './bindings/in-process/open-requests.js';
import { openKafka } from './bindings/kafka/open.js';
import { MCP_PATH } from './bindings/mcp/settings.js';
import { Cards } from './cards/cards.js';
import type { Settings } from './config/settings.js';
import { Downloads } from './files/downloads.js';
import { underPrefix } from './http/prefix.js';
import { createRoutes } from './http/routes.js';
import { defaultLogger } from './observe/default-logger.js';
import { withHealth } from './observe/health.js';
import { Monitor } from './observe/monitor.js';
import { safeLogger } from './observe/safe-logger.js';
import { prepareAgents } from './prepare-agents.js';
import type { ServerServices } from './services.js';
import type { Shutdown } from './shutdown.js';

/** A running server, as `serve` returns it. */
export interface Server {
  /** The URL at which the server listens. */
  url: string;
  /** The `host:port` at which the server listens for gRPC, if `grpcPort` is set. */
  grpcAddress: string | undefined;
  /** The URL that Prometheus can scrape, if `metrics` is set. */
  metricsUrl: string | undefined;
  /** The URL of the web console. Only a server with `admin` has one. */
  consoleUrl: string | undefined;
  /** The URL that MCP clients connect to, if `mcp` is set. */
  mcpUrl: string | undefined;
  /** The agents that are served, each with the URL that its card gives and the URL of the card itself. */
  agents: { name: string; url: string; cardUrl: string }[];
  /**
   * Returns a client of one of the server's agents, which needs no socket and no credentials.
   *
   * @example
   * ```ts
   * const reply = await server.client('echo', { caller: 'app:ada' }).send('Hello');
   * ```
   */
  client(name: string, options?: ServerClientOptions): Client;
  /**
   * Stops the server. Running steps get up to `shutdownGrace` to finish, and every unfinished task is left ready for
   * the next process.
   */
  close(): Promise<void>;
}

type Address = Pick<Server, 'url' | 'grpcAddress'>;

export async function openApp(
  settings: Settings,
  listening: Address,
  shutdown: Shutdown,
): Promise<{ services: ServerServices; handler: RequestListener; server: Server }> {
  const { allVersions, db, concurrency, claimLife, shutdownGrace, guard, retention, questionTimeout } = settings;
  const logger = settings.logger ? safeLogger(settings.logger) : await defaultLogger();
  const address = publicAddress(settings, listening);
  const cards = await Cards.open(settings, address);
  if (cards.useRequestAddress)
    logger.warn(
      {},
      'Cards name the address in each request, and the URLs of callbacks and files the one that the server listens on. Set publicUrl.',
    );

  const monitor = await Monitor.open(settings.metrics, logger, shutdown);

  // The node stops first and the store closes last, so requests are answered for as long as tasks run.
  const store = await openStore(db, { onProgress: (message) => logger.info({}, message) });
  shutdown.last(() => store.close());
  monitor.metrics?.countTasksIn(store);
  await prepareAgents(settings, cards, { store, logger, urls: [listening.url, address.url] }, shutdown);
  const kafka = settings.kafka && (await openKafka(settings.kafka, store, shutdown));
  const { bucket, maxMegabytes } = settings.files;
  const s3 = bucket && (await import('../runtime/files/s3-backend.js')).s3Backend(bucket, maxMegabytes);
  containTaskRejections();
  const node = await startNode({
    store,
    agents: allVersions,
    logger,
    guard,
    concurrency,
    serverUrl: address.url,
    files: { s3, maxMegabytes },
    leaseDuration: claimLife,
    retention,
    questionTimeout,
    observer: monitor,
    inspectStep: settings.inspectStep,
    kafka: kafka?.sender,
  });
  const downloads = new Downloads(node.services.files, settings.limiter, logger);
  shutdown.first(() => downloads.close());
  const ownRequests = new OpenRequests();
  shutdown.first(() => ownRequests.close());
  shutdown.first(() => node.stop(shutdownGrace));

  const services = { settings, node, logger, cards, monitor, downloads };
  kafka?.serveInboxes(services);
  const server = {
    ...listening,
    metricsUrl: monitor.metrics?.url,
    consoleUrl: settings.admin ? `${address.url}${CONSOLE_PATH}/` : undefined,
    mcpUrl: settings.mcp && address.url + MCP_PATH,
    agents: Array.from(cards.agents, ([name, { url }]) => ({ name, url, cardUrl: url + CARD_PATHS[0] })),
    client: (name: string, options?: ServerClientOptions) => serverClient(services, ownRequests, name, options),
    close: () => shutdown.run(),
  };
  const prefix = new URL(address.url).pathname.replace(/\/$/, '');
  const routes = withHealth(services, await createRoutes(services));
  const withWritableStore: AdminOptions['withWritableStore'] = (action) => action(store, node.services.feed);
  const handler = settings.admin
    ? withAdmin(
        {
          settings,
          store,
          files: node.services.files,
          withWritableStore,
          downloads,
          db,
          served: cards.agents,
          prefix,
          logger,
        },
        routes,
      )
    : routes;
  return { services, server, handler: underPrefix(prefix, [...cards.agents.keys()], handler) };
}

function publicAddress({ publicUrl, publicGrpcAddress }: Settings, { url, grpcAddress }: Address): Address {
  if (publicUrl === undefined) return { url, grpcAddress };
  return {
    url: publicUrl,
    grpcAddress: publicGrpcAddress ?? grpcAddress?.replace(/.*:/, `${new URL(publicUrl).hostname}:`),
  };
}
