import type { Metadata } from './types.js';

/** Below an agent's URL: the specification's path, then older ones that are still in use. */
export const CARD_PATHS = [
  '/.well-known/agent-card.json',
  '/.well-known/agent.json',
  '/.well-known/agent-card',
] as const;

/** An address at which an agent speaks one binding and version of A2A. */
export interface AgentInterface {
  url: string;
  protocolBinding: string;
  protocolVersion: string;
  tenant?: string;
}

/** An extension of the protocol that an agent understands. */
export interface AgentExtension {
  uri: string;
  description?: string;
  required?: boolean;
  params?: Metadata;
}

/** The optional parts of the protocol that an agent offers. */
export interface AgentCapabilities {
  streaming?: boolean;
  pushNotifications?: boolean;
  extendedAgentCard?: boolean;
  extensions?: AgentExtension[];
}

/** Security schemes that together give access, each with the scopes that it needs. */
export interface SecurityRequirement {
  schemes: Record<string, { list?: string[] }>;
}

/** A skill, as a card shows it. */
export interface AgentSkill {
  id: string;
  name: string;
  description: string;
  tags: string[];
  examples?: string[];
  inputModes?: string[];
  outputModes?: string[];
  securityRequirements?: SecurityRequirement[];
}

/** What an agent publishes about itself. */
export interface AgentCard {
  name: string;
  description: string;
  version: string;
  supportedInterfaces: AgentInterface[];
  capabilities: AgentCapabilities;
  defaultInputModes: string[];
  defaultOutputModes: string[];
  skills: AgentSkill[];
  provider?: { organization: string; url: string };
  documentationUrl?: string;
  iconUrl?: string;
  securitySchemes?: Record<string, Metadata>;
  securityRequirements?: SecurityRequirement[];
  signatures?: { protected: string; signature: string; header?: Metadata }[];
}
