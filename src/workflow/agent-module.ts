/** Imports a user's JavaScript or TypeScript file. Every failure is a `SetupError` that names the file. */
import { readFile, realpath } from 'node:fs/promises';
import { extname, relative } from 'node:path';
import { createJiti } from 'jiti';
import { checkAgent, type Agent } from '../agent/api/define.js';
import { SetupError } from '../util/setup-error.js';

/**
 * Gives what a user's file gets when it imports `baton-a2a`. The runtime recognizes errors such as `TaskFailed` by their
 * class, so the file must get this very instance of the package, whether or not it has installed one. This is a
 * function so that a command that loads no such file does not load the whole package.
 */
export interface PackageExports {
  (): Promise<object>;
  /** The package's other entries for this file, by name. Each is a getter, which loads its entry. */
  subpaths?: (filename: string) => object;
}

export function loadModule(file: string, packageExports: PackageExports): Promise<Agent> {
  return importDefault(file, packageExports, (value) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) {
      throw new SetupError('It exports no agent. End it with: export default defineAgent({ name, description, run }).');
    }
    checkAgent(value);
    return value;
  });
}

/**
 * Imports a file and returns its default export. `check` throws a `SetupError` if that is not what the caller needs.
 */
export async function importDefault<T>(
  file: string,
  packageExports: PackageExports,
  check: (value: unknown) => T,
): Promise<T> {
  const { filename, source } = await readSource(file);
  const jiti = createJiti(import.meta.url, {
    virtualModules: Object.assign(packageExports.subpaths?.(filename) ?? {}, { 'baton-a2a': await packageExports() }),
    // The cache would be code in a temporary folder that other users can write to.
    fsCache: false,
  });
  try {
    // Without `forceTranspile`, jiti hands a .mjs file to Node, which cannot resolve a virtual module.
    const options = { filename, ext: extname(file).toLowerCase(), async: true, forceTranspile: true };
    // jiti returns a proxy that offers a module with no default export as its own default. Spreading bypasses it.
    const exports: Record<string, unknown> = { ...((await jiti.evalModule(source, options)) as object) };
    return check(exports.default);
  } catch (cause) {
    throw new SetupError(describeLoadError(cause, file, filename), { cause });
  }
}

async function readSource(file: string): Promise<{ filename: string; source: string }> {
  try {
    return { filename: await realpath(file), source: await readFile(file, 'utf8') };
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const problem =
      code === 'ENOENT'
        ? 'does not exist. Check the path, or run "baton init" to write a first agent.'
        : `cannot be read (${String(code)}). Check that it is a file, and its permissions.`;
    throw new SetupError(`${file} ${problem}`, { cause });
  }
}

function describeLoadError(error: unknown, file: string, filename: string): string {
  const {
    message,
    stack = '',
    code,
  } = (error instanceof Error ? error : new Error(String(error))) as NodeJS.ErrnoException;
  const summary = message.split('\n', 1).join().trim().replace(/\.$/, '');

  // This is how jiti words a syntax error, in this file or in one that it imports.
  const [, path, line] = /^ParseError:[^]*\n (.+):(\d+):\d+$/.exec(message) ?? [];
  if (path && line) {
    const where = path === filename ? file : relative('.', path);
    return `${where}:${line}: ${summary.replace('ParseError: ', '')}. Fix the syntax there.`;
  }
  if (code === 'MODULE_NOT_FOUND') return `${file}: ${summary}. Install it, or correct the import.`;

  const frameLine = /^\d+/.exec(stack.split(`${filename}:`)[1] ?? '')?.[0];
  const where = frameLine ? `${file}:${frameLine}` : file;
  return error instanceof SetupError ? `${where}: ${message}` : `${where}: It threw an error as it loaded: ${summary}.`;
}
