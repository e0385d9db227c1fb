import type { Agent, Skill } from '../../agent/api/define.js';
import { skillsOf } from '../../agent/api/skills.js';
import type { AgentCard, AgentInterface, AgentSkill } from '../../protocol/card.js';
import { throughJson } from '../../util/json.js';
import type { Authenticator } from '../auth/authenticator.js';
import { legacyCard } from './legacy-card.js';
import { withSkillSchemas } from './skill-schemas.js';

const ANY_MEDIA = ['text/plain', 'application/json', '*/*'];

/** An agent, with its URL and its cards. */
export interface ServedAgent {
  agent: Agent;
  url: string;
  card: AgentCard;
  /** The card for a request that names A2A 0.3, or no version. */
  legacyCard: AgentCard;
  extendedCard: AgentCard | undefined;
}

/** What a server adds to its agents' cards: addresses, security schemes and signatures. */
export interface CardContext {
  url: string;
  grpcAddress: string | undefined;
  authenticator: Authenticator;
  /** Adds signatures, if the server has a key. */
  sign(card: AgentCard): Promise<AgentCard>;
}

/** Builds an agent's cards. gRPC in A2A 0.3 has no tenants, so only the server's first agent offers it. */
export async function buildServedAgent(agent: Agent, isFirst: boolean, cardContext: CardContext): Promise<ServedAgent> {
  const url = `${cardContext.url}/agents/${encodeURIComponent(agent.name)}`;
  const { grpcAddress, authenticator } = cardContext;
  const interfaces = (protocolVersion: string, grpc: boolean, tenant?: string): AgentInterface[] => [
    { url, protocolBinding: 'JSONRPC', protocolVersion },
    { url, protocolBinding: 'HTTP+JSON', protocolVersion },
    ...(grpcAddress && grpc ? [{ url: grpcAddress, protocolBinding: 'GRPC', protocolVersion, tenant }] : []),
  ];
  const base: AgentCard = {
    name: agent.name,
    description: agent.description,
    version: '1.0.0',
    supportedInterfaces: [...interfaces('1.0', true, agent.name), ...interfaces('0.3', isFirst)],
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: agent.extendedCard && true },
    defaultInputModes: ANY_MEDIA,
    defaultOutputModes: ANY_MEDIA,
    skills: skillsOf(agent).map((skill) => ({
      ...cardSkill(skill),
      securityRequirements: skill.scopes?.length ? authenticator.requirements(skill.scopes) : undefined,
    })),
    ...authenticator.cardSecurity,
  };
  const card = withSkillSchemas(overlay(base, agent.card), agent);
  return {
    agent,
    url,
    card: await cardContext.sign(card),
    legacyCard: await cardContext.sign(legacyCard(card)),
    extendedCard:
      agent.extendedCard && (await cardContext.sign(overlay({ ...card, signatures: undefined }, agent.extendedCard))),
  };
}

function overlay(card: AgentCard, overrides: Partial<AgentCard> = {}): AgentCard {
  const given = throughJson(overrides);
  return throughJson({ ...card, ...given, capabilities: { ...card.capabilities, ...given.capabilities } });
}

function cardSkill({ id, name = id, description, tags, examples, inputModes, outputModes }: Skill): AgentSkill {
  return { id, name, description, tags: tags?.length ? tags : [id], examples, inputModes, outputModes };
}
