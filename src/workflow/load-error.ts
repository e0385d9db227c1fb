/** Says why a user's module did not load, and in which file and line, which may be those of a file that it imports. */
import { readFileSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SetupError } from '../util/setup-error.js';
import { reportSourceFile } from '../util/source-files.js';

const FRAME = /^\s+at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/gm;
const OWN_FOLDER = fileURLToPath(new URL('..', import.meta.url));

/** Whether a file is the user's, and not Baton's or an installed package's. */
export function isUsersFile(path: string): boolean {
  return isAbsolute(path) && !path.startsWith(OWN_FOLDER) && !/[\\/]node_modules[\\/]/.test(path);
}

/** `file` is the module's name as the user gave it, and `filename` is its real path. */
export function describeLoadError(error: unknown, file: string, filename: string): string {
  const thrown = (error instanceof Error ? error : new Error(String(error))) as NodeJS.ErrnoException;
  const { message, stack = '', code } = thrown;
  const summary = message.split('\n', 1).join().trim().replace(/\.$/, '');
  const at = (path: string, line?: string | number): string =>
    (path === filename ? file : relative('.', path)) + (line ? `:${line}` : '');

  // This is how jiti words a syntax error, in this file or in one that it imports.
  const [, path, line] = /^(?:ParseError|\w*TRANSFORM_ERROR):[^]*\n (.+):(\d+):\d+$/.exec(message) ?? [];
  if (path && line) return `${at(path, Number(line))}: ${summary.replace(/^\w+: /, '')}. Fix the syntax there.`;

  const [, json, problem] = /^(.+?\.json): (.+)/.exec(summary) ?? [];
  if (thrown.name === 'SyntaxError' && json && problem) {
    reportSourceFile(json);
    const position = /at position (\d+)/.exec(problem)?.[1];
    return `${at(json, position && lineIn(json, () => Number(position)))}: ${problem}. Fix the syntax there.`;
  }

  if (code === 'MODULE_NOT_FOUND') {
    const name = /'(.+)'/.exec(summary)?.[1] ?? '';
    const named = /^Require stack:\n- (.+)/m.exec(message)?.[1];
    const importer = named !== undefined && isUsersFile(named) ? named : filename;
    const find = (source: string): number => Math.max(source.indexOf(`'${name}'`), source.indexOf(`"${name}"`));
    return `${at(importer, lineIn(importer, find))}: ${summary}. Install it, or correct the import.`;
  }

  // The frames below the loader's are of the program that asked for the module, which is not at fault.
  const [ownFrames = ''] = stack.split(/ at (?:async )?importDefault /);
  const frame = Array.from(ownFrames.matchAll(FRAME), ([, place = '', number]) => ({
    path: place.startsWith('file:') ? fileURLToPath(place) : place,
    number,
  })).find((each) => each.path === filename || isUsersFile(each.path));
  const where = frame ? at(frame.path, frame.number) : file;
  return error instanceof SetupError ? `${where}: ${message}` : `${where}: It threw an error as it loaded: ${summary}.`;
}

function lineIn(path: string, findOffset: (source: string) => number): number | undefined {
  try {
    const source = readFileSync(path, 'utf8');
    const offset = findOffset(source);
    return offset < 0 ? undefined : source.slice(0, offset).split('\n').length;
  } catch {
    // An editor may be replacing the file.
    return undefined;
  }
}
