/** Imports a user's JavaScript or TypeScript file. Every failure is a `SetupError` that names the file. */
import { readFile, realpath } from 'node:fs/promises';
import { extname } from 'node:path';
import { createJiti, type ModuleCache } from 'jiti';
import { checkAgent, type Agent } from '../agent/api/define.js';
import { SetupError } from '../util/setup-error.js';
import { reportSourceFile } from '../util/source-files.js';
import { compilerOptionsFor } from './compiler-options.js';
import { describeLoadError } from './load-error.js';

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
 * Imports a file and returns its default export, or its `module.exports`. `check` throws a `SetupError` if that is not what the caller needs.
 */
export async function importDefault<T>(
  file: string,
  packageExports: PackageExports,
  check: (value: unknown) => T,
): Promise<T> {
  const { filename, source } = await readSource(file);
  const jiti = createJiti(import.meta.url, {
    ...(await compilerOptionsFor(filename)),
    virtualModules: Object.assign(packageExports.subpaths?.(filename) ?? {}, { 'baton-a2a': await packageExports() }),
    // The cache would be code in a temporary folder that other users can write to.
    fsCache: false,
  });
  try {
    // Without `forceTranspile`, jiti hands a .mjs file to Node, which cannot resolve a virtual module.
    const options = { filename, ext: extname(file).toLowerCase(), async: true, forceTranspile: true };
    // jiti returns a proxy that offers a module with no default export as its own default. The cache has the real one.
    const cache: ModuleCache = {};
    await jiti.evalModule(source, { ...options, cache });
    return check(defaultExportOf(cache[filename]?.exports));
  } catch (cause) {
    throw new SetupError(describeLoadError(cause, file, filename), { cause });
  }
}

/** In CommonJS that is `module.exports` itself, unless it was compiled from an ES module or is still empty. */
function defaultExportOf(exports: unknown): unknown {
  if (typeof exports !== 'object' || exports === null) return exports;
  if ('default' in exports) return exports.default;
  return '__esModule' in exports || Object.keys(exports).length === 0 ? undefined : exports;
}

async function readSource(file: string): Promise<{ filename: string; source: string }> {
  reportSourceFile(file);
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
