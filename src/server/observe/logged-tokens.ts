/** An error may quote a callback's URL, and an HTTP client's error holds the whole request that passed it on. */
import { inspect } from 'node:util';
import { reviveError, storeError } from '../../agent/replay/stored-errors.js';
import { holdsCallbackToken, redactCallbackTokens } from '../../runtime/callbacks.js';
import type { StoredError } from '../../store/entries.js';

/** Returns a line of the log without the tokens of callbacks. Only a field that holds one is replaced. */
export function withoutCallbackTokens(fields: object, message: string): [object, string] {
  const redacted = Object.entries(fields).map(([name, value]): [string, unknown] => {
    if (typeof value === 'string') return [name, redactCallbackTokens(value)];
    return [name, name === 'err' && mayHoldToken(value) ? redactedCopy(value) : value];
  });
  return [Object.fromEntries(redacted), redactCallbackTokens(message)];
}

function mayHoldToken(error: unknown): boolean {
  try {
    return holdsCallbackToken(inspect(error, { depth: 5, maxStringLength: null, customInspect: false }));
  } catch {
    return true;
  }
}

function redactedCopy(error: unknown): Error {
  return reviveError(JSON.parse(redactCallbackTokens(JSON.stringify(storeError(error)))) as StoredError);
}
