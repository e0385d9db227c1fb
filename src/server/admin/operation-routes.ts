/** The routes below `/admin/v1`: one for each path of each row of the table of operations. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import {
  ADMIN_OPERATIONS,
  fillPath,
  inputFields,
  methodOf,
  mayWrite,
  runOperation,
  type AdminContext,
  type InputField,
} from '../../admin/operations/index.js';
import { invalidParams } from '../../protocol/errors.js';
import { check } from '../../protocol/fields.js';
import type { Store } from '../../store/contract.js';
import { isObject } from '../../util/json.js';
import { operatorOf } from './access.js';
import { openApiDocument } from './openapi.js';
import type { AdminOptions } from './options.js';

type Input = Record<string, unknown>;

export function addOperationRoutes(api: FastifyInstance, options: AdminOptions): void {
  const { store, files } = options;
  let document: object | undefined;
  api.get('/openapi.json', () => (document ??= openApiDocument(options)));
  for (const operation of ADMIN_OPERATIONS) {
    const { access, checksScopes, paths } = operation;
    const fields = inputFields(operation);
    for (const path of paths) {
      api.route({
        method: methodOf(operation),
        url: fillPath(path, (field) => `:${field}`),
        config: { access: checksScopes ? 'any-scope' : access },
        async handler(request) {
          const input = withParams(access === 'read' ? fromQuery(request, fields) : fromBody(request), request);
          const run = (reader: Store, writer: AdminContext['writer']): Promise<unknown> =>
            runOperation(operation, { reader, writer, files, ...operatorOf(options, request), now: Date.now }, input);
          if (!mayWrite(operation, input)) return run(store, store);
          // A mistake is reported before the store is opened, which may migrate it.
          check(operation.input, input, 'input');
          return options.withWritableStore(run);
        },
      });
    }
  }
}

/** A query has only text, and does not say whether a parameter that appears once is a list. */
function fromQuery({ query }: FastifyRequest, fields: InputField[]): Input {
  const input = { ...(query as Input) };
  for (const { name, schema } of fields) {
    const value = input[name];
    if (schema.type === 'array' && typeof value === 'string') input[name] = [value];
    else if (schema.type !== 'array' && Array.isArray(value)) {
      throw invalidParams({ field: name, description: 'must be given only once' });
    } else if (schema.type === 'boolean' && (value === 'true' || value === 'false')) input[name] = value === 'true';
  }
  return input;
}

function fromBody({ query, body }: FastifyRequest): Input {
  // To ignore a filter in the query would change more tasks than were meant.
  const [field] = Object.keys(query as Input);
  if (field !== undefined) throw invalidParams({ field, description: 'belongs in the body, not in the query' });
  if (!isObject(body)) throw invalidParams({ field: 'body', description: 'must be a JSON object' });
  return body;
}

function withParams(input: Input, { params }: FastifyRequest): Input {
  const field = Object.keys(params as Input).find((name) => name in input);
  if (field !== undefined) throw invalidParams({ field, description: 'is already given by the path' });
  return { ...input, ...(params as Input) };
}
