/** Makes a tool of each skill on each agent's card. */
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { check } from '../../../protocol/fields.js';
import type { AgentSkill } from '../../../protocol/card.js';
import type { Json, Metadata, Part } from '../../../protocol/types.js';
import { digest } from '../../../util/ids.js';
import type { ServedAgent } from '../../cards/card.js';
import { skillSchemas } from '../../cards/skill-schemas.js';
import type { ServerServices } from '../../services.js';
import { HANDLE_TOOLS } from './handle-tools.js';
import { asObjectSchema, describesObject } from './object-schemas.js';

/** MCP allows more, but the APIs of models do not. */
const MAX_NAME_LENGTH = 64;
/** Such a name has no underscore at an end or beside another, so two of them joined by `__` can be told apart. */
const PLAIN_NAME = /^[a-z\d-]+(_[a-z\d-]+)*$/i;

const textArguments = z.strictObject({ text: z.string().describe('The request, in words.') });
const TEXT_SCHEMA = z.toJSONSchema(textArguments) as Tool['inputSchema'];

export interface SkillTool {
  definition: Tool;
  agent: string;
  /** The skill to name in a message. An agent that lists no skills is not sent one. */
  skill: string | undefined;
  scopes: string[] | undefined;
  input: Metadata | undefined;
  output: Metadata | undefined;
}

/** A card that changes is a new `ServedAgent`. */
const toolsByAgent = new WeakMap<ServedAgent, SkillTool[]>();

export function skillTools({ cards }: ServerServices): SkillTool[] {
  return [...cards.agents.values()].flatMap(toolsOf);
}

export function findTool(services: ServerServices, name: unknown): SkillTool | undefined {
  return skillTools(services).find(({ definition }) => definition.name === name);
}

export function toolsOf(served: ServedAgent): SkillTool[] {
  let tools = toolsByAgent.get(served);
  if (!tools) {
    const skills = new Map(served.card.skills.map((skill) => [skill.id, skill]));
    tools = Array.from(skills.values(), (skill) => toolOf(served, skill));
    toolsByAgent.set(served, tools);
  }
  return tools;
}

/** Turns a call's arguments into a part of a message. The task itself checks data against the skill's schema. */
export function partOf({ input }: SkillTool, args: Record<string, unknown>): Part {
  if (!input) return check(textArguments, args);
  const data = (describesObject(input) ? args : args.input) as Json | undefined;
  return data === undefined ? { text: '' } : { data };
}

function toolOf({ agent, card }: ServedAgent, { id, name, description, examples }: AgentSkill): SkillTool {
  const schemas = skillSchemas(card, id);
  const { input } = schemas;
  // Clients refuse a result that does not fit the tool's schema, and what `reply` returns need not fit it.
  const output = agent.reply ? undefined : schemas.output;
  const samples = examples?.length ? ['Examples:', ...examples.map((example) => `- ${example}`)] : [];
  return {
    agent: agent.name,
    skill: agent.skills?.length || agent.card?.skills ? id : undefined,
    scopes: agent.skills?.find((skill) => skill.id === id)?.scopes,
    input,
    output,
    definition: {
      name: toolName(agent.name, id),
      title: name,
      description: [description, ...samples].join('\n'),
      inputSchema: input ? asObjectSchema(input, 'input') : TEXT_SCHEMA,
      outputSchema: output && asObjectSchema(output, 'result'),
      // A client that asks for a task must get one, and `reply` opens none.
      execution: { taskSupport: agent.reply ? 'forbidden' : 'optional' },
    },
  };
}

/** A name depends only on the agent's name and the skill's id, so serving another agent changes none. */
export function toolName(agent: string, skill: string): string {
  const words = skill === agent ? [agent] : [agent, skill];
  const name = words.join('__');
  const isTaken = HANDLE_TOOLS.some((tool) => tool.name === name);
  if (!isTaken && name.length <= MAX_NAME_LENGTH && words.every((word) => PLAIN_NAME.test(word))) return name;
  const suffix = `___${digest(JSON.stringify(words)).slice(0, 12)}`;
  return name.replace(/[^\w-]+/g, '-').slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}
