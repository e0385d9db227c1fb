/** An error may quote the URL of a callback or a file, and an HTTP client's error holds the whole request that passed it on. */
import { inspect } from 'node:util';
import { reviveError, storeError } from '../../agent/replay/stored-errors.js';
import { redactCallbackTokens } from '../../runtime/callbacks.js';
import { redactFileTokens } from '../../runtime/files/urls.js';
import type { StoredError } from '../../store/entries.js';

/** Returns a line of the log without the tokens of callbacks and files. Only a field that holds one is replaced. */
export function withoutTokens(fields: object, message: string): [object, string] {
  const redacted = Object.entries(fields).map(([name, value]): [string, unknown] => {
    if (typeof value === 'string') return [name, redactTokens(value)];
    return [name, name === 'err' && mayHoldToken(value) ? redactedCopy(value) : value];
  });
  return [Object.fromEntries(redacted), redactTokens(message)];
}

function redactTokens(text: string): string {
  return redactFileTokens(redactCallbackTokens(text));
}

function mayHoldToken(error: unknown): boolean {
  try {
    const text = inspect(error, { depth: 5, maxStringLength: null, customInspect: false });
    return redactTokens(text) !== text;
  } catch {
    return true;
  }
}

function redactedCopy(error: unknown): Error {
  return reviveError(JSON.parse(redactTokens(JSON.stringify(storeError(error)))) as StoredError);
}
