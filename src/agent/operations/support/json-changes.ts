/** Finds where a value differs from its copy through JSON. It describes each place by type, and never by content. */

export interface JsonChange {
  /** As in `result.orders[2].placedAt`. */
  path: string;
  /** The path without its array indexes, which is the same for every item of a list. */
  pattern: string;
  /** As in `a Date`. */
  was: string;
  /** As in `a string`. */
  becomes: string;
}

type Key = string | number;
type Fields = Record<string, unknown>;

const MAX_CHANGES = 10;
/** How many keys a path shows at each end, and how much of a key or a class's name. */
const MAX_SHOWN = { keys: 8, characters: 60 };
/** Listing an array's keys costs as much as copying it, so only a few short arrays are searched for named fields. */
const MAX_SEARCHED = { arrays: 4, items: 32 };

const hasMembersByPrototype = new WeakMap<object, boolean>();

/**
 * `copy` is what `throughJson` made of `value`. The search goes only where the copy does, so it is linear in the copy's
 * size. It runs no getter or `toJSON` again, and so does not see what a getter returned.
 */
export function findJsonChanges(value: unknown, copy: unknown): JsonChange[] {
  if (value === copy) return [];
  const search = new Search();
  try {
    search.compare(value, copy);
  } catch {
    // A proxy may throw, and nesting may be deeper than the stack. Neither must fail a step that has done its work.
  }
  return search.changes;
}

class Search {
  readonly changes: JsonChange[] = [];
  private readonly keys: Key[] = [];
  private arraysSearched = 0;

  /** Takes two values that are not identical. */
  compare(value: unknown, copy: unknown): void {
    if (typeof value !== 'object' || value === null || !isPlain(value)) {
      this.note(value, copy);
    } else if (Array.isArray(value)) {
      const items = copy as unknown[];
      for (let index = 0; index < items.length; index++) this.compareAt(index, value[index], items[index]);
      if (items.length > MAX_SEARCHED.items || this.arraysSearched++ >= MAX_SEARCHED.arrays) return;
      for (const key of Object.keys(value)) if (!(key in items)) this.compareAt(key, ownValue(value, key), undefined);
    } else {
      for (const key of Object.keys(value)) {
        const field = ownValue(value, key);
        // A field that is undefined reads the same when it is left out.
        if (field !== undefined) this.compareAt(key, field, (copy as Fields)[key]);
      }
    }
  }

  private compareAt(key: Key, value: unknown, copy: unknown): void {
    if (value === copy || this.changes.length === MAX_CHANGES) return;
    this.keys.push(key);
    this.compare(value, copy);
    this.keys.pop();
  }

  private note(value: unknown, copy: unknown): void {
    const pattern = formatPath(this.keys, false);
    if (this.changes.some((change) => change.pattern === pattern)) return;
    // The copy of a dropped field, such as `toString`, may read as what every object inherits.
    const becomes = describeCopy(typeof copy === 'function' ? undefined : copy);
    this.changes.push({ path: formatPath(this.keys, true), pattern, was: describe(value), becomes });
  }
}

/** Is undefined for a getter. */
function ownValue(object: object, key: string): unknown {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}

/** Whether JSON copies an object field by field, and the object has no inherited member to lose. */
function isPlain(object: object): boolean {
  const prototype = Object.getPrototypeOf(object) as object | null;
  if (prototype !== Object.prototype && prototype !== Array.prototype && hasMembers(prototype)) return false;
  return !('toJSON' in object) || typeof ownValue(object, 'toJSON') !== 'function';
}

/** Object's and Array's own prototypes are known by their shape, since a test runner may have several of each. */
function hasMembers(prototype: object | null): boolean {
  if (prototype === null) return false;
  let found = hasMembersByPrototype.get(prototype);
  if (found === undefined) {
    const parent = Object.getPrototypeOf(prototype) as object | null;
    const builtIn = parent === null ? Object.hasOwn(prototype, 'isPrototypeOf') : Array.isArray(prototype);
    found = !builtIn && (Reflect.ownKeys(prototype).some((key) => key !== 'constructor') || hasMembers(parent));
    hasMembersByPrototype.set(prototype, found);
  }
  return found;
}

function describe(value: unknown): string {
  if (value === undefined || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  if (typeof value !== 'object' || value === null) return withArticle(typeof value);
  if (Object.hasOwn(value, 'toJSON')) return 'an object with a toJSON method';
  const name: unknown = (Object.getPrototypeOf(value) as { constructor?: { name?: unknown } } | null)?.constructor
    ?.name;
  if (typeof name !== 'string' || name === '' || name === 'Object') return 'an object with inherited members';
  return withArticle(name.slice(0, MAX_SHOWN.characters));
}

function describeCopy(copy: unknown): string {
  if (copy === undefined || copy === null) return String(copy);
  if (Array.isArray(copy)) return 'a plain array';
  if (typeof copy !== 'object') return withArticle(typeof copy);
  for (const _ in copy) return 'a plain object with no methods';
  return 'an empty object';
}

function withArticle(noun: string): string {
  return `${/^[aeio]/i.test(noun) ? 'an' : 'a'} ${noun}`;
}

function formatPath(keys: Key[], withIndexes: boolean): string {
  const format = (part: Key[]): string => part.map((key) => formatKey(key, withIndexes)).join('');
  if (keys.length <= 2 * MAX_SHOWN.keys) return `result${format(keys)}`;
  return `result${format(keys.slice(0, MAX_SHOWN.keys))}…${format(keys.slice(-MAX_SHOWN.keys))}`;
}

function formatKey(key: Key, withIndexes: boolean): string {
  if (typeof key === 'number') return withIndexes ? `[${key}]` : '[]';
  const shown = key.slice(0, MAX_SHOWN.characters);
  return /^[A-Za-z_$][\w$]*$/.test(shown) ? `.${shown}` : `[${JSON.stringify(shown)}]`;
}
