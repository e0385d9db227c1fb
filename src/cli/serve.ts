import type { Agent } from '../agent/api/define.js';
import type { ProxyOptions } from '../proxy/options.js';
import { latestVersions } from '../runtime/agent-registry.js';
import { readConfig } from '../server/config/file.js';
import { serve, type ServeOptions, type Server } from '../server/index.js';
import type { Logger } from '../util/logger.js';
import { Loader } from '../workflow/index.js';
import { processLogger, stopSignal } from './process-handlers.js';
import { packageExports } from './package-exports.js';
import { sampleRequest } from './sample-request.js';
import { UsageError } from './usage-error.js';

export type ServeFlags = Omit<ServeOptions, 'agents' | 'logger' | 'kafka'> & { config?: string; kafka?: string };

interface Sources {
  files?: string[];
  proxy?: ProxyOptions;
}

/** `baton serve` and `baton proxy`. Both also serve the `proxies` of baton.yaml. */
export async function serveAgents(sources: Sources, flags: ServeFlags): Promise<never> {
  const logger = await processLogger();
  const { options, explain } = await loadServer(sources, flags, logger);
  const server = await serve(options).catch(explain);
  const stop = stopSignal();
  console.log(startupBanner(server, options));

  logger.info({ signal: await stop }, 'Stopping. Signal again to stop at once.');
  await server.close();
  // The agents' timers and sockets would keep the process alive.
  process.exit(0);
}

/** Loads the agents and the settings. `explain` rethrows an error of `serve`, with the line of a setting at fault. */
export async function loadServer(
  { files = [], proxy }: Sources,
  { config: configFile, kafka: brokers, ...flags }: ServeFlags,
  logger: Logger,
): Promise<{ options: ServeOptions; explain: (error: unknown) => never }> {
  const config = await readConfig(packageExports, configFile);
  const proxies = [...(proxy ? [proxy] : []), ...(await config.proxies())];
  if (files.length + proxies.length === 0) {
    throw new UsageError('There is nothing to serve. Name an agent\'s file, or list "proxies" in baton.yaml.');
  }
  const agents: Agent[] = [];
  const loader = new Loader(packageExports);
  for (const file of files) agents.push(await loader.load(file));
  if (proxies.length > 0) {
    const { proxyAgent } = await import('../proxy/proxy-agent.js');
    agents.push(...(await Promise.all(proxies.map((each) => proxyAgent(each)))));
  }
  const options = { ...config.options, ...flags, agents, logger };
  // The flag switches MCP on, and the file may have its settings.
  if (flags.mcp) options.mcp = config.options.mcp || true;
  // The flag names the brokers, and the file may have the rest.
  if (brokers) options.kafka = { ...options.kafka, brokers: brokers.split(/[\s,]+/).filter(Boolean) };
  return { options, explain: (error) => config.rethrowWithLine(error, flags) };
}

export function startupBanner(server: Server, { agents, auth, allowAnonymous, publicUrl }: ServeOptions): string {
  // The other lines show public addresses, so without this remark the reader would take this one for public too.
  const aside = publicUrl ? ' (where it listens; the card has the public address)' : '';
  const grpc = server.grpcAddress ? [`gRPC      ${server.grpcAddress}${aside}`] : [];
  const latest = latestVersions(agents);
  const sections = server.agents.map(({ name, url, cardUrl }, index) =>
    [
      name + versionsOf(name, agents),
      `JSON-RPC  ${url}`,
      `REST      ${url}`,
      ...grpc,
      `Card      ${cardUrl}`,
      auth && !allowAnonymous ? 'Try it, adding your credentials:' : 'Try it:',
      sampleRequest(latest[index] as Agent, url),
    ].join('\n  '),
  );
  const heading = `Baton is serving at ${server.url}${server.consoleUrl ? `\nIts console is at ${server.consoleUrl}` : ''}`;
  return [heading + (server.mcpUrl ? `\nIts MCP tools are at ${server.mcpUrl}` : ''), ...sections].join('\n\n') + '\n';
}

function versionsOf(name: string, agents: Agent[]): string {
  const versions = agents.filter((agent) => agent.name === name).map(({ version = 0 }) => version);
  const [latest, ...older] = versions.sort((a, b) => b - a);
  return latest ? `, version ${latest}${older.length > 0 ? ` (older tasks run on ${older.join(', ')})` : ''}` : '';
}
