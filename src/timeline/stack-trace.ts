import type { StoredError } from '../store/entries.js';

/** Formats an error's stack trace, followed by those of its causes. */
export function stackTraceOf({ name, message, stack = `${name}: ${message}`, cause }: StoredError): string {
  return cause ? `${stack}\nCaused by ${stackTraceOf(cause)}` : stack;
}
