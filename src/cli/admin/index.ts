/**
 * `baton admin`. Its commands and flags are generated from the table in `src/admin/operations/`, by `commands.ts`.
 * `run.ts` calls an operation, page by page or batch by batch, and `text.ts` formats what it gives.
 * `remote.ts` makes those calls to a server, for `--url`.
 */
import type { Command } from 'commander';

export async function addAdminCommand(program: Command): Promise<void> {
  const admin = program
    .command('admin')
    .description('list, inspect, pause, resume, cancel, retry and erase the tasks of a store or a server');
  // The table brings its schemas with it, which would slow the start of every other command.
  if (process.argv.includes('admin')) (await import('./commands.js')).addOperations(admin);
}
