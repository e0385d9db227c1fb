import type { Agent, Skill } from '../agent/define.js';
import { skillsOf } from '../agent/skills.js';
import type { AgentCard, AgentSkill } from '../protocol/card.js';
import { throughJson } from '../protocol/content.js';

const ANY_MEDIA = ['text/plain', 'application/json', '*/*'];

/** An agent at its address. */
export interface ServedAgent {
  agent: Agent;
  url: string;
  card: AgentCard;
}

export function servedAgent(agent: Agent, serverUrl: string): ServedAgent {
  const url = `${serverUrl}/agents/${encodeURIComponent(agent.name)}`;
  const card: AgentCard = {
    name: agent.name,
    description: agent.description,
    version: '1.0.0',
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: ANY_MEDIA,
    defaultOutputModes: ANY_MEDIA,
    skills: skillsOf(agent).map(cardSkill),
  };
  return { agent, url, card: overlay(card, agent.card) };
}

function overlay(card: AgentCard, overrides: Partial<AgentCard> = {}): AgentCard {
  const given = throughJson(overrides);
  return { ...card, ...given, capabilities: { ...card.capabilities, ...given.capabilities } };
}

function cardSkill({ id, name = id, description, tags, examples, inputModes, outputModes }: Skill): AgentSkill {
  return throughJson({ id, name, description, tags: tags?.length ? tags : [id], examples, inputModes, outputModes });
}
