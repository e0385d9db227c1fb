import { pino } from 'pino';
import type { Logger } from '../../util/logger.js';
import { printable } from '../../util/printable.js';
import { writeToStderr } from '../../util/stderr.js';
import { loggedError } from './logged-error.js';
import { safeLogger } from './safe-logger.js';

/**
 * Writes to stderr: JSON lines, or `readable` text, as at a terminal. Lines that cannot be written are dropped,
 * and their count is logged once stderr works again.
 */
export async function defaultLogger({ readable = process.stderr.isTTY } = {}): Promise<Logger> {
  const format = readable ? await terminalFormat() : (line: string) => line;
  let dropped = 0;
  function afterWrite(written: boolean): void {
    if (!written) dropped++;
    else if (dropped > 0 && process.stderr.writableLength === 0) {
      const lines = dropped;
      dropped = 0;
      logger.warn({ lines }, 'Lines of this log were dropped, because stderr could not be written.');
    }
  }
  const write = (line: string): void => writeToStderr(format(line), afterWrite);
  const logger = safeLogger(pino({ serializers: { err: loggedError } }, { write }));
  return logger;
}

async function terminalFormat(): Promise<(line: string) => string> {
  const { prettyFactory } = await import('pino-pretty');
  // An error's message may quote a caller, so every escape sequence is made harmless. That rules out colours.
  const pretty = prettyFactory({ colorize: false, ignore: 'pid,hostname' });
  // Only the first row of a line begins at the margin, so that no text can pose as another line.
  return (line) => printable(pretty(line)).replace(/\n(?=\S)/g, '\n    ');
}
