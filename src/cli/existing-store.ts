import { existsSync, statSync } from 'node:fs';
import { SetupError } from '../protocol/errors.js';
import type { Store } from '../store/contract.js';

/** Opens a store, but never makes one. */
export async function openExisting(given: string | undefined): Promise<Store> {
  const { DEFAULT_DB, openStore } = await import('../store/open.js');
  const db = given ?? DEFAULT_DB;
  // A URL is no file, and may hold a password.
  if (db.includes('://') || holdsData(db)) return openStore(db);
  throw new SetupError(`There is no store at ${db}. Name the server's store with --db.`);
}

/** Opening an empty file would make a store of it. */
function holdsData(path: string): boolean {
  return existsSync(path) && statSync(path).isFile() && statSync(path).size > 0;
}
