/** Says, for an operator, how an agent's code differs from a task's log. */
import { readParts } from '../../protocol/content.js';
import type { Part } from '../../protocol/types.js';

const MAX = { operations: 3, characters: 200 };

/** `ending` says how `run` ended, if it did. */
export function describeStall(unreached: string[], held: string[], ending: string | undefined): string {
  const instead = ending ?? (held.length > 0 ? `asked for ${list(held)}` : 'called no further operation in time');
  return `The log records ${list(unreached)}, which the code did not reach. It ${instead}.`;
}

export function describeChange(op: string, recorded: string, now: string): string {
  return `The log records ${shorten(op)} as ${recorded}, but the code now asks for ${now}. Give it a key if it may change.`;
}

export function quoteParts(parts: Part[]): string {
  const { text } = readParts(parts);
  return shorten(JSON.stringify(parts.every((part) => part.text !== undefined) ? text : parts));
}

export function shorten(text: string): string {
  return text.length > MAX.characters ? `${text.slice(0, MAX.characters - 1)}…` : text;
}

function list(ops: string[]): string {
  const more = ops.length - MAX.operations;
  return ops.slice(0, MAX.operations).map(shorten).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
