import { statfsSync } from 'node:fs';
import type { Database } from 'better-sqlite3';

/** Room for a whole WAL and its checkpoint. On a disk that is quite full, SQLite cannot even delete what filled it. */
const RESERVED_MEGABYTES = 64;

/** Throws if the store's disk cannot spare this many bytes for a saved file. */
export function checkRoom(db: Database, bytes: number): void {
  if (db.memory) return;
  // A database never shrinks, but uses the pages of what was deleted again.
  const pragma = (name: string): number => db.pragma(name, { simple: true }) as number;
  if (pragma('freelist_count') * pragma('page_size') >= bytes) return;
  const { bavail, bsize, blocks } = statfsSync(db.name);
  // Some network file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= RESERVED_MEGABYTES * 2 ** 20) return;
  throw new Error(`The file cannot be saved, because the store's disk has less than ${RESERVED_MEGABYTES} MiB free.`);
}
