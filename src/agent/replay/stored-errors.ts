/** Converts errors to the form that the log stores, and back, so that a replay throws what the first execution did. */
import { inspect, types } from 'node:util';
import stringify from 'safe-stable-stringify';
import { CallFailed } from '../../client/failure.js';
import type { Metadata } from '../../protocol/types.js';
import type { StoredError } from '../../store/entries.js';
import { TaskFailed, TaskRejected, TimedOut } from '../api/outcomes.js';

/** The errors that keep their class. Any other is revived as a plain `Error` with its original `name`. */
const OWN_CLASSES: Record<string, new (...args: never[]) => Error> = { TaskFailed, TaskRejected, TimedOut, CallFailed };
const MAX = { causeDepth: 5, characters: 65_536, fields: 64 };
const ERROR_PROPERTIES = ['name', 'message', 'stack', 'code', 'status', 'cause'];
const UNREADABLE = '[unreadable]';
/** The key of the operation that each error came from. In an outage many fail with the same message. */
const origins = new WeakMap<Error, string>();

/** Takes any thrown value, and never throws. */
export function storeError(error: unknown): StoredError {
  return copyError(error).stored;
}

/** `whole` is false if part of the error was cut, or threw when it was read. */
export function copyError(error: unknown): { stored: StoredError; whole: boolean } {
  const copier = new ErrorCopier();
  const stored = copier.copy(error, 0);
  return { stored, whole: copier.whole };
}

export function reviveError(stored: StoredError): Error {
  const options = stored.cause && { cause: reviveError(stored.cause) };
  const error = Reflect.construct(Error, [stored.message, options], OWN_CLASSES[stored.class ?? ''] ?? Error);
  Object.defineProperty(error, 'name', { value: stored.name, writable: true, configurable: true });
  if (stored.stack) error.stack = stored.stack;
  return Object.assign(error, stored.fields);
}

/** Revives an operation's error. If the code throws it on, its stored form names the operation. */
export function reviveFailure(op: string, stored: StoredError): Error {
  const error = reviveError(stored);
  origins.set(error, op);
  return error;
}

/** The key of the operation that a stored error, or the nearest of its causes, came from. */
export function originOf({ fields, cause }: Pick<StoredError, 'fields' | 'cause'>): string | undefined {
  return typeof fields?.batonOperation === 'string' ? fields.batonOperation : cause && originOf(cause);
}

/** Reads an error one property at a time, because a getter, a proxy or a `toJSON` may throw. */
class ErrorCopier {
  whole = true;

  copy(thrown: unknown, depth: number): StoredError {
    // A logger reads these even if they are inherited or the value is no error, and loses its line if one throws.
    this.read(() => ERROR_PROPERTIES.map((key) => (Object(thrown) as Record<string, unknown>)[key]));
    if (!this.read(() => types.isNativeError(thrown) || thrown instanceof Error)) {
      return { name: 'Error', message: this.text(() => thrown) ?? UNREADABLE };
    }
    const error = thrown as Error;
    const ownClass = this.read(() => Object.entries(OWN_CLASSES).find(([, type]) => error instanceof type)?.[0]);
    const stack = this.text(() => error.stack ?? '');
    const fields = this.fields(error, ownClass !== undefined);
    if (origins.has(error)) fields.push(['batonOperation', origins.get(error)]);
    const cause = this.read(() => error.cause);
    return {
      ...(ownClass && { class: ownClass }),
      name: this.text(() => error.name) ?? 'Error',
      message: this.text(() => error.message) ?? UNREADABLE,
      ...(stack && { stack }),
      ...(fields.length > 0 && { fields: Object.fromEntries(fields) as Metadata }),
      ...(cause !== undefined && depth < MAX.causeDepth && { cause: this.copy(cause, depth + 1) }),
    };
  }

  /** An HTTP client's error holds its whole request, credentials included, so only Baton's own errors keep objects. */
  private fields(error: Error, keepObjects: boolean): [string, unknown][] {
    const keys = this.read(() => Object.keys(error))?.filter((key) => key !== 'name' && key !== 'cause') ?? [];
    if (keys.length > MAX.fields) this.whole = false;
    return keys.slice(0, MAX.fields).flatMap((key): [string, unknown][] => {
      const json = this.read(() => {
        const value: unknown = Reflect.get(error, key);
        if (typeof value === 'string') return stringify(this.cut(value));
        return keepObjects || typeof value !== 'object' ? stringify(value) : undefined;
      });
      return json === undefined ? [] : [[this.cut(key), JSON.parse(json)]];
    });
  }

  private text(get: () => unknown): string | undefined {
    return this.read(() => {
      const value = get();
      return this.cut(typeof value === 'string' ? value : inspect(value, { depth: 0 }));
    });
  }

  private cut(text: string): string {
    if (text.length <= MAX.characters) return text;
    this.whole = false;
    return `${text.slice(0, MAX.characters - 1)}…`;
  }

  private read<T>(get: () => T): T | undefined {
    try {
      return get();
    } catch {
      this.whole = false;
      return undefined;
    }
  }
}
