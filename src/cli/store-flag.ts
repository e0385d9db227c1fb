/** Repeats a command's `--db` in the commands that it suggests. */
import { isPostgres } from '../store/index.js';
import { quote } from './calling/resume.js';

export interface StoreFlag {
  /** The flag with a space before it, or nothing if the next command needs none. */
  flag: string;
  /** What to tell the user, if the flag lacks the store's password. */
  caveat: string | undefined;
}

export function storeFlag(db: string | undefined): StoreFlag {
  // If the URL came from BATON_DB, the next command finds it there too and needs no --db.
  const named = db !== undefined && isPostgres(db) && db === process.env.BATON_DB?.trim() ? undefined : db;
  const shown = named && withoutPassword(named);
  return {
    flag: shown === undefined ? '' : ` --db ${quote(shown)}`,
    caveat: shown === named ? undefined : "The store's password is left out. Put it in PGPASSWORD.",
  };
}

function withoutPassword(db: string): string {
  if (!isPostgres(db)) return db;
  if (!URL.canParse(db)) return 'YOUR URL';
  const url = new URL(db);
  const secrets = [...url.searchParams.keys()].filter((name) => /password/i.test(name));
  if (url.password === '' && secrets.length === 0) return db;
  url.password = '';
  for (const name of secrets) url.searchParams.delete(name);
  return url.href;
}
