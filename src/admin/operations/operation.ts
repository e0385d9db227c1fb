import type { z } from 'zod';
import { invalidParams } from '../../protocol/errors.js';
import type { FileStore } from '../../runtime/files/file-store.js';
import type { Store, TaskRecord } from '../../store/contract.js';
import { throwNotFound } from '../not-found.js';
import { adminQueries } from '../queries/queries.js';
import { isShortId } from '../queries/blocks.js';

export interface AdminContext {
  /** Tasks are only read from it. Every write to one goes to `writer`. */
  reader: Store;
  /** Inside a node this must be its commit feed, so that the node's followers and scheduler hear of each write. */
  writer: Pick<Store, 'create' | 'write' | 'erase'>;
  /** The server's files. Without them, what is in a bucket is left for a node to remove. */
  files?: FileStore | undefined;
  /** Who is acting, in the form of a caller's id. */
  operator: string;
  /** Whether the operator holds a scope. One who can open the store, or uses a local server without `auth`, holds all. */
  hasScope: (scope: string) => boolean;
  /** The scopes that the operator holds. */
  scopes: readonly string[] | 'all';
  now(): number;
}

/** A row of the table of admin operations. Its input and its output are JSON. */
export interface AdminOperation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  name: string;
  summary: string;
  /** Whether it only reads, or may change the store. */
  access: 'read' | 'act';
  /** Lets in a caller with any scope, and not only the one for `access`. `run` must then ask `hasScope`. */
  checksScopes?: true;
  /** It erases what its input names, so its audit record must not keep that. */
  erases?: true;
  /** Its routes below `/admin/v1`, where `{id}` is that field of the input. A read is a GET, and an action a POST. */
  paths: readonly string[];
  /** The fields that its command takes as arguments, after any `id`. */
  arguments?: readonly string[];
  /** It has no command of its own. The flag `--NAME` of another's command runs it, and gives this field. */
  flagOf?: { command: string; field: string };
  /** Each field has a description, from which help is written. */
  input: Input;
  output: Output;
  /** Refuses someone whom `checksScopes` let in. It runs before the audit record is written, so they can write nothing. */
  authorize?(context: AdminContext, input: z.output<Input>): Promise<void>;
  /** Takes input that has passed the schema. A refusal is a `ProtocolError`. */
  run(context: AdminContext, input: z.output<Input>): Promise<z.output<Output>>;
}

/** Gives a row the types of its schemas. */
export function defineOperation<Input extends z.ZodObject, Output extends z.ZodType>(
  operation: AdminOperation<Input, Output>,
): AdminOperation<Input, Output> {
  return operation;
}

/** Finds a task by its id, or by the id's short form. */
export async function findTask({ reader }: Pick<AdminContext, 'reader'>, id: string): Promise<TaskRecord> {
  const ids = isShortId(id) ? await adminQueries(reader).idsEndingWith(id) : [];
  return (await reader.get(onlyId('id', ids) ?? id)) ?? throwNotFound('task');
}

/** Returns the id that the short form in `field` fits, if any, and refuses one that fits several. */
export function onlyId(field: string, ids: string[]): string | undefined {
  if (ids.length > 1) throw invalidParams({ field, description: `fits several tasks. Choose from: ${ids.join(', ')}` });
  return ids[0];
}
