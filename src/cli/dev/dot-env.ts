import { readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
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
  const variables = Object.entries(parseEnv(text) as Record<string, string>);
  return Object.fromEntries(variables.filter(([name]) => process.env[name] === undefined));
}
