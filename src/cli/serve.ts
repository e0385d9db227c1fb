import { constants } from 'node:os';
import type { Agent } from '../agent/define.js';
import { defaultLogger } from '../server/default-logger.js';
import { serve, type ServeOptions, type Server } from '../server/serve.js';
import { Loader } from '../workflow/load.js';
import { sampleRequest } from './sample-request.js';

/** Under `npm start` one Ctrl-C arrives twice, from the terminal and from npm. Signals this close count as one. */
const SAME_SIGNAL = 250;

export type ServeFlags = Omit<ServeOptions, 'agents' | 'logger'>;

/** `baton serve` */
export async function serveFiles(files: string[], flags: ServeFlags): Promise<never> {
  const logger = await defaultLogger();
  // One task's forgotten `await` is no reason to interrupt all the others.
  process.on('unhandledRejection', (error) => {
    logger.error({ err: error }, 'A promise was rejected, and nothing awaited it.');
  });

  const agents: Agent[] = [];
  const loader = new Loader();
  for (const file of files) agents.push(await loader.load(file));
  const server = await serve({ ...flags, agents, logger });
  const stop = stopSignal();
  console.log(welcome(server, agents));

  logger.info({ signal: await stop }, 'Stopping. Signal again to stop at once.');
  await server.close();
  // The agents' timers and sockets would keep the process alive.
  process.exit(0);
}

/** Resolves at the first SIGINT or SIGTERM, and ends the process at the next. */
function stopSignal(): Promise<NodeJS.Signals> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > SAME_SIGNAL) process.exit(128 + constants.signals[signal]);
      resolve(signal);
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}

function welcome(server: Server, agents: Agent[]): string {
  const sections = server.agents.map(({ name, url, cardUrl }, index) =>
    [name, `JSON-RPC  ${url}`, `Card      ${cardUrl}`, 'Try it:', sampleRequest(agents[index] as Agent, url)].join(
      '\n  ',
    ),
  );
  return [`Baton is serving at ${server.url}`, ...sections].join('\n\n') + '\n';
}
