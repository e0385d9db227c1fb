/**
 * A flag that is not given is read from the environment, or else the nearest `.env`, or else `~/.config/a2a-cli/.env`.
 */
import { readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { Option, type Command } from 'commander';
import type * as dotenv from 'dotenv';
import { fileProblem } from '../files.js';
import { UsageError } from '../usage-error.js';

interface Source {
  /** The text that follows a variable's name in an error, to say which file set it. */
  where: string;
  values: Partial<Record<string, string>>;
}

/** Marks a flag that has a variable. Commander's own `.env()` reads no files, and treats `false` as true. */
class VariableOption extends Option {}

/** Makes a flag that can also be set by a variable: `--agent-card` is `A2ACLI_AGENT_CARD`. */
export function variable<T>(flags: string, description: string, parse?: (value: string, before?: T) => T): Option {
  const option = new VariableOption(flags, description);
  return parse ? option.argParser<T>((value, before) => parse(value.trim(), before)) : option;
}

export function applyVariables(command: Command): void {
  const sources = sourcesOf(command.getOptionValue('config') as string | undefined);
  for (const option of command.options) {
    const key = option.attributeName();
    if (!(option instanceof VariableOption) || command.getOptionValueSource(key) === 'cli') continue;
    const found = lookUp(sources, option.name());
    if (!found) continue;
    try {
      const value = option.isBoolean() ? yesOrNo(found.value) : option.parseArg?.<unknown>(found.value, undefined);
      command.setOptionValueWithSource(key, value, 'env');
    } catch (error) {
      throw new UsageError(`${found.origin} is invalid. ${(error as Error).message}`);
    }
  }
}

/** Returns the output format that the variables ask for. If a file cannot be read, only the environment counts. */
export function configuredOutput(config: string | undefined): string | undefined {
  try {
    return lookUp(sourcesOf(config), 'output')?.value;
  } catch {
    return process.env.A2ACLI_OUTPUT;
  }
}

/** Finds a flag's variable in the first source that has it. An empty value counts as unset, and hides later sources. */
function lookUp(sources: Source[], flag: string): { value: string; origin: string } | undefined {
  const name = `A2ACLI_${flag.toUpperCase().replaceAll('-', '_')}`;
  const source = sources.find(({ values }) => values[name] !== undefined);
  const value = source?.values[name]?.trim();
  return source && value ? { value, origin: name + source.where } : undefined;
}

function sourcesOf(config = process.env.A2ACLI_CONFIG || undefined): Source[] {
  const global = join(homedir(), '.config', 'a2a-cli', '.env');
  const files = [config ?? nearestFile(process.cwd()), isFile(global) ? global : undefined];
  return [{ where: '', values: process.env }, ...files.filter((path) => path !== undefined).map(readSource)];
}

function nearestFile(folder: string): string | undefined {
  const path = join(folder, '.env');
  if (isFile(path)) return path;
  return dirname(folder) === folder ? undefined : nearestFile(dirname(folder));
}

/** `.env` is also a common name for a Python environment's folder. */
function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function readSource(path: string): Source {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (cause) {
    throw new UsageError(`${path} ${fileProblem(cause)}`, { cause });
  }
  if (text.includes('\0')) throw new UsageError(`${path} is not text in UTF-8. Save it so, or give --config.`);
  // Node 20's own parser loses the variable that follows an indented comment or a line of spaces.
  // Every command loads this module, so dotenv is loaded only when there is a file to read.
  const { parse } = createRequire(import.meta.url)('dotenv') as typeof dotenv;
  return { where: ` in ${path}`, values: parse(text) };
}

function yesOrNo(value: string): boolean {
  if (/^(1|true|yes|on)$/i.test(value)) return true;
  if (/^(0|false|no|off)$/i.test(value)) return false;
  throw new Error('Give true or false.');
}
