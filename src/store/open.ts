/** This folder keeps tasks. `contract.ts` says what a store must do, and each subfolder is a driver. */
import { SetupError } from '../protocol/errors.js';
import type { Store } from './contract.js';
import { openDatabase } from './sqlite/database.js';
import { SqliteStore } from './sqlite/store.js';

export const DEFAULT_DB = '.baton/baton.db';

export interface StoreOptions {
  now?: () => number;
}

/** `db` is a SQLite file, which is made if it is missing, or `:memory:`. */
export async function openStore(db: string, { now = Date.now }: StoreOptions = {}): Promise<Store> {
  // The rest of a URL may hold a password.
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(db)?.[1];
  if (scheme) throw new SetupError(`The store must be the path of a SQLite file, not a ${scheme}:// URL.`);
  if (db.trim() === '') throw new SetupError(`The path of the store is empty. Leave it out to use ${DEFAULT_DB}.`);
  return new SqliteStore(await openDatabase(db), now);
}
