import { existsSync, statSync } from 'node:fs';
import type { Option } from 'commander';
import type { Store } from '../store/contract.js';
import { SetupError } from '../util/setup-error.js';
import { nonEmpty, setting } from './options.js';
import { packageExports } from './package-exports.js';

export function dbOption(): Option {
  return setting(
    '--db <path>',
    'a SQLite file or a postgres:// URL (default: the db of baton.yaml, or .baton/baton.db)',
    nonEmpty,
  );
}

/** Returns the store that was given, or else the one that `baton serve` would use in this folder. */
export async function resolveDb(given: string | undefined): Promise<string> {
  if (given !== undefined) return given;
  const { readConfig } = await import('../server/config/file.js');
  const { options } = await readConfig(packageExports, process.env.BATON_CONFIG?.trim() || undefined);
  return options.db ?? (await import('../store/index.js')).DEFAULT_DB;
}

/**
 * Whether `db` looks like a URL or a connection string, even a mistyped one. Such a value may hold a password, so no
 * message repeats it.
 */
export function isConnectionString(db: string): boolean {
  return /:\/\/|^postgres(ql)?:|\bpassword=/i.test(db);
}

export async function existingDb(given: string | undefined): Promise<string> {
  const db = await resolveDb(given);
  if (isConnectionString(db) || isNonEmptyFile(db)) return db;
  throw new SetupError(`There is no store at ${db}. Name the server's store with --db.`);
}

/** Opens a store that already exists, and never creates one. Unless it is `readOnly`, it is migrated as by a server. */
export async function openExisting(given: string | undefined, { readOnly = false } = {}): Promise<Store> {
  const { openStore } = await import('../store/index.js');
  return openStore(await existingDb(given), { existing: true, readOnly, onProgress: console.error });
}

/** An empty file does not count as a store, because opening it would create one there. */
export function isNonEmptyFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile() && statSync(path).size > 0;
}
