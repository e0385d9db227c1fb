/**
 * The store keeps tasks, their logs, the outbox and the nodes' leases. Begin with `contract.ts`, which says what a store
 * must do, and `entries.ts`, which lists what a log holds. `sqlite/` and `postgres/` are the drivers, and only the one in
 * use is loaded. The rules that both apply to a write are in `changes.ts` and `outbox-changes.ts`, and
 * those of migrations in `formats.ts`.
 */
import { SetupError } from '../util/setup-error.js';
import type { Store } from './contract.js';
import type { OpenOptions } from './formats.js';

export const DEFAULT_DB = '.baton/baton.db';

export interface StoreOptions extends OpenOptions {
  now?: () => number;
}

export function isPostgres(db: string): boolean {
  return /^postgres(ql)?:\/\//i.test(db);
}

/** Opens and migrates a store. `db` is a `postgres://` URL, `:memory:`, or a SQLite file, which is created if missing. */
export async function openStore(db: string, { now = Date.now, ...options }: StoreOptions = {}): Promise<Store> {
  if (isPostgres(db)) {
    const [{ openDatabase }, { PostgresStore }] = await Promise.all([
      import('./postgres/database.js'),
      import('./postgres/store.js'),
    ]);
    return new PostgresStore(await openDatabase(db, options), now);
  }
  // The error shows only the scheme, since the rest of a URL or a connection string may hold a password.
  const scheme = /^([a-z][a-z\d+.:-]+):\/\//i.exec(db)?.[1];
  if (scheme || /^postgres(ql)?:|\bpassword=/i.test(db)) {
    throw new SetupError(
      `The store must be the path of a SQLite file or a postgres:// URL${scheme ? `, not a ${scheme}:// URL` : ''}.`,
    );
  }
  if (db.trim() === '') throw new SetupError(`The path of the store is empty. Leave it out to use ${DEFAULT_DB}.`);
  const [{ openDatabase }, { SqliteStore }] = await Promise.all([
    import('./sqlite/database.js'),
    import('./sqlite/store.js'),
  ]);
  return new SqliteStore(await openDatabase(db, options), now);
}
