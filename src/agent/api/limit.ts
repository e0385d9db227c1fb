import { limitName, type LimitSize } from '../../store/limits.js';
import { toColumn } from '../../store/rows.js';
import { toMilliseconds, type Duration } from '../../util/duration.js';
import { digest } from '../../util/ids.js';
import { SetupError } from '../../util/setup-error.js';

/** How much a limit allows. It needs at least one of the two. */
export interface LimitDefinition {
  /** How many steps and calls may be under way at once. */
  concurrency?: number;
  /** How many may start in any period of the length `per`. */
  rate?: { count: number; per: Duration };
}

/** A quota that steps and calls share, across tasks, agents and nodes. Pass it as their `limit`. */
export interface Limit {
  readonly name: string;
  /**
   * Returns a limit of the same size that is counted apart for this key.
   *
   * @example
   * ```ts
   * await task.step('search', search, { limit: perTenant.for(task.caller.id) });
   * ```
   */
  for(key: string | number): Limit;
}

/** One key of a limit, as the runtime knows it. */
export interface LimitKey {
  name: string;
  key: string;
  size: LimitSize;
}

/** Every copy of this package knows the mark. */
const KEY = Symbol.for('baton-a2a.limit');
/** A key is indexed, so a longer one is stored as a digest. */
const MAX_KEY_LENGTH = 200;
export const MAX_NAME_LENGTH = 200;

/**
 * Defines a limit. Limits that have the same name are one limit, on every node of a store.
 *
 * @example
 * ```ts
 * const model = defineLimit('model', { concurrency: 8, rate: { count: 500, per: '1m' } });
 * ```
 */
export function defineLimit(name: string, definition: LimitDefinition): Limit {
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH || !/^[^/\\"\p{C}]+$/u.test(name)) {
    throw new SetupError(
      `A limit needs a name of up to ${MAX_NAME_LENGTH} characters with no slash or quote, as in defineLimit('model', { concurrency: 8 }).`,
    );
  }
  return keyed(`${name}/`, sizeOf(definition, `The limit "${name}"`));
}

/** Checks the option `limit`, and lists its keys in order, each once. Returns undefined if there are none. */
export function limitKeys(option: Limit | Limit[] | undefined): LimitKey[] | undefined {
  if (option === undefined) return undefined;
  const keys = [option].flat().map((limit) => {
    const key = (Object(limit) as { [KEY]?: LimitKey })[KEY];
    if (!key) throw new TypeError('limit must be what defineLimit returns, or an array of those.');
    return [key.key, key] as const;
  });
  return keys.length > 0 ? [...new Map(keys).values()].sort((a, b) => (a.key < b.key ? -1 : 1)) : undefined;
}

function keyed(key: string, size: LimitSize): Limit {
  const name = limitName(key);
  function forKey(part: string | number): Limit {
    if (typeof part !== 'string' && !Number.isFinite(part))
      throw new TypeError(`A key of the limit "${name}" must be a string or a number.`);
    // The closing slash keeps the empty key apart from the limit itself.
    const text = `${toColumn(String(part)).replace(/[%/]/g, encodeURIComponent)}/`;
    return keyed(key + (key.length + text.length > name.length + MAX_KEY_LENGTH ? `${digest(text)}/` : text), size);
  }
  return { name, for: forKey, ...{ [KEY]: { name, key, size } } };
}

function sizeOf(definition: LimitDefinition | undefined, where: string): LimitSize {
  const { concurrency, rate, ...unknown } = definition ?? {};
  const [extra] = Object.keys(unknown);
  if (extra !== undefined || (concurrency === undefined && rate === undefined)) {
    throw new SetupError(
      `${where} ${extra === undefined ? 'is empty' : `has the unknown option "${extra}"`}. Give it concurrency, rate or both.`,
    );
  }
  function count(value: number | undefined, field: string): number {
    if (value !== undefined && Number.isSafeInteger(value) && value > 0) return value;
    throw new SetupError(`${where}: ${field} must be a whole number from 1 up.`);
  }
  const size: LimitSize = concurrency === undefined ? {} : { concurrency: count(concurrency, 'concurrency') };
  if (rate === undefined) return size;
  size.rate = {
    count: count((Object(rate) as { count?: number }).count, 'rate.count'),
    per: toMilliseconds(rate.per, `${where}: rate.per`),
  };
  if (size.rate.per === 0) throw new SetupError(`${where}: rate.per must be longer than 0.`);
  return size;
}
