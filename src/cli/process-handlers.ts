/** Handlers of signals and unhandled rejections, for the commands that keep running until they are stopped. */
import { constants } from 'node:os';
import { defaultLogger } from '../server/observe/default-logger.js';
import type { Logger } from '../util/logger.js';
import { ignoreConsoleErrors } from './terminal/screen.js';

/** Under `npm start` one Ctrl-C arrives twice, from the terminal and from npm. Signals this close count as one. */
const DUPLICATE_SIGNAL_MS = 250;

/**
 * Returns the default logger, and logs unhandled rejections to it instead of exiting. A forgotten `await` in one task
 * must not interrupt all the others, and neither must a `console.log` that cannot be written.
 */
export async function processLogger(options?: { readable: boolean }): Promise<Logger> {
  ignoreConsoleErrors();
  const logger = await defaultLogger(options);
  process.on('unhandledRejection', (error) => {
    logger.error({ err: error }, 'A promise was rejected, and nothing awaited it.');
  });
  return logger;
}

/** Resolves at the first SIGINT or SIGTERM, and ends the process at the next. */
export function stopSignal(): Promise<NodeJS.Signals> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > DUPLICATE_SIGNAL_MS) process.exit(128 + constants.signals[signal]);
      resolve(signal);
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}
