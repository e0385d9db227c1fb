/**
 * The store's formats. A format's number is how many migrations have run. From format 2 on, the table `formats` has a row
 * for each, with the oldest format whose code may still use the store. So a node opens a store of a newer format, as it
 * is, if that format only added to its own. That allows a rolling upgrade, and a rollback.
 */
import { SetupError } from '../util/setup-error.js';

export interface Migration<Backfill> {
  /**
   * The oldest format whose code may use the store afterwards. That code must stay correct, though it sets no new column,
   * prunes no new table and reads no new entry. A migration that raises this waits until no node is alive, and must
   * itself make the statements of a node that was only frozen fail.
   */
  oldestCompatible: number;
  sql: string;
  /** Fills in what SQL alone cannot. It runs after `sql`, in the same transaction. */
  backfill?: Backfill;
}

/** Says whether these migrations shut out code that may be using a store of the format `from`. */
export function excludesOlderNodes(migrations: readonly Migration<unknown>[], from: number): boolean {
  const [before, after] = [migrations[from - 1], migrations.at(-1)];
  return before !== undefined && after !== undefined && after.oldestCompatible > before.oldestCompatible;
}

/** Throws unless code of the format `own` may use a newer store. One with no row in `formats` allows no older code. */
export function requireCompatible(
  store: string,
  format: number,
  oldestCompatible: number | undefined,
  own: number,
): void {
  if ((oldestCompatible ?? format) <= own) return;
  throw new SetupError(
    `${store} was written by a newer Baton (format ${format}; this one reads up to ${own}). Upgrade Baton.`,
  );
}

export interface OpenOptions {
  /** Refuses a PostgreSQL database that holds no store yet. */
  existing?: boolean | undefined;
  /** For a command that only reads. The store must exist, is not migrated, and refuses every write. */
  readOnly?: boolean | undefined;
  /** Is told of a migration, and of a wait before it, since either may take a while. */
  onProgress?: ((message: string) => void) | undefined;
}

export function migratingMessage(from: number, to: number): string {
  return `Migrating the store from format ${from} to format ${to}.`;
}
