/** Parsers for the values of flags. Commander puts the flag and its value in front of each error message. */
import { InvalidArgumentError, Option } from 'commander';
import { toMilliseconds } from '../util/duration.js';
import { UsageError } from './usage-error.js';

/** Makes a flag that can also be set by an environment variable: `--claim-life` is `BATON_CLAIM_LIFE`. */
export function setting(flags: string, description: string, parse: (value: string) => unknown): Option {
  const option = new Option(flags, description).argParser((value) => parse(value.trim()));
  return option.env(`BATON_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function wholeNumber(min: number, max?: number): (value: string) => number {
  return (value) => {
    const number = Number(value);
    if (/^\d+$/.test(value) && number >= min && number <= (max ?? Number.MAX_SAFE_INTEGER)) return number;
    const range = max === undefined ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export function duration(value: string): number {
  try {
    return value === '0' ? 0 : toMilliseconds(value, 'The value');
  } catch {
    throw new InvalidArgumentError('Give a duration with its unit, such as 500ms or 30s.');
  }
}

/**
 * Refuses an empty value. An unset shell variable leaves one, and as a host or a path it would mean something
 * unintended.
 */
export function nonEmpty(value: string): string {
  if (value === '') throw new InvalidArgumentError('Give a value, or leave the setting out.');
  return value;
}

/** Reads a boolean flag from an environment variable. Commander would treat any value as "on", even `false`. */
export function switchFromVariable<Key extends string>(key: Key, variable: string): Partial<Record<Key, boolean>> {
  const value = process.env[variable]?.trim().toLowerCase() ?? '';
  if (value === '') return {};
  if (!['true', '1', 'false', '0'].includes(value)) throw new UsageError(`${variable} must be true or false.`);
  return { [key]: value === 'true' || value === '1' } as Record<Key, boolean>;
}

/** It has no variable, because it holds for one answer. */
export function inReplyToOption(): Option {
  const description = "the question's message id; the answer is refused if it has closed (default: the open one)";
  return new Option('--in-reply-to <id>', description).argParser(nonEmpty);
}
