/** What a row of the table says about its input and its routes, for those who serve, call or describe it. */
import { z } from 'zod';
import type { AdminOperation } from './operation.js';

/** A field of an operation's input, from which a flag, a query parameter and their documentation are made. */
export interface InputField {
  name: string;
  required: boolean;
  schema: z.core.JSONSchema.JSONSchema;
}

export function inputFields({ input }: AdminOperation): InputField[] {
  // The schema of the output is the one that says "integer" for a number that may also be given as text.
  const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'output', unrepresentable: 'any' });
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    required: required.includes(name),
    schema: typeof schema === 'object' ? schema : {},
  }));
}

export function methodOf({ access }: AdminOperation): 'GET' | 'POST' {
  return access === 'read' ? 'GET' : 'POST';
}

/** The names of the fields that one of an operation's paths holds. */
export function pathFields(path: string): string[] {
  return path.match(/(?<=\{)\w+/g) ?? [];
}

export function fillPath(path: string, valueOf: (field: string) => string): string {
  return path.replace(/\{(\w+)\}/g, (_, field: string) => valueOf(field));
}
