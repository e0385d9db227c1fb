/** `baton prune`, `baton backup` and `baton migrate`. The first two are safe while a server uses the store. */
import type { Command } from 'commander';
import { printable } from '../util/printable.js';
import { SetupError } from '../util/setup-error.js';
import { dbOption, existingDb, isNonEmptyFile, isConnectionString, openExisting } from './existing-store.js';
import { operatorName } from './operator.js';
import { duration, nonEmpty } from './options.js';
import { UsageError } from './usage-error.js';

export function addMaintenanceCommands(program: Command): void {
  program
    .command('prune')
    .description('delete finished tasks and their logs')
    .requiredOption('--older-than <duration>', 'those that ended longer ago than this, such as 30d', duration)
    .option('--given-up', 'even those with a delivery that was given up')
    .addOption(dbOption())
    .action(pruneStore);

  program
    .command('backup')
    .description('copy a SQLite store, even while it is served (for PostgreSQL, use pg_dump)')
    .argument('<file>', 'the copy, which must not exist yet', nonEmpty)
    .addOption(dbOption())
    .action(backUpStore);

  program
    .command('migrate')
    .description('move a SQLite store to PostgreSQL, unfinished tasks included')
    .requiredOption('--from <file>', 'the SQLite file, which no server may be using; it is left as it is', nonEmpty)
    .requiredOption('--to <url>', 'the postgres:// URL of a database that holds no tasks', nonEmpty)
    .action(migrateStore);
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
  const { audited } = await import('../admin/audit.js');
  const store = await openExisting(db);
  const at = Date.now();
  const action = { at, operator: operatorName(), action: 'prune', input: { olderThan, givenUp } };
  const run = (): Promise<number> => prune(store, { before: at - olderThan, givenUp });
  try {
    const count = await audited(store, action, run, (changed) => ({ changed }));
    console.log(`Deleted ${count} finished ${count === 1 ? 'task' : 'tasks'}.`);
    const filesLeft = await store.files.countDeleted('s3');
    if (filesLeft > 0) console.error((await import('./admin/text.js')).filesLeftText(filesLeft));
  } finally {
    await store.close();
  }
}

async function backUpStore(file: string, flags: { db?: string }): Promise<void> {
  const db = await existingDb(flags.db);
  if (isConnectionString(db))
    throw new SetupError('Only a SQLite file can be backed up. For PostgreSQL, use "pg_dump --schema=baton".');
  const { backUp } = await import('../store/sqlite/backup.js');
  backUp(db, file);
  console.log(printable(`Backed up ${db} to ${file}.`));
}

async function migrateStore(flags: { from: string; to: string }): Promise<void> {
  const [from, to] = [flags.from.trim(), flags.to.trim()];
  const { isPostgres } = await import('../store/index.js');
  if (isConnectionString(from)) throw new UsageError('--from must be the path of a SQLite file.');
  if (!isPostgres(to)) throw new UsageError('--to must be a URL such as postgres://USER@HOST/DATABASE.');
  if (!isNonEmptyFile(from)) throw new SetupError(`There is no store at ${from}. Name the SQLite file with --from.`);
  const { moveStore } = await import('../store/move.js');
  const { tasks, unfinished } = await moveStore(from, to);
  console.log(`Moved ${tasks} ${tasks === 1 ? 'task' : 'tasks'} (${unfinished} unfinished) to PostgreSQL.`);
  console.log(
    printable(`Serve with that URL as --db. Do not serve ${from} again, or unfinished tasks will run twice.`),
  );
}
