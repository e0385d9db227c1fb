import { Option, type Command } from 'commander';
import type { ProxyOptions } from '../proxy/options.js';
import type { ConsoleFlags } from './console.js';
import { dbOption } from './existing-store.js';
import type { Template } from './init.js';
import { duration, nonEmpty, setting, switchFromVariable, wholeNumber } from './options.js';
import type { ServeFlags } from './serve.js';

type ProxyFlags = ServeFlags & Pick<ProxyOptions, 'name' | 'onLost' | 'idleTimeout'>;

const FILE = 'a workflow (.yaml), or a TypeScript or JavaScript file whose default export is an agent';

/** The commands that write and serve agents. */
export function addServingCommands(program: Command): void {
  const serve = program.command('serve').description('serve agents over A2A').argument('[file...]', FILE);
  addServerFlags(serve)
    .addOption(shutdownGraceOption())
    .action(async (files: string[], flags: ServeFlags) =>
      (await import('./serve.js')).serveAgents({ files }, withSwitches(flags)),
    );

  const dev = program
    .command('dev')
    .description('serve agents, and reload them when their files change')
    .argument('[file...]', FILE);
  addServerFlags(dev).action(async (files: string[]) =>
    (await import('./dev/index.js')).dev(files, program.args.slice(1)),
  );

  const proxy = program
    .command('proxy')
    .summary('make any A2A agent durable')
    .description(
      'serve another A2A agent, durably. For several agents, credentials or limits, use "proxies" in baton.yaml',
    )
    .argument('<url...>', "the agent's URL, or its card's. Several URLs are replicas of one agent")
    .option('--name <name>', "the agent's name in URLs and in the store (default: from its card)", nonEmpty)
    .addOption(
      new Option('--on-lost <action>', 'what to do with a task that the agent has lost (default: resend)').choices([
        'resend',
        'fail',
      ]),
    )
    .option('--idle-timeout <duration>', 'a working task that is silent this long is lost (default: 10m)', duration);
  addServerFlags(proxy)
    .addOption(shutdownGraceOption())
    .action(async (replicas: string[], { name, onLost, idleTimeout, ...flags }: ProxyFlags) =>
      (await import('./serve.js')).serveAgents({ proxy: { name, replicas, onLost, idleTimeout } }, withSwitches(flags)),
    );

  program
    .command('console')
    .description('open the web console on a store, for this machine only')
    .addOption(dbOption())
    // BATON_PORT is the server's, which may be running beside it.
    .option('--port <number>', 'the port, or 0 for any free one (default: 4300)', wholeNumber(0, 65_535))
    .action(async (flags: ConsoleFlags) => (await import('./console.js')).openConsole(flags));

  program
    .command('init')
    .description('write a first agent to agent.ts, or the files of a template')
    .addOption(new Option('--template <name>', 'a starting point, with a test').choices(['chat', 'workflow', 'proxy']))
    .action(async ({ template }: { template?: Template }) => (await import('./init.js')).init(template));

  program
    .command('demo')
    .description('watch a task survive kill -9')
    .action(async () => (await import('./demo/index.js')).demo());
}

export function addServerFlags(command: Command): Command {
  return command
    .addOption(setting('--port <number>', 'the port, or 0 for any free one (default: 4100)', wholeNumber(0, 65_535)))
    .addOption(setting('--grpc-port <number>', 'serve gRPC too, on this port', wholeNumber(0, 65_535)))
    .addOption(setting('--host <address>', 'the address to listen on (default: 127.0.0.1)', nonEmpty))
    .addOption(setting('--public-url <url>', 'the address that callers use, for the cards', nonEmpty))
    .addOption(new Option('--allow-anonymous', 'let in callers with no credentials (env: BATON_ALLOW_ANONYMOUS=true)'))
    .addOption(new Option('--admin', 'serve the admin API and the console behind auth (env: BATON_ADMIN=true)'))
    .addOption(new Option('--mcp', 'also offer each skill as an MCP tool, at /mcp (env: BATON_MCP=true)'))
    .addOption(setting('--config <file>', 'the settings (default: baton.yaml, if it is there)', nonEmpty))
    .addOption(setting('--db <path>', 'a SQLite file or a postgres:// URL (default: .baton/baton.db)', nonEmpty))
    .addOption(setting('--kafka <brokers>', 'publish events to these brokers: host:port,host:port', nonEmpty))
    .addOption(setting('--signing-key <file>', 'sign cards with this PEM private key', nonEmpty))
    .addOption(setting('--concurrency <number>', 'how many tasks work at once (default: 1000)', wholeNumber(1)))
    .addOption(
      setting('--claim-life <duration>', 'how long a silent process keeps its tasks (default: 15s)', duration),
    );
}

function shutdownGraceOption(): Option {
  return setting('--shutdown-grace <duration>', 'how long a stop waits for running steps (default: 5s)', duration);
}

export function withSwitches(flags: ServeFlags): ServeFlags {
  return {
    ...switchFromVariable('allowAnonymous', 'BATON_ALLOW_ANONYMOUS'),
    ...switchFromVariable('admin', 'BATON_ADMIN'),
    ...switchFromVariable('mcp', 'BATON_MCP'),
    ...flags,
  };
}
