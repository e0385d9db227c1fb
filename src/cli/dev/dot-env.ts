import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parse } from 'dotenv';
import { SetupError } from '../../util/setup-error.js';
import { fileProblem } from '../files.js';

export const DOT_ENV = '.env';

/** Reads the variables of `.env` that the real environment does not set. */
export function readDotEnv(): Record<string, string> {
  let text: string;
  try {
    text = legacyHookDecode(readFileSync(DOT_ENV), 'utf-8');
  } catch (cause) {
    // `.env` is also a common name for a Python environment's folder.
    if (['ENOENT', 'EISDIR'].includes(String((cause as NodeJS.ErrnoException).code))) return {};
    throw new SetupError(`${DOT_ENV} ${fileProblem(cause)}`, { cause });
  }
  if (text.includes('\0')) throw new SetupError(`${DOT_ENV} is not text in UTF-8. Save it so.`);
  // Node 20's own parser loses the variable that follows an indented comment or a line of spaces.
  const variables = Object.entries(parse(text));
  return Object.fromEntries(variables.filter(([name]) => process.env[name] === undefined));
}
