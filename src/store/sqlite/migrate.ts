import type { Database } from 'better-sqlite3';
import { SetupError } from '../../util/setup-error.js';
import { excludesOlderNodes, migratingMessage, requireCompatible, type OpenOptions } from '../formats.js';
import { OlderNodes } from '../older-nodes.js';
import { liveLeases } from './leases.js';
import { MIGRATIONS } from './migrations.js';
import { ProcessLocks } from './process-locks.js';

/** The letters "BATN", which mark the file's header as a Baton store. */
const APPLICATION_ID = 0x4241544e;

/** Returns the file's format, or throws if this code may not use it. It only reads, so such a file stays untouched. */
export function checkFormat(db: Database, migrations = MIGRATIONS): number {
  const { id, version, tables } = db
    .prepare(
      `SELECT application_id AS id, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() as { id: number; version: number; tables: number };
  if (id !== APPLICATION_ID && (id !== 0 || version !== 0 || tables > 0)) {
    throw new SetupError(`${db.name} is another program's database. Choose another path for the store.`);
  }
  if (version > migrations.length) {
    const oldest = db.prepare<[number], number>('SELECT oldest_compatible FROM formats WHERE format = ?').pluck();
    requireCompatible(db.name, version, oldest.get(version), migrations.length);
  }
  return version;
}

/** Runs the pending migrations in one transaction, under the write lock, so processes that start together migrate once. */
export function migrate(db: Database, migrations = MIGRATIONS, { onProgress }: OpenOptions = {}): void {
  const run = (): string[] => {
    const from = checkFormat(db, migrations);
    if (from >= migrations.length) return [];
    const dead = excludesOlderNodes(migrations, from) ? removeLeases(db) : [];
    if (from > 0) onProgress?.(migratingMessage(from, migrations.length));
    let format = from;
    for (const { sql, backfill, oldestCompatible } of migrations.slice(from)) {
      db.exec(sql);
      backfill?.(db);
      if (++format > 1) db.prepare('INSERT INTO formats VALUES (?, ?)').run(format, oldestCompatible);
    }
    db.pragma(`application_id = ${APPLICATION_ID}`);
    db.pragma(`user_version = ${format}`);
    return dead;
  };
  for (const node of db.transaction(run).immediate()) new ProcessLocks(db.name).remove(node);
}

/** Removes the leases of the older nodes, which must all be dead, and returns their ids. */
function removeLeases(db: Database): string[] {
  const leases = liveLeases(db);
  if (leases.length > 0) throw new OlderNodes(leases);
  return db.prepare<[], string>('DELETE FROM nodes RETURNING id').pluck().all();
}
