import { userInfo } from 'node:os';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { ADMIN_OPERATIONS, mayWrite, runOperation, type AdminOperation } from '../../admin/operations/index.js';
import { ProtocolError } from '../../protocol/errors.js';
import { check } from '../../protocol/fields.js';
import { dbOption, openExisting } from '../existing-store.js';
import { oneLine } from '../terminal/screen.js';
import { UsageError } from '../usage-error.js';
import { runAndPrint, type Format, type Input } from './run.js';

/** Adds a command for each operation. The field `id` of its input is an argument, and each other field is a flag. */
export function addOperations(admin: Command): void {
  for (const operation of ADMIN_OPERATIONS) {
    const command = admin.command(operation.name).description(operation.summary);
    for (const [name, field] of Object.entries<z.ZodType>(operation.input.shape)) {
      const inner = field instanceof z.ZodOptional ? field.unwrap() : field;
      // The command goes through an action's batches by itself.
      if (name === 'cursor' && operation.access === 'act') continue;
      if (name === 'id') command.argument(inner === field ? '<id>' : '[id]', field.description);
      else if (inner instanceof z.ZodBoolean) command.option(`--${name}`, field.description);
      else command.option(`--${name} <value>`, field.description ?? '', onlyOnce);
    }
    command
      .addOption(dbOption())
      .addOption(new Option('-o, --output <format>', 'the format').choices(['text', 'json']).default('text'))
      .action(() => {
        const { db, output, ...input } = command.opts<Input & { db?: string; output: Format }>();
        const [id] = command.args;
        return runOnStore(operation, id === undefined ? input : { ...input, id }, db, output).catch(throwForTerminal);
      });
  }
}

/** Commander would keep the last value, and `--state failed --state canceled` would leave tasks out in silence. */
function onlyOnce(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give this flag only once.');
  return value;
}

async function runOnStore(
  operation: AdminOperation,
  input: Input,
  db: string | undefined,
  format: Format,
): Promise<void> {
  // A mistake is reported before the store is opened, which may migrate it.
  check(operation.input, input);
  const store = await openExisting(db, { readOnly: !mayWrite(operation, input) });
  const context = { reader: store, writer: store, operator: operatorName(), hasScope: () => true, now: Date.now };
  try {
    await runAndPrint({ operation, input, format, call: (each) => runOperation(operation, context, each) });
  } finally {
    await store.close();
  }
}

function operatorName(): string {
  try {
    return `os:${userInfo().username}`;
  } catch {
    // A container's user may have no name.
    return `os:${String(process.getuid?.())}`;
  }
}

/** Rewords an error about a field of the input, so that it names the flag. */
function throwForTerminal(error: unknown): never {
  const violations = error instanceof ProtocolError ? error.details.violations : undefined;
  if (!violations) throw error;
  const sentences = violations.map(
    ({ field, description }) => `${field === 'id' ? "A task's id" : `--${field}`} ${description}.`,
  );
  throw new UsageError(oneLine(sentences.join(' ')));
}
