import { isObject, throughJson } from '../../util/json.js';
import type { CallOptions } from '../api/task.js';

/** Throws a `TypeError` for an option that could not be logged or sent. Its caller may be JavaScript. */
export function checkCallOptions(options: Partial<Record<keyof CallOptions, unknown>>): void {
  const { contextId, metadata, extensions, headers, onLost, relay } = options;
  check(contextId, 'contextId', 'a string that is not empty', (value) => typeof value === 'string' && value !== '');
  check(metadata, 'metadata', 'an object', (value) => isObject(throughJson(value)));
  check(headers, 'headers', 'an object', isObject);
  check(
    extensions,
    'extensions',
    'an array of URIs',
    (value) => Array.isArray(value) && value.every((uri) => typeof uri === 'string'),
  );
  check(onLost, 'onLost', "'fail' or 'resend'", (value) => value === 'fail' || value === 'resend');
  check(relay, 'relay', 'true or false', (value) => typeof value === 'boolean');
}

function check(value: unknown, name: string, expected: string, isValid: (value: unknown) => boolean): void {
  if (value !== undefined && !isValid(value)) throw new TypeError(`The option ${name} must be ${expected}.`);
}
