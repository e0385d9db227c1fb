import { LIMITS } from '../../protocol/limits.js';
import { isObject } from '../../util/json.js';
import { shorten } from '../replay/misfits.js';
import type { Scope } from './support/scope.js';

const KEY = /^\p{L}[\p{L}\p{M}\p{N}_.:-]*$/u;

/**
 * `task.tag`: makes the task findable by operators. It has no key and resolves at once, on every execution alike. So the
 * log cannot tell where the code called it, and a call can be added or removed while tasks wait.
 */
export function tag(scope: Scope, tags: Record<string, unknown>): Promise<void> {
  if (!isObject(tags)) throw new TypeError("Use task.tag({ order: 'A-17' }).");
  const checked = Object.entries(tags).map(([key, value]) => [checkKey(key), checkValue(key, value)] as const);
  scope.refuseInsideStep('tag');
  scope.operations.tags.set(new Map(checked));
  return Promise.resolve();
}

function checkKey(key: string): string {
  if (KEY.test(key) && key.length <= LIMITS.tagKeyLength) return key;
  throw new TypeError(
    `${shorten(JSON.stringify(key))} cannot be a tag's key. Use up to ${LIMITS.tagKeyLength} letters, digits and ` +
      '"_.:-", and begin with a letter.',
  );
}

function checkValue(key: string, value: unknown): string {
  const text = Number.isFinite(value) || typeof value === 'boolean' ? String(value) : value;
  if (typeof text !== 'string') throw new TypeError(`The tag "${key}" must be a string, a number or a boolean.`);
  if (text.length <= LIMITS.tagValueLength) return text;
  throw new RangeError(`The tag "${key}" has ${text.length} characters, and the limit is ${LIMITS.tagValueLength}.`);
}
