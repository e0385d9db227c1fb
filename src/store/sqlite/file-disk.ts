/** Keeps large files from filling the store's disk, and from holding up other tasks' commits. */
import { statfsSync } from 'node:fs';
import type { Database } from 'better-sqlite3';
import type { FileDisk } from '../files.js';
import { isOutage } from './database.js';

/** Room for a whole WAL and its checkpoint. On a disk that is quite full, SQLite cannot even delete what filled it. */
const RESERVED_MEGABYTES = 64;
/** A checkpoint blocks the process, and that of a whole WAL of pieces takes too long. */
const PIECES_PER_CHECKPOINT = 16;

export function fileDisk(db: Database): FileDisk {
  const pragma = (name: string): number => db.pragma(name, { simple: true }) as number;
  let piecesInWal = 0;
  return {
    checkRoom(bytes) {
      // A database never shrinks, but uses the pages of what was deleted again.
      if (db.memory || pragma('freelist_count') * pragma('page_size') >= bytes) return;
      const { bavail, bsize, blocks } = statfsSync(db.name);
      // Some network file systems report no size at all.
      if (blocks === 0 || bavail * bsize >= RESERVED_MEGABYTES * 2 ** 20) return;
      throw new Error(`The file cannot be saved: the store's disk has less than ${RESERVED_MEGABYTES} MiB free.`);
    },
    changed(pieces) {
      piecesInWal += pieces;
      if (piecesInWal < PIECES_PER_CHECKPOINT) return;
      piecesInWal = 0;
      try {
        pragma('wal_checkpoint(PASSIVE)');
      } catch (error) {
        // The pieces are safe in the WAL, and the next write reports the outage.
        if (!isOutage(error)) throw error;
      }
    },
  };
}
