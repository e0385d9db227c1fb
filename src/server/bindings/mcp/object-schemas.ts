/** A tool's arguments and its structured result are objects, so any other value goes in a property of one. */
import type { Tool } from '@modelcontextprotocol/server';
import type { Metadata } from '../../../protocol/types.js';
import { isObject } from '../../../util/json.js';

/** Whether only objects fit a schema. */
export function describesObject(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  if (schema.type !== undefined) return schema.type === 'object';
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return choices.every(describesObject);
  return Array.isArray(schema.allOf) && schema.allOf.some(describesObject);
}

export function asObjectSchema(schema: Metadata, property: string): Tool['inputSchema'] {
  if (describesObject(schema)) return { ...schema, type: 'object', ...objectProperties(schema) };
  const { $schema, ...inner } = schema;
  // References start at the root, unless the schema has an id of its own.
  const moved = JSON.parse(JSON.stringify(inner), (key, value: unknown) =>
    key === '$ref' && !inner.$id && typeof value === 'string'
      ? value.replace(/^#(?=\/|$)/, `#/properties/${property}`)
      : value,
  ) as Metadata;
  return {
    ...(typeof $schema === 'string' && { $schema }),
    type: 'object',
    properties: { [property]: moved },
    required: [property],
  };
}

/** JSON Schema lets a property's schema be `true` or `false`, for which some clients refuse the whole list of tools. */
function objectProperties({ properties }: Metadata): { properties?: Metadata } {
  if (!isObject(properties)) return {};
  const entries = Object.entries(properties).map(([name, schema]) => [
    name,
    typeof schema === 'boolean' ? (schema ? {} : { not: {} }) : schema,
  ]);
  return { properties: Object.fromEntries(entries) as Metadata };
}
