import { isObject, throughJson } from '../../util/json.js';
import type { CallOptions } from '../api/task.js';

/** Throws a `TypeError` for an option that could not be logged or sent. Its caller may be JavaScript. */
export function checkCallOptions(options: Partial<Record<keyof CallOptions, unknown>>): void {
  const { contextId, metadata, extensions, headers, tls, onLost, relay } = options;
  check(contextId, 'contextId', 'a string that is not empty', (value) => typeof value === 'string' && value !== '');
  check(metadata, 'metadata', 'an object', (value) => isObject(throughJson(value)));
  check(
    headers,
    'headers',
    'an object whose values are strings or { env }',
    (value) => isObject(value) && Object.values(value).every(isSecret),
  );
  check(
    tls,
    'tls',
    'an object whose ca, cert and key are PEM text, not paths',
    (value) => isObject(value) && [value.ca, value.cert, value.key].every(mayBePem),
  );
  check(
    extensions,
    'extensions',
    'an array of URIs',
    (value) => Array.isArray(value) && value.every((uri) => typeof uri === 'string' && /^[^\s,]+$/.test(uri)),
  );
  check(onLost, 'onLost', "'fail' or 'resend'", (value) => value === 'fail' || value === 'resend');
  check(relay, 'relay', 'true or false', (value) => typeof value === 'boolean');
}

function isSecret(value: unknown): boolean {
  return typeof value === 'string' || (isObject(value) && typeof value.env === 'string');
}

/** A Buffer would not survive the outbox, which is JSON. */
function mayBePem(value: unknown): boolean {
  return value === undefined || (typeof value === 'string' && value.includes('-----BEGIN'));
}

function check(value: unknown, name: string, expected: string, isValid: (value: unknown) => boolean): void {
  if (value !== undefined && !isValid(value)) throw new TypeError(`The option ${name} must be ${expected}.`);
}
