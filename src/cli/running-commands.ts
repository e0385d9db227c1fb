import { Option, type Command } from 'commander';
import type { CheckFlags } from './check.js';
import { dbOption } from './existing-store.js';
import type { LogFlags } from './log.js';
import { inReplyToOption, nonEmpty } from './options.js';
import { addPartFlags } from './part-flags.js';
import type { RunFlags } from './run.js';
import { UsageError } from './usage-error.js';

const FILE = 'a workflow (.yaml), or a TypeScript or JavaScript file whose default export is an agent';

/** The commands that check a file, run it once, and show a task's timeline. */
export function addRunningCommands(program: Command): void {
  const output = (...formats: string[]): Option =>
    new Option('-o, --output <format>', 'the format').choices(['text', ...formats]).default('text');

  addPartFlags(program.command('run').description('run one agent or workflow, with no server').argument('<file>', FILE))
    .option('--resume <id>', 'carry on with this task; a message answers its question', nonEmpty)
    .addOption(inReplyToOption())
    .addOption(dbOption())
    .addOption(output('json'))
    .action(async (file: string, words: string[], flags: RunFlags) =>
      (await import('./run.js')).run(file, words, flags),
    );

  program
    .command('log')
    .description('show the timeline of a task, or of a whole run')
    .argument('<id>', "a run's correlation id, which is by default its first task's id, or another task's id")
    .addOption(dbOption())
    .addOption(output('jsonl', 'mermaid'))
    .action(async (id: string, flags: LogFlags) => (await import('./log.js')).log(id, flags));

  program
    .command('check')
    .description('report the mistakes in workflows, agents and baton.yaml, and send nothing')
    .argument('[file...]', `${FILE}, or baton.yaml (the default)`)
    .option('--config <file>', 'check these settings too', nonEmpty)
    .option('--replay', "also replay the store's unfinished tasks against the files, running no step")
    .addOption(dbOption())
    .action(async (files: string[], flags: CheckFlags, command: Command) => {
      if (!flags.replay && command.getOptionValueSource('db') === 'cli') {
        throw new UsageError('--db names the store whose tasks are replayed. Add --replay.');
      }
      return (await import('./check.js')).check(files, flags);
    });
}
