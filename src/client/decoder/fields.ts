/** Reads single fields of a reply, however they are spelled, and makes the error for one that cannot be read. */
import type { Metadata } from '../../protocol/types.js';
import { isObject } from '../../util/json.js';
import { invalidReply, type CallFailed } from '../failure.js';

const MAX_QUOTE_LENGTH = 140;

/** An object's fields by their camelCase names, without those that are null. */
export type Fields = Partial<Record<string, unknown>>;

/** Shows the beginning of a value, on one line with no control characters. */
export function quote(value: unknown): string {
  const json = JSON.stringify(value ?? null);
  return json.length > MAX_QUOTE_LENGTH ? `${json.slice(0, MAX_QUOTE_LENGTH)}…` : json;
}

export function unreadable(problem: string, value: unknown): CallFailed {
  return invalidReply(`${problem}: ${quote(value)}`);
}

/** `what` names the object in the error, as in "a task". */
export function fieldsOf(value: unknown, what: string): Fields {
  if (!isObject(value)) throw unreadable(`${what} must be an object`, value);
  const fields = Object.create(null) as Fields;
  for (const [name, field] of Object.entries(value)) {
    if (field === null || field === undefined) continue;
    // The official SDK holds a protobuf `oneof` as `{ $case, value }`. gRPC decodes to that, and some servers send it.
    if (name !== 'data' && name !== 'metadata' && isOneOf(field)) fields[field.$case] = field.value;
    else fields[camelCase(name)] ??= field;
  }
  return fields;
}

export function isOneOf(value: unknown): value is { $case: string; value: unknown } {
  return isObject(value) && typeof value.$case === 'string';
}

function camelCase(name: string): string {
  if (!/^[A-Z]|_/.test(name)) return name;
  return name.replace(/^[A-Z]|_[a-z]/g, (start) => start[1]?.toUpperCase() ?? start.toLowerCase());
}

/** Whether an object has no fields but these. One that has others may hold its content where it would be missed. */
export function hasOnly(fields: Fields, names: string[]): boolean {
  return Object.keys(fields).every((name) => names.includes(name));
}

/** Reduces a name to its lower-case letters and digits, so that `input-required` equals `INPUT_REQUIRED`. */
export function lettersOf(name: unknown): string {
  return (textOf(name) ?? '').toLowerCase().replace(/[^a-z\d]/g, '');
}

/** Reads an id or a name. An empty one is unset, as in ProtoJSON. */
export function textOf(value: unknown): string | undefined {
  return typeof value === 'number' ? String(value) : typeof value === 'string' && value ? value : undefined;
}

export function flagOf(value: unknown): true | undefined {
  return value === true || /^(true|1)$/.test(lettersOf(value)) || undefined;
}

/** Reads a list, for which a lone value may stand. Nulls are left out. */
export function listOf(value: unknown): unknown[] {
  return (Array.isArray(value) ? (value as unknown[]) : [value]).filter((item) => item !== null && item !== undefined);
}

export function textsOf(value: unknown): string[] | undefined {
  return unlessEmpty(listOf(value).flatMap((item) => textOf(item) ?? []));
}

export function metadataOf(value: unknown): Metadata | undefined {
  return isObject(value) ? (value as Metadata) : undefined;
}

export function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}

/** Leaves out the fields that are undefined, so that a decoded object equals one that has been through JSON. */
export function defined<T extends object>(object: T): T {
  const result: Partial<T> = {};
  for (const name in object) if (object[name] !== undefined) result[name] = object[name];
  return result as T;
}
