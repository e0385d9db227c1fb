/** A2A's skills have no field for a schema, so a card gives them in the parameters of an optional extension. */
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { Agent } from '../../agent/api/define.js';
import type { AgentCard } from '../../protocol/card.js';
import type { Metadata } from '../../protocol/types.js';
import { isObject, throughJson } from '../../util/json.js';

const SKILL_SCHEMAS = 'urn:baton:extension:skill-schemas:v1';

/** A skill's JSON Schemas. */
export interface SkillSchemas {
  input: Metadata | undefined;
  output: Metadata | undefined;
}

/** Adds the schemas of the skills that the card lists. A card whose skills have none stays as it is. */
export function withSkillSchemas(card: AgentCard, { skills = [] }: Agent): AgentCard {
  const entries = skills
    .filter(({ id, input, output }) => (input ?? output) && card.skills.some((listed) => listed.id === id))
    .map(({ id, input, output }) => [id, { input: jsonSchema(input, 'input'), output: jsonSchema(output, 'output') }]);
  if (entries.length === 0) return card;
  const others = card.capabilities.extensions?.filter(({ uri }) => uri !== SKILL_SCHEMAS) ?? [];
  const extension = {
    uri: SKILL_SCHEMAS,
    description: 'JSON Schemas for the data that each skill takes and returns.',
    params: throughJson({ skills: Object.fromEntries(entries) as Metadata }),
  };
  return { ...card, capabilities: { ...card.capabilities, extensions: [...others, extension] } };
}

/** Reads a skill's schemas from a card. A proxy's card is another server's text, so its form is checked. */
export function skillSchemas({ capabilities }: AgentCard, skillId: string): SkillSchemas {
  const skills = capabilities.extensions?.find(({ uri }) => uri === SKILL_SCHEMAS)?.params?.skills;
  const schemas = objectAt(skills, skillId);
  return { input: objectAt(schemas, 'input'), output: objectAt(schemas, 'output') };
}

function objectAt(parent: unknown, key: string): Metadata | undefined {
  const value = isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
  return isObject(value) ? (value as Metadata) : undefined;
}

/** A schema that its library cannot write as JSON Schema is given as one that any value fits. The task still checks it. */
function jsonSchema(schema: StandardSchemaV1 | undefined, side: 'input' | 'output'): object | undefined {
  if (!schema) return undefined;
  const anyValue = { $schema: 'https://json-schema.org/draft/2020-12/schema' };
  const converter = (schema['~standard'] as Partial<StandardJSONSchemaV1.Props>).jsonSchema;
  try {
    // With this option, Zod leaves open only the field that it cannot describe, such as a date.
    return converter?.[side]({ target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } }) ?? anyValue;
  } catch {
    return anyValue;
  }
}
