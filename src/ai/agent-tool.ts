import type { Tool, ToolCallPart, ToolSet } from 'ai';
import { z } from 'zod';
import type { Agent, TaskHandle } from '../agent/api/agent.js';
import { skillsOf } from '../agent/api/skills.js';
import type { CallOptions } from '../agent/api/task.js';
import { calleeOf, type RemoteCallee } from '../agent/call/callee.js';
import { findCardOf } from '../agent/call/find-card.js';
import { warn } from '../agent/replay/handle.js';
import { ExpiringCache } from '../util/expiring-cache.js';
import { inWords, partsOf } from './prompt.js';

const AGENT = Symbol('agent');
/** A card is another party's text, and goes into every prompt. */
const MAX_DESCRIPTION_LENGTH = 4000;

/** Options of `agentTool`: those of `task.call`, for each call that the model makes. */
export type AgentToolOptions = Omit<CallOptions, 'key' | 'guard'>;

interface Input {
  message: string;
  skill?: string | undefined;
}

interface Description {
  text: string;
  skills: string[];
}

type AgentTool = Tool<Input, string> & { [AGENT]: { agent: string | URL | Agent; options: AgentToolOptions } };

const descriptions = new ExpiringCache<Description>({ maxSize: 1000, maxAge: 60_000 });

/**
 * Makes another A2A agent a tool of `toolLoop`. The model is told what the agent's card says, and each use is a
 * `task.call`. The agent's questions go to this task's caller.
 *
 * @example
 * ```ts
 * await toolLoop(task, { model, tools: { translate: agentTool('https://translator.example.com', { timeout: '5m' }) } });
 * ```
 */
export function agentTool(agent: string | URL | Agent, options: AgentToolOptions = {}): Tool<Input, string> {
  calleeOf(agent, options);
  const execute = (): string => {
    throw new TypeError('An agentTool works only in toolLoop.');
  };
  const tool: AgentTool = { inputSchema: inputSchema([]), execute, [AGENT]: { agent, options } };
  return tool;
}

export function isAgentTool(value: object | undefined): value is AgentTool {
  return value !== undefined && AGENT in value;
}

/** Gives each agent's tool the words of its card. They are recorded, so that every round tells the model the same. */
export async function describeAgents(task: TaskHandle, tools: ToolSet): Promise<ToolSet> {
  const described = Object.entries(tools).map(async ([name, each]) => {
    if (!isAgentTool(each)) return [name, each] as const;
    const { text, skills } = await describe(task, name, each);
    const choices = each[AGENT].options.skill === undefined ? skills : [];
    return [name, { ...each, description: each.description ?? text, inputSchema: inputSchema(choices) }] as const;
  });
  return Object.fromEntries<Tool>(await Promise.all(described));
}

export async function callAgent(task: TaskHandle, { [AGENT]: own }: AgentTool, call: ToolCallPart): Promise<string> {
  const { message, skill } = call.input as Input;
  const reply = await task.call(own.agent, message, {
    ...own.options,
    skill: own.options.skill ?? skill,
    key: call.toolName,
  });
  return partsOf(reply).map(inWords).join('\n') || 'The agent finished, and said nothing.';
}

/** An agent that is down must not stop a task that may never need it. */
async function describe(task: TaskHandle, name: string, { [AGENT]: own }: AgentTool): Promise<Description> {
  const callee = calleeOf(own.agent, own.options);
  if ('agent' in callee) return descriptionOf(callee.agent.description, skillsOf(callee.agent));
  try {
    return await task.step(`card of ${name}`, ({ signal }) => readCard(callee as RemoteCallee, signal), { retry: {} });
  } catch (error) {
    warn(task, { tool: name, err: error }, "An agent's card cannot be read, so the model knows only the tool's name.");
    return { text: 'Hands a request to another agent.', skills: [] };
  }
}

async function readCard(callee: RemoteCallee, signal: AbortSignal): Promise<Description> {
  const key = JSON.stringify(callee);
  const known = descriptions.get(key);
  if (known) return known;
  const { card } = await findCardOf(callee, { signal });
  const description = descriptionOf(card.description, card.skills);
  descriptions.set(key, description);
  return description;
}

function descriptionOf(summary: string, skills: { id: string; description: string }[]): Description {
  const lines = skills.flatMap(({ id, description }) => (description === summary ? [] : `- ${id}: ${description}`));
  const text = [summary, ...(lines.length > 0 ? ['Its skills:', ...lines] : [])].join('\n');
  return { text: text.slice(0, MAX_DESCRIPTION_LENGTH), skills: skills.map(({ id }) => id) };
}

function inputSchema(skills: string[]): z.ZodType<Input> {
  const message = z.string().describe('The whole request. The agent sees nothing else of this conversation.');
  return skills.length > 1 ? z.object({ message, skill: z.enum(skills).optional() }) : z.object({ message });
}
