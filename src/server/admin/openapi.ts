/** Describes the admin API in OpenAPI 3.1, from the table of operations. */
import { z } from 'zod';
import {
  ADMIN_OPERATIONS,
  inputFields,
  methodOf,
  pathFields,
  type AdminOperation,
} from '../../admin/operations/index.js';
import { FILTERS } from '../../admin/operations/filters.js';
import { ADMIN_SCOPES } from '../../admin/scopes.js';
import { API_PATH, type AdminOptions } from './options.js';
import { problem } from './problem.js';

/** The fields of an action that make no sense beside a task's id. */
const BULK_FIELDS = [...Object.keys(FILTERS), 'yes', 'cursor'];

export function openApiDocument({ settings: { auth }, prefix }: AdminOptions): object {
  const securitySchemes = {
    ...(auth?.apiKeys && { apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' } }),
    ...((auth?.oidc ?? auth?.authenticate) && { bearer: { type: 'http', scheme: 'bearer' } }),
    ...(auth?.mtls && { mtls: { type: 'mutualTLS' } }),
  };
  const paths: Record<string, object> = {};
  for (const operation of ADMIN_OPERATIONS) {
    for (const path of operation.paths) {
      paths[path] = { ...paths[path], [methodOf(operation).toLowerCase()]: describeRoute(operation, path) };
    }
  }
  const outputs = ADMIN_OPERATIONS.map(({ name, output }) => [resultName(name), jsonSchema(output)] as const);
  return {
    openapi: '3.1.0',
    info: { title: "Baton's admin API", version: '1' },
    servers: [{ url: prefix + API_PATH }],
    security: Object.keys(securitySchemes).map((name) => ({ [name]: [] })),
    paths,
    components: { securitySchemes, schemas: { ...Object.fromEntries(outputs), Problem: jsonSchema(problem) } },
  };
}

function describeRoute(operation: AdminOperation, path: string): object {
  const { name, summary, access, checksScopes, paths } = operation;
  const inPath = pathFields(path);
  const isOneOfMany = inPath.length > 0 && paths.length > 1;
  const fields = inputFields(operation).filter((field) => !(isOneOfMany && BULK_FIELDS.includes(field.name)));
  const inBody = access === 'act' ? fields.filter((field) => !inPath.includes(field.name)) : [];
  const body = {
    type: 'object',
    properties: Object.fromEntries(inBody.map((field) => [field.name, field.schema])),
    required: inBody.filter((field) => field.required).map((field) => field.name),
    additionalProperties: false,
  };
  return {
    operationId: isOneOfMany ? `${name}ById` : name,
    summary,
    description: checksScopes
      ? 'The scope that it needs depends on its subject.'
      : `Needs ${ADMIN_SCOPES[access].join(' or ')}.`,
    parameters: fields
      .filter((field) => !inBody.includes(field))
      .map(({ name, required, schema: { description, ...schema } }) =>
        inPath.includes(name)
          ? { name, in: 'path', required: true, schema }
          : { name, in: 'query', required, description, schema },
      ),
    requestBody: access === 'act' ? { required: true, content: asJson(body) } : undefined,
    responses: {
      200: { description: 'The result.', content: asJson(schemaRef(resultName(name))) },
      default: { description: 'A refusal or a failure.', content: asJson(schemaRef('Problem')) },
    },
  };
}

/** The schema of the input is the one that allows further properties, which a later release may add. */
function jsonSchema(schema: z.ZodType): object {
  return { ...z.toJSONSchema(schema, { io: 'input' }), $schema: undefined };
}

function resultName(operation: string): string {
  return `${operation.charAt(0).toUpperCase()}${operation.slice(1)}Result`;
}

function schemaRef(name: string): object {
  return { $ref: `#/components/schemas/${name}` };
}

function asJson(schema: object): object {
  return { 'application/json': { schema } };
}
