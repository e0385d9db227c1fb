#!/usr/bin/env node
/** The `baton` executable: it runs the command that the arguments name, and turns a failure into an exit code. */
import { CommanderError } from 'commander';
import { ProtocolError } from '../protocol/errors.js';
import { printable } from '../util/printable.js';
import { SetupError } from '../util/setup-error.js';
import { createProgram } from './index.js';
import { UsageError } from './usage-error.js';

const EXIT = { failure: 1, usage: 2 };

try {
  await (await createProgram()).parseAsync();
} catch (error) {
  // Commander has printed its own message by now.
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT.usage);
  if (!(error instanceof SetupError || error instanceof ProtocolError || error instanceof UsageError)) throw error;
  console.error(`error: ${printable(error.message)}`);
  // An agent's file may have left timers or sockets open.
  process.exit(error instanceof UsageError ? EXIT.usage : EXIT.failure);
}
