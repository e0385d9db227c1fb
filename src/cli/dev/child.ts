/** The process that serves one version of the code for `baton dev`. */
import { once } from 'node:events';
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
const logger = await processLogger({ readable: true });
await warmUp();
const flushFiles = trackFiles((paths) => send({ type: 'files', paths }));
process.on('exit', flushFiles);
process.on(
  'message',
  (message: ToChild) => void (message.type === 'start' ? start(message).then(report, fail) : stop()),
);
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

async function stop(): Promise<never> {
  await (await starting?.catch(() => undefined))?.close();
  process.exit(0);
}

async function freePort(): Promise<number> {
  const probe = createServer().listen({ port: 0, host: '127.0.0.1', exclusive: true });
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}
