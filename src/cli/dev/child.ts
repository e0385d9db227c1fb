/** The process that serves one version of the code for `baton dev`. */
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { createJiti } from 'jiti';
import type { Server } from '../../server/index.js';
import { settingsFrom } from '../../server/config/settings.js';
import { serveSettings } from '../../server/serve.js';
import { openStore } from '../../store/index.js';
import { sharedNameInspector } from '../../testing/shared-names.js';
import { SetupError } from '../../util/setup-error.js';
import { packageExports } from '../package-exports.js';
import { processLogger } from '../process-handlers.js';
import { loadServer, startupBanner, type ServeFlags } from '../serve.js';
import { addServerFlags, withSwitches } from '../serving-commands.js';
import { UsageError } from '../usage-error.js';
import type { FromChild, Ports, ToChild } from './messages.js';
import { trackFiles } from './track-files.js';

const send = (message: FromChild): void => void process.send?.(message, () => undefined);
/** Set once the store may be open. From then on a stop must hand the tasks over. */
let starting: Promise<Server> | undefined;

// A terminal signals every process of the group. The parent then stops this one.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
// A request on a connection that was kept alive would be lost if a reload closed that connection just then.
subscribe('http.server.request.start', (message) => {
  (message as { response: ServerResponse }).response.shouldKeepAlive = false;
});
const logger = await processLogger({ readable: true });
await warmUp();
const flushFiles = trackFiles((paths, readAfter) => send({ type: 'files', paths, readAfter }));
process.on('exit', flushFiles);
process.on('message', (message: ToChild) => {
  if (message.type === 'start') void start(message).then(report, fail);
  else if (message.type === 'stop') void stop();
  else process.exit(0);
});
send({ type: 'ready' });

/** Loads what most starts need, while nobody waits for it. */
async function warmUp(): Promise<void> {
  await Promise.all([packageExports(), import('../../workflow/compile.js'), import('../../workflow/agent-module.js')]);
  createJiti(import.meta.url, { fsCache: false }).transform({ source: 'export default 1 as number;', ts: true });
  await (await openStore(':memory:')).close();
}

async function start({ args, variables, ports }: ToChild & { type: 'start' }): Promise<FromChild> {
  Object.assign(process.env, variables);
  const command = addServerFlags(new Command().argument('[file...]'))
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .parse(args, { from: 'user' });
  const flags = withSwitches(command.opts<ServeFlags>());
  const { options, explain } = await loadServer({ files: command.args }, flags, logger);
  starting = (async () => {
    // A step that is cut short runs again at once, on the new code.
    const settings = settingsFrom({ ...options, shutdownGrace: 0 });
    for (const key of ['port', 'grpcPort'] satisfies (keyof Ports)[]) {
      if (settings[key] === 0) settings[key] = ports[key] ??= await freePort();
    }
    if (settings.db === ':memory:') logger.warn({}, 'The store is in memory, so each reload loses its tasks.');
    return serveSettings({ ...settings, inspectStep: sharedNameInspector(logger) });
  })().catch(explain);
  return { type: 'serving', banner: startupBanner(await starting, options), ports };
}

function report(outcome: FromChild): void {
  flushFiles();
  send(outcome);
}

function fail(error: unknown): void {
  const isExplained = error instanceof SetupError || error instanceof UsageError || error instanceof CommanderError;
  const message = isExplained ? error.message.replace(/^error: /, '') : inspect(error);
  report({ type: 'failed', message, missingImport: message.includes('Cannot find module') });
}

async function stop(): Promise<void> {
  await (await starting?.catch(() => undefined))?.close();
  // A connection may be on its way from the parent, and would hang if this process ended now. The parent's answer comes
  // after it, and by then Node has handed it back.
  send({ type: 'stopped' });
}

async function freePort(): Promise<number> {
  const probe = createServer().listen({ port: 0, host: '127.0.0.1', exclusive: true });
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}
