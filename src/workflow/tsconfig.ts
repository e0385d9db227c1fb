/** Finds and reads the tsconfig.json that is nearest to a user's file. The reader is imported only if there is one. */
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { TsConfigResult } from 'get-tsconfig';
import { reportSourceFile } from '../util/source-files.js';

const warned = new Set<string>();

export async function tsconfigFor(filename: string): Promise<TsConfigResult | undefined> {
  const path = nearestTsconfig(dirname(filename));
  if (path === undefined) return undefined;
  const { createPathsMatcher, parseTsconfig } = await import('get-tsconfig');
  const cache = new Map<string, string>();
  try {
    const tsconfig = { path, config: parseTsconfig(path, cache) };
    // This checks `paths`.
    createPathsMatcher(tsconfig);
    return tsconfig;
  } catch (error) {
    // In production, the package that it extends is often not installed, and most agents load without it.
    if (!warned.has(path))
      process.emitWarning(`${relative('.', path)} is ignored: ${(error as Error).message}`, 'BatonWarning');
    warned.add(path);
    return undefined;
  } finally {
    // Only the reader's cache tells which files `extends` led to.
    for (const key of cache.keys()) {
      const [, file] = /^readFileSync:(.+):utf8$/.exec(key) ?? [];
      if (file) reportSourceFile(file);
    }
  }
}

function nearestTsconfig(folder: string): string | undefined {
  const path = join(folder, 'tsconfig.json');
  reportSourceFile(path);
  if (existsSync(path)) return path;
  return dirname(folder) === folder ? undefined : nearestTsconfig(dirname(folder));
}
