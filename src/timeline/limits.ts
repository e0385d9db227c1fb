import { limitName } from '../store/limits.js';
import { fromColumn } from '../store/rows.js';

/** A limit as operators see it. `key` is what `for` was given, joined by slashes if it was called more than once. */
export interface NamedLimit {
  name: string;
  key: string | null;
}

/** A stored key's limit, and then what each call of `for` was given. */
export function splitKey(key: string): [string, ...string[]] {
  const parts = key.split('/').slice(1, -1);
  return [limitName(key), ...parts.map((part) => fromColumn(part.replace(/%(25|2F)/g, decodeURIComponent)))];
}

export function namedLimit(storedKey: string): NamedLimit {
  const [name, ...parts] = splitKey(storedKey);
  return { name, key: parts.length > 0 ? parts.join('/') : null };
}

export function describeLimits(limits: NamedLimit[]): string {
  return limits.map(({ name, key }) => (key === null ? name : `${name} (${key})`)).join(' and ');
}
