/**
 * This folder is the `baton` command. Begin here, where every command is added, and follow one to its file. main.ts is
 * the executable. calling/ has the commands that call any A2A agent, terminal/ formats tasks for people, and demo/ and
 * dev/ are those commands. A command's code is imported only when it runs, so that every command starts quickly.
 */
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { printable } from '../util/printable.js';
import { addAdminCommand } from './admin/index.js';
import { addCallingCommands } from './calling/commands.js';
import { addDeliveriesCommand } from './deliveries.js';
import { addFindCommand } from './find-command.js';
import { addMaintenanceCommands } from './maintenance-commands.js';
import { addRunningCommands } from './running-commands.js';
import { addServingCommands } from './serving-commands.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
};

export async function createProgram(): Promise<Command> {
  const program = new Command('baton')
    .description(description)
    .version(version, '-v, --version')
    // Without this, `--text -v` would print the version.
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .exitOverride();

  addServingCommands(program);
  addRunningCommands(program);
  await addAdminCommand(program);
  addDeliveriesCommand(program);
  addMaintenanceCommands(program);
  addCallingCommands(program);
  addFindCommand(program);
  return program;
}
