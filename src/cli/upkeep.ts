/** `baton prune` and `baton backup`. Both are safe beside a server. */
import type { Command } from 'commander';
import { SetupError } from '../protocol/errors.js';
import { printable } from '../protocol/printable.js';
import { dbOption, existingDb, openExisting } from './existing-store.js';
import { duration, filled } from './options.js';

export function addUpkeepCommands(program: Command): void {
  program
    .command('prune')
    .description('delete finished tasks and their logs')
    .requiredOption('--older-than <duration>', 'those that ended longer ago than this, such as 30d', duration)
    .option('--given-up', 'even those with a delivery that was given up')
    .addOption(dbOption())
    .action(pruneStore);

  program
    .command('backup')
    .description('copy a SQLite store, even while it is served')
    .argument('<file>', 'the copy, which must not exist yet', filled)
    .addOption(dbOption())
    .action(backUpStore);
}

async function pruneStore({
  db,
  olderThan,
  givenUp,
}: {
  db?: string;
  olderThan: number;
  givenUp?: true;
}): Promise<void> {
  const { prune } = await import('../runtime/retention.js');
  const store = await openExisting(db);
  const count = await prune(store, { before: Date.now() - olderThan, givenUp }).finally(() => store.close());
  console.log(`Deleted ${count} finished ${count === 1 ? 'task' : 'tasks'}.`);
}

async function backUpStore(file: string, flags: { db?: string }): Promise<void> {
  const db = await existingDb(flags.db);
  if (db.includes('://')) throw new SetupError("Only a SQLite file can be backed up. Use your database's own tools.");
  const { backUp } = await import('../store/sqlite/backup.js');
  backUp(db, file);
  console.log(printable(`Backed up ${db} to ${file}.`));
}
